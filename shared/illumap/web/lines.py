"""Requests for the same thing take turns within a process. A database's own locks serve a crowd in no order."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from illumap.errors import Unavailable
from illumap.web.replies import waiting


@dataclass(eq=False)
class _Place:
    demand: int
    first: threading.Event = field(default_factory=threading.Event)


class Lines:
    def __init__(self, excuse: str) -> None:
        self._excuse, self._lock = excuse, threading.Lock()
        self._lines: dict[str, deque[_Place]] = {}

    @contextmanager
    def turn(self, id: str, *, seconds: float, demand: int = 0) -> Iterator[None]:
        place = _Place(demand)
        with self._lock:
            (line := self._lines.setdefault(id, deque())).append(place)
            line[0].first.set()
        try:
            if not place.first.is_set():
                with waiting():
                    if not place.first.wait(seconds):
                        raise Unavailable(self._excuse)
            yield
        finally:
            with self._lock:
                line.remove(place)
                if line:
                    line[0].first.set()
                else:
                    del self._lines[id]

    def demand(self, id: str) -> int:
        """Of all who are in line."""
        with self._lock:
            return sum(place.demand for place in self._lines.get(id, ()))
