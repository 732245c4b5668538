"""An open flow's kernels: one takes all its grids through many steps, and one reads the finest.

A grid has two lattices of nine planes, which hold what has arrived in each cell. Blocks draw numbered tasks, as in
`kernels.py`, and wait for the phase before. In one phase, every grid that is due takes its two or four steps, a tile
at a time in shared memory. In the next, they all exchange their rims.
"""

import functools
from typing import NamedTuple

from numba import float32, int32

from .. import cumulant
from ..cumulant import State, absorbed, merged, populations, rebound, relaxed, shifted, state_of, sums
from ..nest import RIM
from ..physics import ONE, ZERO, Populations, Real
from .compiler import Array, Kernel, cuda, inline, pointer
from .layout import Q, quotient, wrapped

for function in cumulant.CELL_FUNCTIONS:
    inline(function)

# A row of the programme. FIRST numbers its phase's first task. OWN is the grid's lattice, and FINER the finer grid's.
COLUMNS = 6
FIRST, STEPS, PART, OWN, FINER, LEVEL = range(COLUMNS)
# What a flow is, besides its arrays.
SIZES = 6
NX, NY, CORNER_X, CORNER_Y, COARSEST, SEAM = range(SIZES)


class Tile(NamedTuple):
    length: int = 24
    height: int = 32
    threads: int = 768

    @property
    def core(self) -> tuple[int, int]:
        return self.length - 2 * RIM, self.height - 2 * RIM

    @property
    def plane(self) -> int:
        """With room for what streams out of the tile."""
        return (self.length + 2) * self.height + 2


@inline
def _get(f: Array, at: int, plane: int) -> Populations:
    a, b, c = at, at + 3 * plane, at + 6 * plane
    return (
        f[a],
        f[a + plane],
        f[a + 2 * plane],
        f[b],
        f[b + plane],
        f[b + 2 * plane],
        f[c],
        f[c + plane],
        f[c + 2 * plane],
    )


@inline
def _put(f: Array, at: int, plane: int, values: Populations) -> None:
    a, b, c = at, at + 3 * plane, at + 6 * plane
    f[a], f[a + plane], f[a + 2 * plane], f[b], f[b + plane], f[b + 2 * plane] = values[:6]
    f[c], f[c + plane], f[c + 2 * plane] = values[6:]


