"""Flows that share a GPU. They join and leave between launches, and none can change another's numbers."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import physics
from ..flow import Flow
from ..run import Diverged, Reading, Run, sample_steps
from .card import current_card, memory_errors
from .compiler import cuda
from .kernels import advancer, plan_of, rounds_of, starter
from .layout import Q
from .sampling import VALUES, combine
from .stepping import SETTINGS
from .tiles import Tiling, choose

# A launch should last some hundredths of a second: long against its cost, short against a display driver's patience.
UPDATES_PER_MULTIPROCESSOR = 30_000_000
MAX_SAMPLES = 128
# The next launch is queued while one runs, so the card doesn't wait for Python.
IN_FLIGHT = 2


class Member:
    """A flow on its way. Any thread may read `steps_done` and `outcome`, and set `cancelled`."""

    def __init__(self, flow: Flow) -> None:
        self.flow, self.start = flow, flow.start_velocity()
        self.steps_done, self.cancelled = 0, False
        self.outcome: Run | Diverged | None = None
        self._steps = sample_steps(flow)
        self._u_max, self._enstrophy = np.empty((2, len(self._steps)))

    @property
    def ended(self) -> bool:
        return self.cancelled or self.outcome is not None

    def record(self, readings: NDArray[np.float64], velocity: NDArray[np.float32]) -> None:
        """Takes the next samples. `velocity` counts only if they are the last."""
        first = self.steps_done // self.flow.interval
        span = slice(first, first + len(readings))
        # If any reading has a fault, so has one of these two.
        if any(Reading(*bound.tolist()).fault() for bound in (readings.min(axis=0), readings.max(axis=0))):
            try:
                for step, values in zip(self._steps[span].tolist(), readings.tolist(), strict=True):
                    Reading(*values).check(step)
            except Diverged as diverged:
                self.outcome = diverged
                return
        self._u_max[span], self._enstrophy[span] = readings.T[:2]
        self.steps_done = span.stop * self.flow.interval
        if self.steps_done == self.flow.steps:
            self.outcome = Run(self._steps, self._u_max, self._enstrophy, velocity.copy())


class Mirror:
    """Rows on the card, and page-locked ones on the host, between which a stream copies without holding Python up."""

    def __init__(self, stream: Any, shape: tuple[int, ...], dtype: type) -> None:
        self._stream, self._row = stream, math.prod(shape[1:])
        self.device = cuda.device_array(math.prod(shape), dtype)
        self.host = cuda.pinned_array(shape, dtype)

    def upload(self, first: int, rows: Any) -> None:
        host = self.host[first : first + len(rows)]
        host[:] = rows
        self._part(first, len(rows)).copy_to_device(host.reshape(-1), stream=self._stream)

    def download(self, first: int, count: int) -> None:
        self._part(first, count).copy_to_host(self.host[first : first + count].reshape(-1), stream=self._stream)

    def _part(self, first: int, count: int) -> Any:
        return self.device[first * self._row : (first + count) * self._row]


class Seat(NamedTuple):
    member: Member
    slot: int


@dataclass
class Launch:
    plan: Mirror
    readings: Mirror
    finished: Any  # an event
    seats: list[Seat] = field(default_factory=list)
    samples: int = 0


class Batch:
    """Slots for flows with the grid and sampling interval of `like`. Use it from one thread."""

    def __init__(self, like: Flow, capacity: int, *, tiling: Tiling | None = None) -> None:
        """Short of memory it has fewer slots, and without any it raises `MemoryError`."""
        self._grid, self._interval = like.solid.shape, like.interval
        with memory_errors():
            card = current_card()
            self.tiling = tiling or choose(self._grid, like.interval, card)
            self._advance, self._start = (
                advancer(self.tiling, like.interval),
                starter(self._grid, self.tiling.threads),
            )
            self._advance.load()
            self._start.load()
            self._stream = cuda.stream()
        self._blocks = card.multiprocessors
        self._budget = card.multiprocessors * UPDATES_PER_MULTIPROCESSOR // (like.solid.size * like.interval)
        self.capacity = capacity
        while not self._allocate():
            self.capacity //= 2
            if not self.capacity:
                raise MemoryError(f"the GPU has no free memory for a flow of {like.solid.size:,} cells")
        self._queued: dict[Seat, int] = {}  # samples of each flow that have been launched
        self._flying: deque[Launch] = deque()

    def __len__(self) -> int:
        return len(self._queued)

    def takes(self, flow: Flow) -> bool:
        return len(self) < self.capacity and (flow.solid.shape, flow.interval) == (self._grid, self._interval)

    def add(self, member: Member) -> None:
        flow, slot = member.flow, min(set(range(self.capacity)) - {seat.slot for seat in self._queued})
        self._solids.upload(slot, flow.solid[None])
        self._settings.upload(slot, [(*physics.eddy_constants(flow.tau, flow.smagorinsky), flow.speed)])
        self._starts.upload(slot, member.start[None])
        self._start.launch(self._blocks, self._stream, self._lattices, self._starts.device, slot)
        self._queued[Seat(member, slot)] = 0

    def advance(self) -> list[Member]:
        """Waits for one launch, with the next one queued behind it. Returns the members that have left."""
        while self._spare and (seats := [seat for seat in self._queued if self._wanted(seat)]):
            self._flying.append(self._launch(self._spare.pop(), seats))
        if self._flying:
            self._spare.append(self._collect(self._flying.popleft()))
        # A launch that still has one of these is harmless: the stream puts the slot's next flow after it.
        ended = [seat for seat in self._queued if seat.member.ended]
        for seat in ended:
            del self._queued[seat]
        return [seat.member for seat in ended]

    def _allocate(self) -> bool:
        slots, stream, cells = self.capacity, self._stream, math.prod(self._grid)
        entries = max(slots, min(self._budget, slots * MAX_SAMPLES)), self.tiling.tiles, VALUES
        try:
            with memory_errors():
                # In one statement, so that a failure frees them all.
                self._lattices, self._solids, self._settings, self._starts, self._velocities, self._spare = (
                    cuda.device_array(slots * 2 * Q * cells, np.float32),
                    Mirror(stream, (slots, *self._grid), np.uint8),
                    Mirror(stream, (slots, SETTINGS), np.float32),
                    Mirror(stream, (slots, 2, *self._grid), np.float32),
                    Mirror(stream, (slots, 2, *self._grid), np.float32),
                    [
                        Launch(
                            Mirror(stream, (1 + 2 * slots,), np.int32),
                            Mirror(stream, entries, np.float32),
                            cuda.event(),
                        )
                        for _ in range(IN_FLIGHT)
                    ],
                )
        except MemoryError:
            return False
        return True

    def _wanted(self, seat: Seat) -> int:
        return 0 if seat.member.ended else seat.member.flow.steps // self._interval - self._queued[seat]

    def _launch(self, launch: Launch, seats: list[Seat]) -> Launch:
        # It ends with the first flow that does. Another thread may have cancelled that one by now.
        samples = max(1, min(self._budget // len(seats), MAX_SAMPLES, *map(self._wanted, seats)))
        rounds = rounds_of(self.tiling, self._interval)
        launch.plan.upload(0, plan_of([2 * seat.slot + self._queued[seat] * rounds % 2 for seat in seats]))
        mirrors = self._solids, self._settings, self._velocities, launch.readings, launch.plan
        blocks = min(self._blocks, len(seats) * self.tiling.tiles)
        self._advance.launch(blocks, self._stream, self._lattices, *(m.device for m in mirrors), len(seats), samples)
        launch.readings.download(0, samples * len(seats))
        for seat in seats:
            self._queued[seat] += samples
            if not self._wanted(seat):
                self._velocities.download(seat.slot, 1)
        launch.finished.record(self._stream)
        launch.seats, launch.samples = seats, samples
        return launch

    def _collect(self, launch: Launch) -> Launch:
        launch.finished.synchronize()
        tiles = launch.readings.host[: launch.samples * len(launch.seats)]
        readings = combine(np.asarray(tiles)).reshape(launch.samples, len(launch.seats), -1)
        for index, (member, slot) in enumerate(launch.seats):
            if not member.ended:
                member.record(readings[:, index], np.asarray(self._velocities.host[slot]))
        return launch
