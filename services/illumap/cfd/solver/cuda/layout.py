"""Where each number lies. A lattice is nine planes of nx x ny floats, with y running fastest.

Populations stream in y as they are stored and in x as they are loaded. That way a thread needs the fewest addresses.
"""

from numpy import int64, uint32

from ..physics import Populations
from .compiler import Array, inline

Q = 9

# A block's task, in shared memory. A flow in slot n has the lattices 2n and 2n + 1; a core starts at (X0, Y0).
TASK = 6
COUNTER, LATTICE, X0, Y0, STEPS, ENTRY = range(TASK)

Pair = tuple[int, int]
Places = tuple[int, ...]


@inline
def index(number: int) -> int:
    """Computed in 32 bits, where Numba would take 64 and the card two instructions and two registers."""
    return int64(number) & 0xFFFFFFFF  # type: ignore[return-value]


@inline
def quotient(number: int, divisor: int) -> Pair:
    """`divmod` in 32 bits, without the cases for negative numbers."""
    whole = index(uint32(index(number)) // uint32(divisor))  # type: ignore[arg-type]
    return whole, index(number - whole * divisor)


@inline
def wrapped(x: int, n: int) -> int:
    """x modulo n, for x >= -64n."""
    return quotient(x + 64 * n, n)[1]


@inline
def places(lattice: int, x: int, y: int, grid: Pair) -> Places:
    """Where the populations lie that arrive in a cell. x may be beyond the grid."""
    nx, ny = grid
    plane = nx * ny
    at = lattice * Q * plane + y
    west, here, east = at + wrapped(x - 1, nx) * ny, at + wrapped(x, nx) * ny, at + wrapped(x + 1, nx) * ny
    return (
        here,
        west + plane,
        here + 2 * plane,
        east + 3 * plane,
        here + 4 * plane,
        west + 5 * plane,
        east + 6 * plane,
        east + 7 * plane,
        west + 8 * plane,
    )


@inline
def load(f: Array, lattice: int, x: int, y: int, grid: Pair) -> Populations:
    rest, e, n, w, s, ne, nw, sw, se = places(lattice, x, y, grid)
    return f[rest], f[e], f[n], f[w], f[s], f[ne], f[nw], f[sw], f[se]


@inline
def push(lattices: Array, lattice: int, x: int, y: int, grid: Pair, f: Populations) -> None:
    """Stores what leaves a cell."""
    nx, ny = grid
    plane = nx * ny
    at = lattice * Q * plane + x * ny
    south, level, north = at + wrapped(y - 1, ny), at + y, at + wrapped(y + 1, ny)
    lattices[level] = f[0]
    lattices[level + plane] = f[1]
    lattices[north + 2 * plane] = f[2]
    lattices[level + 3 * plane] = f[3]
    lattices[south + 4 * plane] = f[4]
    lattices[north + 5 * plane] = f[5]
    lattices[north + 6 * plane] = f[6]
    lattices[south + 7 * plane] = f[7]
    lattices[south + 8 * plane] = f[8]