@inline
def _coarse(f: Array, task: Array, sizes: Array, x: int, y: int, scale: Real) -> Populations:
    """A coarse cell, counted from the finer grid's corner. Under that grid, it is made from the fine cells."""
    nx, ny = sizes[NX], sizes[NY]
    plane = nx * ny
    if min(x, y, nx // 2 - 1 - x, ny // 2 - 1 - y) < RIM // 2:
        return _get(f, task[OWN] * Q * plane + (sizes[CORNER_X] + x) * ny + sizes[CORNER_Y] + y, plane)
    at = task[FINER] * Q * plane + 2 * (x * ny + y)
    return merged(
        _get(f, at, plane), _get(f, at + 1, plane), _get(f, at + ny, plane), _get(f, at + ny + 1, plane), scale
    )


@inline
def _state(f: Array, task: Array, sizes: Array, x: int, y: int, scale: Real) -> State:
    return state_of(sums(_coarse(f, task, sizes, x, y, scale)))


@inline
def _exchange(f: Array, task: Array, sizes: Array, cell: int, scale: Real) -> None:
    nx, ny = sizes[NX], sizes[NY]
    plane, (x, y) = nx * ny, quotient(cell, ny)
    if min(x, y, nx // 2 - 1 - x, ny // 2 - 1 - y) >= RIM // 2:
        at = task[OWN] * Q * plane + (sizes[CORNER_X] + x) * ny + sizes[CORNER_Y] + y
        _put(f, at, plane, _coarse(f, task, sizes, x, y, scale))
        return
    here = _state(f, task, sizes, x, y, scale)
    west, east = _state(f, task, sizes, x - 1, y, scale), _state(f, task, sizes, x + 1, y, scale)
    left, right = shifted(here, east, west), shifted(here, west, east)
    south, north = _state(f, task, sizes, x, y - 1, scale), _state(f, task, sizes, x, y + 1, scale)
    at, scale = task[FINER] * Q * plane + 2 * cell, ONE / scale
    _put(f, at, plane, populations(shifted(left, north, south), scale))
    _put(f, at + 1, plane, populations(shifted(left, south, north), scale))
    _put(f, at + ny, plane, populations(shifted(right, north, south), scale))
    _put(f, at + ny + 1, plane, populations(shifted(right, south, north), scale))


@functools.cache
def advancer(tile: Tile) -> Kernel:
    (length, height, threads), (core_x, core_y), span = tile, tile.core, tile.plane

    @inline
    def send(
        way: tuple[int, int, int], target: tuple[Array, int], cell: tuple[Populations, Populations], wall: tuple
    ) -> None:
        """One population, to its neighbour or back from the wall between them."""
        (q, opposite, offset), (shared, at), (links, row, exchanged, counts) = way, target, wall
        arrived, leaving = cell
        if row < 0 or links[2 * (row + q)] < ZERO:
            shared[at + q * span + offset] = leaving[q]
            return
        back = rebound(arrived[q], leaving[q], leaving[opposite], links[2 * (row + q)], links[2 * (row + q) + 1])
        shared[at + opposite * span] = back
        if counts:
            exchanged[row + q] = leaving[q] + back

    @inline
    def locate(cell: int, task: Array, sizes: Array) -> tuple[int, int, bool]:
        """A cell's place in the grid, how deep in the tile it lies, and whether this tile stores it."""
        nx, ny = sizes[NX], sizes[NY]
        (i, j), (column, row) = quotient(cell, height), quotient(task[PART], quotient(ny + core_y - 1, core_y)[0])
        x, y, depth = column * core_x + i - RIM, row * core_y + j - RIM, min(i, j, length - 1 - i, height - 1 - j)
        return wrapped(x, nx) * ny + wrapped(y, ny), depth, depth >= RIM and x < nx and y < ny

    @inline
    def take_steps(shared: Array, f: Array, task: Array, sizes: Array, walls: tuple, physics: tuple) -> None:
        (rows, links, exchanged), (keep, wind, constants, eddies), level = walls, physics, task[LEVEL]
        plane, half_tau = sizes[NX] * sizes[NY], constants[2 * level]
        source, target = height + 1, Q * span + height + 1
        for cell in range(cuda.threadIdx.x, length * height, threads):
            _put(shared, source + cell, span, _get(f, task[OWN] * Q * plane + locate(cell, task, sizes)[0], plane))
        for step in range(task[STEPS]):
            for cell in range(cuda.threadIdx.x, length * height, threads):
                place, depth, stored = locate(cell, task, sizes)
                if depth >= RIM - task[STEPS] + step:
                    arrived = _get(shared, source + cell, span)
                    both, to = (
                        (arrived, relaxed(arrived, (half_tau, eddies[level * plane + place]))),
                        (shared, target + cell),
                    )
                    wall = links, rows[place] if level == 0 else -1, exchanged, stored
                    shared[target + cell] = both[1][0]
                    send((1, 3, height), to, both, wall)
                    send((2, 4, 1), to, both, wall)
                    send((3, 1, -height), to, both, wall)
                    send((4, 2, -1), to, both, wall)
                    send((5, 7, height + 1), to, both, wall)
                    send((6, 8, 1 - height), to, both, wall)
                    send((7, 5, -1 - height), to, both, wall)
                    send((8, 6, height - 1), to, both, wall)
            cuda.syncthreads()
            source, target = target, source
        for cell in range(cuda.threadIdx.x, length * height, threads):
            place, _, stored = locate(cell, task, sizes)
            for q in range(Q if stored else 0):
                value = shared[source + cell + q * span]
                if level == sizes[COARSEST]:
                    value = absorbed(value, wind[q], keep[place])
                f[((task[OWN] ^ 1) * Q + q) * plane + place] = value

    def advance(f: Array, counters: Array, whole: Array, real: Array, out: Array, tasks: int, end: int) -> None:
        """Runs the programme of `tasks` rows over and over, up to task `end`. `OpenLattice` lays out the arrays."""
        shared, task = pointer(cuda.shared.array(0, float32)), cuda.shared.array(COLUMNS, int32)
        sizes, plane = pointer(whole), whole[NX] * whole[NY]
        programme, rows = pointer(whole[SIZES:]), pointer(whole[SIZES + COLUMNS * tasks :])
        seam = pointer(whole[SIZES + COLUMNS * tasks + plane :])
        keep, wind, constants = pointer(real), pointer(real[plane:]), pointer(real[plane + Q :])
        levels = whole[COARSEST] + 1
        eddies = pointer(real[plane + Q + 2 * levels :])
        walls = rows, pointer(real[plane + Q + (2 + plane) * levels :]), pointer(out[3 * plane :])
        while True:
            if cuda.threadIdx.x == threads - 1:
                number = cuda.atomic.add(counters, 0, 1)
                row = quotient(number, tasks)[1]
                for column in range(COLUMNS):
                    task[column] = programme[row * COLUMNS + column]
                if number >= end:
                    task[STEPS] = -1
                while number < end and cuda.atomic.add(counters, 1, 0) < number - row + task[FIRST]:
                    pass
                cuda.threadfence()  # or this multiprocessor might read a lattice from its own, stale cache
            cuda.syncthreads()
            if task[STEPS] < 0:
                return
            item = task[PART] * threads + cuda.threadIdx.x
            if task[STEPS] > 0:
                take_steps(shared, pointer(f), task, sizes, walls, (keep, wind, constants, eddies))
            elif item < sizes[SEAM]:
                _exchange(pointer(f), task, sizes, seam[item], constants[2 * task[LEVEL] + 1])
            cuda.syncthreads()
            if cuda.threadIdx.x == 0:
                cuda.threadfence()
                cuda.atomic.add(counters, 1, 1)

    signature = "void(f4[::1], i4[::1], i4[::1], f4[::1], f4[::1], i4, i4)"
    return Kernel(advance, signature, tile, threads=threads, shared_bytes=2 * 4 * Q * span)


@functools.cache
def reader(threads: int) -> Kernel:
    def read(f: Array, counters: Array, out: Array, lattice: int, plane: int, task: int) -> None:
        """Density and velocity of a lattice. It also sets the counters to the next launch's first task."""
        for cell in range(cuda.grid(1), plane, cuda.gridsize(1)):
            state = state_of(sums(_get(f, lattice * Q * plane + cell, plane)))
            out[cell], out[plane + cell], out[2 * plane + cell] = state[:3]
        if cuda.grid(1) == 0:
            counters[0] = counters[1] = task

    return Kernel(read, "void(f4[::1], i4[::1], f4[::1], i4, i4, i4)", threads, threads=threads)
