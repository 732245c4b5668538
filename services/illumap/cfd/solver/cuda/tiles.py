"""How a grid is cut into tiles, one for each block of threads."""

import functools
import itertools
from typing import NamedTuple

from .card import Card
from .layout import Pair, Q

WARP = 32
MAX_THREADS = 1024
REGISTERS = 65_536  # of a multiprocessor
RESERVED_BYTES = 64  # of shared memory, for a block's task
FLOWS = 12  # should be enough to fill a card

# Of a multiprocessor. These are estimates, the first from counting instructions; they only rank tilings.
CYCLES_PER_UPDATE = 0.9
BYTES_PER_CYCLE = 30


class Tiling(NamedTuple):
    """A block has `rows` x `groups` threads, and each of them has `run` cells side by side in x."""

    grid: Pair
    rows: int
    groups: int
    run: int
    steps: int  # between two visits to the card's memory, at most

    @property
    def threads(self) -> int:
        return self.rows * self.groups

    @property
    def margins(self) -> Pair:
        """Cells on each side that only feed the others. A tile wraps, so one as high as the grid needs none in y."""
        return self.steps - 1, 0 if self.rows == self.grid[1] else self.steps - 1

    @property
    def room(self) -> Pair:
        """The largest core that the margins leave."""
        return self.groups * self.run - 2 * self.margins[0], self.rows - 2 * self.margins[1]

    @property
    def counts(self) -> Pair:
        return -(-self.grid[0] // self.room[0]), -(-self.grid[1] // self.room[1])

    @property
    def core(self) -> Pair:
        return -(-self.grid[0] // self.counts[0]), -(-self.grid[1] // self.counts[1])

    @property
    def tiles(self) -> int:
        return self.counts[0] * self.counts[1]

    @property
    def links(self) -> int:
        """Between the cells of different threads: three upwards from each cell, and one east from each run."""
        return (3 * self.run + 1) * self.threads

    @property
    def shared_bytes(self) -> int:
        return 2 * 4 * self.links

    def fits(self, card: Card) -> bool:
        # Each of four schedulers has a quarter of the registers, and hands them out eight to a thread.
        warps = -(-self.threads // (4 * WARP))
        registers = REGISTERS // (4 * WARP * warps) // 8 * 8
        return (
            min(self.room) > 0
            and self.run <= self.grid[0]
            and self.threads <= MAX_THREADS
            and 3 * self.run + 37 <= registers
            and self.shared_bytes + RESERVED_BYTES <= card.shared_bytes
        )

    def cycles(self, card: Card, interval: int) -> float:
        """An estimate of the multiprocessors' time for one sampling interval."""
        rounds, (width, height) = -(-interval // self.steps), self.core
        steps = interval / rounds
        updates = steps * (width + steps - 1) * self.rows
        idle = max(1, 800 / self.threads) ** 0.5  # too few warps to fill each other's waits
        moved = 4 * Q * (self.threads * self.run + width * height)
        alone = updates * CYCLES_PER_UPDATE * idle + moved / BYTES_PER_CYCLE
        share = max(self.tiles, card.multiprocessors / FLOWS)  # too few tiles leave some idle
        # Margins come from the level 2 cache, where the neighbouring tile has just brought them.
        return rounds * share * max(alone, 2 * 4 * Q * width * height / card.bytes_per_cycle)


@functools.cache
def choose(grid: Pair, interval: int, card: Card) -> Tiling:
    heights = sorted({grid[1], *range(8, min(grid[1], 129), 8)})
    shapes = itertools.product(heights, range(1, 17), range(2, 17), (2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 17))
    fitting = (tiling for shape in shapes if (tiling := Tiling(grid, *shape)).fits(card))
    return min(fitting, key=lambda tiling: tiling.cycles(card, interval))
