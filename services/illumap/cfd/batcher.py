"""A GPU worker's engine. Each job has a thread, and one more thread gathers their flows into a batch."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from illumap.cfd.solver import Diverged, Flow, Run
from illumap.cfd.solver.cuda import CAPACITY, Batch, Member, OpenLattice
from illumap.cfd.solver.cuda.card import select_gpu
from illumap.cfd.solver.cuda.check import self_check, small_case, small_open_case
from illumap.cfd.solver.nest import NestedLattice, OpenFlow
from illumap.errors import Refusal, Unavailable

PROGRESS_SECONDS = 0.25
MEMORY_RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Batcher:
    def __init__(self, gpu: int, *, on_failure: Callable[[], object], capacity: int = CAPACITY) -> None:
        """Refuses a GPU that fails its check. `on_failure` is called if one fails later, which no process survives."""
        try:
            select_gpu(gpu)
            self_check(small_case(), small_open_case())
        except Exception as error:
            raise Refusal(f"GPU {gpu} can't be used: {' '.join(str(error).split()) or repr(error)}") from error
        self._gpu, self._on_failure, self._capacity = gpu, on_failure, capacity
        self._batch: Batch | None = None
        self._waiting: deque[Member] = deque()
        self._arrival = threading.Event()
        self._futures: dict[Member, Future[None]] = {}
        self._broken: Future[None] = Future()
        threading.Thread(target=self._work, name="batcher", daemon=True).start()

    def simulate(self, flow: Flow, *, on_progress: Callable[[int], None]) -> Run:
        """As an engine's, and for many threads at once."""
        member, left = Member(flow), Future[None]()
        self._futures[member] = left
        self._waiting.append(member)
        self._arrival.set()
        try:
            while not wait([left, self._broken], PROGRESS_SECONDS, "FIRST_COMPLETED").done:
                on_progress(member.steps_done)
        finally:
            member.cancelled = True
        if member.outcome is None:
            raise Unavailable("the GPU has failed")  # no fact about the flow, so its job lives on
        if isinstance(member.outcome, Diverged):
            raise member.outcome
        return member.outcome

    def OpenLattice(self, flow: OpenFlow) -> NestedLattice:
        """As an engine's. It joins no batch: the caller's thread runs it beside the others."""
        with self._watched(), suppress(MemoryError):
            select_gpu(self._gpu)
            return SimpleNamespace(advance=self._watched()(OpenLattice(flow).advance))
        raise Unavailable("the GPU is out of memory")  # so its job is tried again

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except Diverged:
            raise
        except Exception:
            log.exception("GPU %d has failed", self._gpu)
            with suppress(InvalidStateError):  # another thread has seen it first
                self._broken.set_result(None)
                self._on_failure()
            raise Unavailable("the GPU has failed") from None

    def _work(self) -> None:
        with suppress(Unavailable), self._watched():
            select_gpu(self._gpu)
            while True:
                self._arrival.clear()
                self._admit()
                if self._batch:
                    for member in self._batch.advance():
                        self._futures.pop(member).set_result(None)
                elif not self._waiting:
                    self._arrival.wait()

    def _admit(self) -> None:
        """In the order of arrival, so a flow of another kind gets the GPU as soon as the batch has drained."""
        while self._waiting:
            member = self._waiting[0]
            if member.cancelled:
                del self._futures[self._waiting.popleft()]
            elif (batch := self._batch_for(member.flow)) is not None and batch.takes(member.flow):
                batch.add(self._waiting.popleft())
            else:
                return

    def _batch_for(self, flow: Flow) -> Batch | None:
        if self._batch or (
            self._batch is not None and self._batch.takes(flow) and self._batch.capacity == self._capacity
        ):
            return self._batch
        self._batch = None  # its memory may be needed, and a small one may now grow
        try:
            self._batch = Batch(flow, self._capacity)
        except MemoryError as error:
            log.warning("Simulations are waiting: %s", error)
            time.sleep(MEMORY_RETRY_SECONDS)
        return self._batch
