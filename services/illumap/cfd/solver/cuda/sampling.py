"""A reading of one tile. Its order of summation is fixed, and a NaN in any cell reaches the enstrophy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..physics import HALF, ONE, ZERO, moments
from .compiler import Array, cuda, inline
from .layout import ENTRY, LATTICE, X0, Y0, index, load, quotient, wrapped
from .tiles import Tiling

# The enstrophy is a sum. The others are maxima: of the x velocity, the squared speed, -density and density.
VALUES = 5
LEAST = np.finfo(np.float32).min


def combine(tiles: NDArray[np.float32]) -> NDArray[np.float64]:
    """(..., tiles, VALUES) as (..., the fields of a `Reading`)."""
    _, u_max, square, rarest, densest = np.moveaxis(tiles.max(axis=-2), -1, 0)
    # Unlike `sum`, this adds in the same order whatever the other axes are.
    enstrophy = tiles[..., 0].cumsum(axis=-1, dtype=np.float64)[..., -1]
    with np.errstate(invalid="ignore"):
        return np.stack([u_max, enstrophy, np.sqrt(square), -rarest, densest], axis=-1)


def sampler(tiling: Tiling) -> Callable[..., None]:
    grid, rows, groups, run = tiling[:4]
    (nx, ny), margin_y, (core_x, core_y) = grid, tiling.margins[1], tiling.core
    threads, plane = tiling.threads, nx * ny
    cells, widest = threads * run, 1 << (threads - 1).bit_length()

    @inline
    def measure(shared: Array, lattices: Array, velocities: Array, readings: Array, task: Array) -> None:
        """Fills in the velocity of the task's core, and its entry of `readings`."""
        lattice, x0, y0 = index(task[LATTICE]), index(task[X0]), index(task[Y0])
        thread = index(cuda.threadIdx.x)
        group, row = quotient(thread, rows)
        y, width = y0 + row - margin_y, min(core_x, nx - x0)
        mine = y0 <= y < min(y0 + core_y, ny)

        # Shared memory takes ux, then uy, of the core and a column on each side of it.
        u_max = square = rarest = densest = LEAST
        for column in range(group, width + 2, groups):
            x = x0 + column - 1
            rho, jx, jy = moments(load(lattices, lattice, x, wrapped(y, ny), grid))[:3]
            volume = ONE / rho
            ux, uy = jx * volume, jy * volume
            shared[column * rows + row], shared[cells + column * rows + row] = ux, uy
            if mine and x0 <= x < x0 + width:
                at = (lattice >> 1) * 2 * plane + index(x * ny + y)
                velocities[at], velocities[at + plane] = ux, uy
                u_max, square = max(u_max, ux), max(square, ux * ux + uy * uy)
                rarest, densest = max(rarest, -rho), max(densest, rho)
        cuda.syncthreads()

        enstrophy = ZERO
        for column in range(1 + group, 1 + width if mine else 0, groups):
            x, at = x0 + column - 1, column * rows
            dux = shared[at + wrapped(row + 1, rows)] - shared[at + wrapped(row - 1, rows)]
            # One-sided in the first and last column: the jump across the outlet is no vortex.
            west, east = at - (rows if x > 0 else 0), at + (rows if x < nx - 1 else 0)
            duy = shared[cells + east + row] - shared[cells + west + row]
            vorticity = dux * HALF - duy * (HALF if 0 < x < nx - 1 else ONE)
            enstrophy += vorticity * vorticity

        at, values = 2 * cells + thread * VALUES, (enstrophy, u_max, square, rarest, densest)
        for value in range(VALUES):
            shared[at + value] = values[value]
        half = widest
        while half > 1:
            half >>= 1
            cuda.syncthreads()
            if thread < half and thread + half < threads:
                other = at + half * VALUES
                shared[at] += shared[other]
                for value in range(1, VALUES):
                    shared[at + value] = max(shared[at + value], shared[other + value])
        if thread == 0:
            for value in range(VALUES):
                readings[task[ENTRY] * VALUES + value] = shared[at + value]

    return measure
