"""The peer of solver_speed.py: lbmpy's bulk kernel in float32 with eddy viscosity, tuned for this machine.

It has no boundaries, no periodic copies and no sampling.
"""

import functools
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pystencils as ps
import sympy as sp
from lbmpy import (
    LBMConfig,
    LBMOptimisation,
    LBStencil,
    Method,
    Stencil,
    SubgridScaleModel,
    create_lb_collision_rule,
    create_lb_update_rule,
)
from lbmpy.advanced_streaming.utility import get_timesteps, is_inplace
from lbmpy.utils import second_order_moment_tensor
from pystencils.jit.cpu import CompilerInfo, CpuJit

TAU, RATE = 0.500831, sp.Symbol("rate")
LINE = 16  # floats in a cache line


@dataclass(frozen=True)
class Variant:
    pattern: str = "aa"
    target: str = ps.Target.auto_cpu().name
    cse: str = "none"
    eddy: str = "lbmpy"  # its own Smagorinsky model, or the thesis's, which needs no square roots
    zero_centered: bool = True
    layout: str = "fzyx"  # a plane for each direction; "yfx" keeps a row's nine directions together
    inner: int = 0  # the axis of the grid that is contiguous
    padding: int = 0  # extra cache lines in a row
    aligned: bool = True
    nontemporal: bool = False
    flags: str = ""  # beyond -Ofast -march=native


CHOICES: dict[str, list[Any]] = {
    "pattern": ["aa", "pull", "push", "esotwist", "esopull", "esopush"],
    "target": [t.name for t in ps.Target.available_vector_cpu_targets()] + ["CurrentCPU"],
    "cse": ["none", "pdfs", "global"],
    "zero_centered": [True, False],
    "layout": ["fzyx", "yfx"],
    "inner": [0, 1],
    "padding": [0, 1, 2],
    "aligned": [True, False],
    "nontemporal": [False, True],
    "flags": [""]
    if platform.machine() != "x86_64"
    else ["", "-mno-recip", "-mno-recip -funroll-loops -fschedule-insns -fsched-pressure", "-mprefer-vector-width=512"],
}


def _populations(variant: Variant, grid: tuple[int, int]) -> np.ndarray:
    """Fluid at rest, with one ghost layer and each row's first inner cell on a cache line."""
    inner, outer = grid[variant.inner] + 2, grid[1 - variant.inner] + 2
    row = (-(-inner // LINE) + variant.padding) * LINE
    # An odd number of lines between planes keeps them out of each other's cache sets.
    plane = (row * outer // LINE | 1) * LINE
    memory = np.zeros(9 * plane + 2 * LINE, np.float32)
    start = (-memory.ctypes.data // 4 - 1) % LINE
    strides = (1, row, plane) if variant.layout == "fzyx" else (1, 9 * row, row)
    array = np.lib.stride_tricks.as_strided(memory[start:], (inner, outer, 9), [4 * s for s in strides])
    if not variant.zero_centered:
        array[:] = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
    return array


def _add_thesis_eddy_viscosity(collision: Any) -> None:
    method = collision.method
    away = sp.Matrix(method.pre_collision_pdf_symbols) - method.get_equilibrium_terms()
    flux = second_order_moment_tensor(away, method.stencil)
    eddy, first = sp.symbols("eddy first")
    square = sum(entry**2 for entry in flux) / method.equilibrium_distribution.density**2
    collision.subexpressions += [
        ps.Assignment(eddy, 27 / 4 * 0.2**2 * square),
        ps.Assignment(first, (TAU + eddy / TAU**2) ** 2),
        ps.Assignment(RATE, first / (TAU * first + eddy)),
    ]
    collision.topological_sort(sort_subexpressions=True, sort_main_assignments=False)


def build(variant: Variant, grid: tuple[int, int]) -> Callable[[int], None]:
    """A function that takes an even number of steps. Sizes and strides are compiled in."""
    arrays = {"src": _populations(variant, grid)}
    if not is_inplace(variant.pattern):
        arrays["dst"] = _populations(variant, grid)
    fields = {name: ps.Field.create_from_numpy_array(name, a, index_dimensions=1) for name, a in arrays.items()}
    config = ps.CreateKernelConfig(target=ps.Target[variant.target], default_dtype="float32", ghost_layers=1)
    if variant.target == "CurrentCPU":  # no intrinsics: the C++ compiler vectorises
        config.cpu.vectorize.enable = False
    else:
        config.cpu.vectorize.enable = True
        config.cpu.vectorize.assume_inner_stride_one = True
        config.cpu.vectorize.assume_aligned = variant.aligned
        config.cpu.vectorize.use_nontemporal_stores = variant.nontemporal
    config.jit = CpuJit(CompilerInfo.get_default(openmp=False, extra_cxxflags=variant.flags.split()))
    kernels = []
    for timestep in get_timesteps(variant.pattern):
        options = {
            "lbm_config": LBMConfig(
                stencil=LBStencil(Stencil.D2Q9),
                method=Method.SRT,
                relaxation_rate=RATE if variant.eddy == "thesis" else 1 / TAU,
                subgrid_scale_model=None if variant.eddy == "thesis" else (SubgridScaleModel.SMAGORINSKY, 0.2),
                compressible=True,
                zero_centered=variant.zero_centered,
                streaming_pattern=variant.pattern,
                timestep=timestep,
            ),
            "lbm_optimisation": LBMOptimisation(
                cse_pdfs=variant.cse == "pdfs",
                cse_global=variant.cse == "global",
                symbolic_field=fields["src"],
                symbolic_temporary_field=fields.get("dst"),
            ),
            "config": ps.CreateKernelConfig(default_dtype="float32"),
        }
        collision = create_lb_collision_rule(**options)
        if variant.eddy == "thesis":
            _add_thesis_eddy_viscosity(collision)
        kernels.append(ps.create_kernel(create_lb_update_rule(collision, **options), config).compile())
    swapped = dict(zip(arrays, reversed(arrays.values()), strict=True))
    even, odd = functools.partial(kernels[0], **arrays), functools.partial(kernels[-1], **swapped)

    def advance(steps: int) -> None:
        for _ in range(steps // 2):
            even()
            odd()

    return advance


def _rate(variant: Variant, grid: tuple[int, int]) -> float:
    advance, cells = build(variant, grid), grid[0] * grid[1]
    steps = 2 * max(1, 5_000_000 // cells)
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        advance(steps)
        seconds.append(time.perf_counter() - start)
    return cells * steps / min(seconds) / 1e6


def tune(grid: tuple[int, int], best: Variant, log: Callable[[str], None]) -> Variant:
    """The fastest variant found from `best` by changing one choice at a time."""
    rates = {best: _rate(best, grid)}
    log(f"{rates[best]:6.0f}  {best}")
    for name, values in CHOICES.items():
        for value in values:
            variant = replace(best, **{name: value})
            if variant not in rates:
                rates[variant] = _rate(variant, grid)
                log(f"{rates[variant]:6.0f}  {name}={value}")
        best = max(rates, key=rates.__getitem__)
    return best
