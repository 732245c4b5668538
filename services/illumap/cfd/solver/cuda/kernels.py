"""The two kernels: one starts a flow, and one takes a whole batch through many samples.

A round takes every tile of every flow through a few steps, or reads it. Blocks draw numbered tasks, one tile of one
round each, and wait until that flow's last round is complete. What a task waits for has a lower number, and so is in
the hands of a running block: there is no deadlock, however few blocks the card runs at once. And no block waits for
another flow, so the card never drains between rounds.
"""

import functools
from collections.abc import Sequence

import numpy as np
from numba import float32, int32
from numpy.typing import NDArray

from ..physics import NINTH, THREE, equilibrium
from .compiler import Array, Kernel, cuda, inline, pointer
from .layout import COUNTER, ENTRY, LATTICE, STEPS, TASK, X0, Y0, Pair, Q, places, quotient
from .sampling import sampler
from .stepping import stepper
from .tiles import Tiling


def plan_of(lattices: Sequence[int]) -> NDArray[np.int32]:
    """What blocks share: the next task's number, then each flow's first lattice and its count of finished tasks."""
    plan = np.zeros(1 + 2 * len(lattices), np.int32)
    plan[1::2] = lattices
    return plan


def rounds_of(tiling: Tiling, interval: int) -> int:
    """The rounds of steps between two samples. Each moves a flow to the other of its two lattices."""
    return -(-interval // tiling.steps)


@functools.cache
def starter(grid: Pair, threads: int) -> Kernel:
    ny, plane = grid[1], grid[0] * grid[1]

    def start(lattices: Array, velocities: Array, slot: int) -> None:
        """Sets a slot's first lattice to equilibrium at density 1 and the slot's velocity."""
        for cell in range(cuda.grid(1), plane, cuda.gridsize(1)):
            (x, y), at = quotient(cell, ny), 2 * slot * plane + cell
            f = equilibrium(NINTH, THREE * velocities[at], THREE * velocities[at + plane])
            targets = places(2 * slot, x, y, grid)
            for q in range(Q):
                lattices[targets[q]] = f[q]

    return Kernel(start, "void(f4[::1], f4[::1], i4)", (grid, threads), threads=threads)


@functools.cache
def advancer(tiling: Tiling, interval: int) -> Kernel:
    take_steps, measure = stepper(tiling), sampler(tiling)
    threads, tiles, across, (core_x, core_y) = tiling.threads, tiling.tiles, tiling.counts[1], tiling.core
    rounds = rounds_of(tiling, interval)

    @inline
    def draw(task: Array, plan: Array, flows: int, samples: int) -> None:
        rest, tile = quotient(cuda.atomic.add(plan, 0, 1), tiles)
        turn, flow = quotient(rest, flows)
        sample, part = quotient(turn, rounds + 1)
        if sample >= samples:
            task[COUNTER] = 0
            return
        column, row = quotient(tile, across)
        task[COUNTER] = counter = 2 + 2 * flow
        task[LATTICE] = plan[counter - 1] ^ (sample * rounds + part) & 1
        task[X0], task[Y0] = column * core_x, row * core_y
        task[STEPS] = quotient(interval + part, rounds)[0] if part < rounds else 0
        task[ENTRY] = (sample * flows + flow) * tiles + tile
        while cuda.atomic.add(plan, counter, 0) < turn * tiles:
            pass
        cuda.threadfence()  # or this multiprocessor might read the lattice from its own, stale cache

    def advance(
        lattices: Array,
        solids: Array,
        settings: Array,
        velocities: Array,
        readings: Array,
        plan: Array,
        flows: int,
        samples: int,
    ) -> None:
        """`readings` becomes (samples, flows, tiles, values)."""
        shared, f = pointer(cuda.shared.array(0, float32)), pointer(lattices)
        task = cuda.shared.array(TASK, int32)
        while True:
            # One warp draws while another still reports the task before.
            if cuda.threadIdx.x == threads - 1:
                draw(task, plan, flows, samples)
            cuda.syncthreads()
            if task[COUNTER] == 0:
                return
            if task[STEPS] > 0:
                take_steps(shared, f, pointer(solids), pointer(settings), task)
            else:
                measure(shared, f, pointer(velocities), pointer(readings), task)
            counter = task[COUNTER]
            cuda.syncthreads()
            if cuda.threadIdx.x == 0:
                cuda.threadfence()
                cuda.atomic.add(plan, counter, 1)

    return Kernel(
        advance,
        "void(f4[::1], u1[::1], f4[::1], f4[::1], f4[::1], i4[::1], i4, i4)",
        (tiling, interval),
        threads=threads,
        shared_bytes=tiling.shared_bytes,
    )
