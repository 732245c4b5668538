"""A study's trials in memory, read from the store once and then only as they grow."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import ArrayLike, NDArray

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition
from illumap.search.history import History
from illumap.search.records import trials
from illumap.space import Space
from illumap.store.database import column
from illumap.store.tables import trials as table

c = table.c


class _Growing:
    """Appends in amortised constant time, and never changes what an earlier `array` showed."""

    def __init__(self, first: NDArray[Any]) -> None:
        self._buffer = self.array = first

    def extend(self, rows: ArrayLike) -> None:
        rows = np.asarray(rows, dtype=self.array.dtype)
        start, stop = len(self.array), len(self.array) + len(rows)
        if stop > len(self._buffer):
            self._buffer = np.empty((stop * 3 // 2, *self.array.shape[1:]), self.array.dtype)
            self._buffer[:start] = self.array
        self._buffer[start:stop] = rows
        self.array = self._buffer[:stop]


class Ledger:
    def __init__(self, store: sa.Engine, study_id: str, definition: Definition) -> None:
        self.space = Space(definition.parameters)
        self._store, self._study_id = store, study_id
        self._designs = _Growing(np.empty((0, len(self.space))))
        self._sampled = _Growing(np.empty(0, dtype=np.int64))
        self._values = {name: _Growing(np.empty(0)) for name in definition.needed}
        self._pending = np.empty(0, dtype=np.int64)
        self._lost = 0

    def history(self, focus: Sequence[int] = (), *, samples: int | None = None) -> History:
        """With `samples`, as if only so many had been told yet."""
        sampled, pending = self._sampled.array[:samples], self._pending
        if len(later := self._sampled.array[len(sampled) :]):
            pending = np.union1d(pending, later)
        values = {name: each.array[:samples] for name, each in self._values.items()}
        return History(self.space, self._designs.array, sampled, values, pending, np.array(focus, dtype=np.int64))

    def catch_up(self, *, issued: int, samples: int, lost: int = 0) -> None:
        """Reads from the store until it holds so many trials, samples and lost trials."""
        store, id = self._store, self._study_id
        for rows in trials.between(store, id, c.id, len(self._designs.array), issued, c.design):
            self.issue(trials.designs_of(self.space, rows))
        told: list[int] = []
        for rows in trials.between(store, id, c.place, len(self._sampled.array), samples, c.id, c.told):
            self._append(ids := column(rows, "id"), column(rows, "told"))
            told += ids
        if told:
            self._close(told)
        if lost > self._lost:
            with store.connect() as connection:
                self._close(connection.scalars(sa.select(c.id).where(c.study_id == id, c.state == "lost")))
            self._lost = lost

    def issue(self, designs: Floats) -> range:
        """The new trials' ids."""
        ids = range(len(self._designs.array), len(self._designs.array) + len(designs))
        self._designs.extend(designs)
        self._pending = np.append(self._pending, ids)
        return ids

    def record(self, ids: Sequence[int], told: Sequence[Mapping[str, float | None]]) -> None:
        self._append(ids, told)
        self._close(ids)

    def _append(self, ids: Sequence[int], told: Sequence[Mapping[str, float | None]]) -> None:
        for name in set().union(*told) - set(self._values):
            self._values[name] = _Growing(np.full(len(self._sampled.array), np.nan))
        for name, each in self._values.items():
            each.extend([values.get(name) for values in told])  # type: ignore[arg-type]  # None becomes NaN
        self._sampled.extend(ids)

    def _close(self, ids: Iterable[int]) -> None:
        self._pending = np.setdiff1d(self._pending, np.fromiter(ids, np.int64), assume_unique=True)
