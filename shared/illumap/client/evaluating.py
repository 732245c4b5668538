"""Evaluating a study's trials with a Python function."""

import logging
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from illumap.client.transport import Transport
from illumap.contracts.base import ENDED
from illumap.contracts.studies import Leased, Study, Trial
from illumap.errors import Refusal, Unavailable

Function = Callable[[dict[str, Any]], Mapping[str, Any] | None]

LEASE_SECONDS = 30  # they are renewed, so that a killed evaluator's trials come back soon
PAUSE_SECONDS = 0.5
LATER_PATIENCE = 4  # times as much, once the function has been seen to work

log = logging.getLogger(__name__)


class Call(NamedTuple):
    trial: Trial
    values: Mapping[str, Any] | None = None
    error: Exception | None = None


class Evaluation:
    """Until the function has once returned, its exceptions may be its own fault. So they are kept back."""

    def __init__(self, http: Transport, path: str, function: Function, *, patience: int | None) -> None:
        self._http, self._path, self._function, self._patience = http, path, function, patience
        self._leases: dict[int, str] = {}  # of the trials that are not told yet
        self._kept: list[Call] = []
        self._works, self._errors = patience is None, 0
        self._texts: set[str] = set()

    def run(self, *, batch: int, workers: int) -> Study:
        """Until the study ends."""
        waiting: list[Trial] = []
        running: set[Future[Call]] = set()
        pool = ThreadPoolExecutor(workers)
        with self._holding(pool):
            while (study := self._http.call(Study, "GET", self._path)).state not in ENDED or running:
                if (free := workers - len(running) - len(waiting)) > 0:
                    waiting += self._ask(study, max(batch, free))
                if not (waiting or running):  # paused, or others hold the last trials
                    if study.failed == study.evaluations + study.given and len(self._kept) == study.pending > 0:
                        raise self._stopped(self._kept[-1])
                    self._tell_kept()
                    time.sleep(PAUSE_SECONDS)
                while waiting and workers == 1:  # in the caller's thread, which some tools insist on
                    self._take(study, self._call(waiting.pop(0)))
                while waiting and len(running) < workers:
                    running.add(pool.submit(self._call, waiting.pop(0)))
                done, running = wait(running, None if len(running) == workers else PAUSE_SECONDS, FIRST_COMPLETED)
                for future in done:
                    self._take(study, future.result())
        return study

    def _ask(self, study: Study, count: int) -> list[Trial]:
        try:
            body = {"count": count, "lease_seconds": LEASE_SECONDS}
            leased = self._http.call(Leased, "POST", f"{self._path}/ask", body)
        except Refusal as refusal:
            if refusal.status != 409 or study.definition.evaluator.kind != "external":
                raise
            return []
        self._leases |= {trial.id: leased.lease for trial in leased.trials}
        return leased.trials

    def _call(self, trial: Trial) -> Call:
        try:
            return Call(trial, self._function(trial.parameters))
        except Exception as error:
            log.warning("Trial %d could not be evaluated", trial.id, exc_info=True)
            return Call(trial, error=error)

    def _take(self, study: Study, call: Call) -> None:
        self._errors = self._errors + 1 if call.error else 0
        self._works |= call.error is None
        if self._patience and self._errors >= self._patience * (LATER_PATIENCE if self._works else 1):
            raise self._stopped(call)
        if call.error:
            self._kept.append(call)
        if self._works:
            self._tell_kept()
        if call.error is None:
            self._tell({"id": call.trial.id, "values": self._numbers(call.values, study.definition.needed)})

    def _stopped(self, call: Call) -> Refusal:
        assert call.error
        refusal = Refusal(
            f"the function raised for {self._errors} designs in a row, the last time {_reason(call.error)}. Mend it "
            "and call evaluate again, or if the designs are at fault, give patience=None"
        )
        refusal.__cause__ = call.error
        return refusal

    def _numbers(self, values: Mapping[str, Any] | None, needed: list[str]) -> Mapping[str, Any] | None:
        """Without the extra values that a study can't record, for whose sake no evaluation should be lost."""
        if not isinstance(values, Mapping):
            return values
        texts = {name for name, value in values.items() if name not in needed and not _is_a_number(value)}
        for name in texts - self._texts:
            log.warning("The value %r is no number, so it is not recorded", name)
        self._texts |= texts
        return {name: value for name, value in values.items() if name not in texts}

    def _tell_kept(self) -> None:
        while self._kept and (call := self._kept.pop(0)).error:
            self._tell({"id": call.trial.id, "reason": _reason(call.error)})

    def _tell(self, result: dict[str, Any]) -> None:
        self._http.send("POST", f"{self._path}/tell", {"results": [result]})
        self._leases.pop(result["id"], None)

    @contextmanager
    def _holding(self, pool: ThreadPoolExecutor) -> Iterator[None]:
        """Keeps the leases alive, and at the end hands back what is not told."""
        finished = threading.Event()

        def renew(seconds: float) -> None:
            for lease in set(self._leases.copy().values()):
                with suppress(Refusal, Unavailable):
                    self._http.send("POST", f"{self._path}/leases/{lease}", {"seconds": seconds})

        def keep() -> None:
            while not finished.wait(LEASE_SECONDS / 3):
                renew(LEASE_SECONDS)

        threading.Thread(target=keep, daemon=True).start()
        try:
            yield
        except Unavailable:
            self._leases.clear()  # nobody is there to take them back
            raise
        finally:
            finished.set()
            pool.shutdown(wait=False)
            renew(0)


def _is_a_number(value: Any) -> bool:
    try:
        return value is None or (not isinstance(value, str) and isinstance(float(value), float))
    except (TypeError, ValueError):
        return False


def _reason(error: Exception) -> str:
    said = error.stderr if isinstance(error, subprocess.CalledProcessError) else None
    text = said.decode(errors="replace") if isinstance(said, bytes) else said or ""
    return f"{repr(error)[:1000]}\n{text[-1000:]}".replace("\0", " ").strip()
