"""The squared length of a lower triangular matrix times each of many rows, which is most of a batch prediction.

With AVX-512 the products stay in registers and are never stored. That takes little more than half the time of a BLAS
that uses 256-bit vectors. Elsewhere, use BLAS.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from illumap.arrays import Floats
from illumap.simd.compiler import WIDTH, compiled

IS_FAST = WIDTH == 16
LANES, VECTORS, ROWS = 8, 3, 8  # a tile's sums fill 24 of the 32 registers
PANEL = LANES * VECTORS


class Triangle:
    def __init__(self, matrix: Floats) -> None:
        # Panels of rows, each laid out column by column as far as its diagonal, from the start of a cache line.
        n = len(matrix)
        ends = np.minimum(np.arange(PANEL, n + PANEL, PANEL), n)
        memory = np.zeros(PANEL * ends.sum() + LANES)
        self._panels = memory[-memory.ctypes.data // 8 % LANES :]
        for i, (start, end) in enumerate(zip(PANEL * (ends.cumsum() - ends), ends, strict=True)):
            part = matrix[i * PANEL : end, :end]
            self._panels[start : start + PANEL * end].reshape(end, PANEL)[:, : len(part)] = part.T
        self._size = n

    def squared_lengths(self, rows: Floats) -> Floats:
        """(m,) for rows (m, n)."""
        if rows.shape[1] != self._size:
            raise ValueError("the rows don't have the matrix's length")
        padded = np.vstack([rows, np.zeros((-len(rows) % ROWS, self._size))]) if len(rows) % ROWS else rows
        return _squared_lengths(self._panels, np.ascontiguousarray(padded))[: len(rows)].sum(axis=1)


@compiled()
def _squared_lengths(panels: Floats, rows: Floats) -> Floats:
    m, n = rows.shape
    sums, start = np.zeros((m, LANES)), 0
    for first in range(0, n, PANEL):
        end = min(first + PANEL, n)
        for i in range(0, m, ROWS):
            _add_tile(panels[start:], rows[i], sums[i], n, end)
        start += PANEL * end
    return sums


@intrinsic
def _add_tile(_: Any, panel: Any, rows: Any, sums: Any, stride: Any, length: Any) -> Any:
    """Adds the squares of a panel's products with ROWS rows, lane by lane, to as many rows of sums."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, lanes = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(32), LANES)
        kind = ir.FunctionType(vector, [vector] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f64")
        panel, rows, sums = (
            context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in range(3)
        )
        stride, length = arguments[3:]
        number = stride.type

        def vector_at(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array, [index]), vector.as_pointer())

        zero = ir.Constant(vector, None)
        tile = [[cgutils.alloca_once_value(builder, zero) for _ in range(VECTORS)] for _ in range(ROWS)]
        with cgutils.for_range(builder, length) as loop:
            column = builder.gep(panel, [builder.mul(loop.index, number(PANEL))])
            parts = [builder.load(vector_at(column, number(v * LANES)), align=8) for v in range(VECTORS)]
            for r, totals in enumerate(tile):
                entry = builder.load(builder.gep(rows, [builder.add(builder.mul(stride, number(r)), loop.index)]))
                first = builder.insert_element(zero, entry, ir.IntType(32)(0))
                spread = builder.shuffle_vector(first, first, ir.Constant(lanes, None))
                for part, total in zip(parts, totals, strict=True):
                    builder.store(builder.call(fused, [part, spread, builder.load(total)]), total)
        for r, totals in enumerate(tile):
            value = builder.load(place := vector_at(sums, number(r * LANES)), align=8)
            for product in map(builder.load, totals):
                value = builder.call(fused, [product, product, value])
            builder.store(value, place, align=8)

    return types.void(panel, rows, sums, types.intp, types.intp), emit
