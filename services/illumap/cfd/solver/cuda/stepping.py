"""Time steps. A block takes a tile through several of them without touching the card's memory.

Each step spoils one more cell of the tile's margin, and the core is still right after the last one. Populations that
stay within a thread's run of cells live in its registers. The others live in shared memory, where each link between
two cells has two places. A cell reads what arrives from its place and puts there what leaves, and then the two cells
change places: one barrier a step, and no second copy of the tile.
"""

from collections.abc import Callable

from numpy import float32, int32

from ..physics import Constants, Populations, bounce_back, collide, inflow
from .compiler import Array, cuda, inline, unrolled
from .layout import LATTICE, STEPS, X0, Y0, Places, index, load, push, quotient, wrapped
from .tiles import Tiling

SETTINGS = 4  # floats of a flow: its eddy constants and its speed

Origin = tuple[Array, int, int, int]  # of a run in the card's memory: the lattices, which one, x and y


@inline
def _owners(row: int, group: int, rows: int, groups: int, links: int) -> Places:
    """This thread and four neighbours. It starts with the first places of its own links, and the second of theirs."""
    left, here, right = wrapped(group - 1, groups) * rows, group * rows, wrapped(group + 1, groups) * rows
    below = wrapped(row - 1, rows) + links
    return here + row, left + row + links, here + below, left + below, right + below


@inline
def _swapped(owners: Places, swing: int) -> Places:
    own, left, below, below_left, below_right = owners
    return own + swing, left - swing, below - swing, below_left - swing, below_right - swing


@inline
def _places(owners: Places, cell: int, run: int, threads: int) -> Places:
    """Where the populations E to SE arrive. A link belongs to the thread at its lower or western end."""
    own, left, below, below_left, below_right = owners
    north, north_east, north_west, east = 0, run * threads, 2 * run * threads, 3 * run * threads
    before = below + (cell - 1) * threads if cell > 0 else below_left + (run - 1) * threads
    after = below + (cell + 1) * threads if cell < run - 1 else below_right
    at = own + cell * threads
    return (
        left + east,
        below + cell * threads + north,
        own + east,
        at + north,
        before + north_east,
        after + north_west,
        at + north_east,
        at + north_west,
    )


@inline
def _get(held: Array, shared: Array, owners: Places, cell: int, run: int, threads: int) -> Populations:
    e, n, w, s, ne, nw, sw, se = _places(owners, cell, run, threads)
    eastward = held[cell, 1] if cell > 0 else shared[e]
    westward = held[cell, 2] if cell < run - 1 else shared[w]
    return held[cell, 0], eastward, shared[n], westward, shared[s], shared[ne], shared[nw], shared[sw], shared[se]


@inline
def _put(held: Array, shared: Array, owners: Places, cell: int, run: int, threads: int, f: Populations) -> None:
    e, n, w, s, ne, nw, sw, se = _places(owners, cell, run, threads)
    held[cell, 0], held[cell, 1], shared[n], held[cell, 2], shared[s] = f[:5]
    shared[ne], shared[nw], shared[sw], shared[se] = f[5:]
    if cell == 0:
        shared[e] = f[1]
    if cell == run - 1:
        shared[w] = f[3]


@inline
def _bits(first: int, end: int, run: int) -> int:
    """A bit for each cell of a run from `first` up to `end`."""
    low, high = min(max(int32(first), int32(0)), int32(run)), min(max(int32(end), int32(0)), int32(run))
    return index((1 << index(high)) - (1 << index(low)))  # type: ignore[arg-type]


def stepper(tiling: Tiling) -> Callable[..., None]:
    """With all sizes constant and the loops over a run unrolled, `held` is registers and offsets cost nothing."""
    grid, rows, groups, run = tiling[:4]
    (nx, ny), (margin_x, margin_y), (core_x, core_y) = grid, tiling.margins, tiling.core
    threads, links = tiling.threads, tiling.links

    def each_cell(body: Callable[..., None]) -> Callable[..., None]:
        return unrolled(inline(body), run)

    @inline
    def locate(task: Array) -> tuple[int, int, int, int]:
        """This thread's first cell, and where the core starts and ends, counted from that."""
        group, row = quotient(cuda.threadIdx.x, rows)
        first = margin_x - group * run
        return task[X0] - first, task[Y0] + row - margin_y, first, first + min(core_x, index(nx - task[X0]))

    @each_cell
    def fetch(cell: int, held: Array, shared: Array, owners: Places, source: Origin) -> None:
        lattices, lattice, left, y = source
        _put(held, shared, owners, cell, run, threads, load(lattices, lattice, left + cell, y, grid))

    @each_cell
    def relax(cell: int, held: Array, shared: Array, owners: Places, cells: int, constants: Constants) -> None:
        if index(cells & 1 << cell):
            f = collide(_get(held, shared, owners, cell, run, threads), constants)
            _put(held, shared, owners, cell, run, threads, bounce_back(f))

    @each_cell
    def blow(cell: int, held: Array, shared: Array, owners: Places, cells: int, wind: Populations) -> None:
        if index(cells & 1 << cell):
            _put(held, shared, owners, cell, run, threads, bounce_back(wind))

    @each_cell
    def store(cell: int, held: Array, shared: Array, owners: Places, cells: int, target: Origin) -> None:
        if index(cells & 1 << cell):
            lattices, lattice, left, y = target
            push(lattices, lattice, left + cell, y, grid, bounce_back(_get(held, shared, owners, cell, run, threads)))

    @inline
    def take_steps(shared: Array, lattices: Array, solids: Array, settings: Array, task: Array) -> None:
        """From the task's lattice to its twin."""
        held, slot = cuda.local.array((run, 3), float32), task[LATTICE] >> 1
        group, row = quotient(cuda.threadIdx.x, rows)
        owners = _owners(row, group, rows, groups, links)
        left, y, first, end = locate(task)
        solid, windy = 0, _bits(wrapped(-left, nx), wrapped(-left, nx) + 1, run)
        for cell in range(run):
            solid = index(
                solid | index(solids[index((slot * nx + wrapped(left + cell, nx)) * ny + wrapped(y, ny))]) << cell
            )
        fetch((held, shared, owners, (lattices, task[LATTICE], left, wrapped(y, ny))))

        at = slot * SETTINGS
        constants = settings[at], settings[at + 1], settings[at + 2]
        reach, swing = index(task[STEPS] - 1), links
        while True:
            # A solid cell has nothing to do, since what came by a link leaves by it. Nor has a spoilt one.
            relax((held, shared, owners, index(~solid & _bits(first - reach, end + reach, run)), constants))
            if windy:
                blow((held, shared, owners, windy, inflow(settings[at + 3])))
            if reach == 0:
                break
            cuda.syncthreads()
            for cell in range(run - 1):
                held[cell, 2], held[cell + 1, 1] = held[cell + 1, 1], held[cell, 2]
            owners, reach, swing = _swapped(owners, swing), index(reach - 1), -swing

        left, y, first, end = locate(task)  # again, so that it takes no registers meanwhile
        if index(y - task[Y0]) < core_y and y < ny:
            store((held, shared, owners, _bits(first, end, run), (lattices, task[LATTICE] ^ 1, left, y)))

    return take_steps
