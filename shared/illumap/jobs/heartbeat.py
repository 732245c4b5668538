"""How workers tell that one of them is dead."""

import uuid
from collections.abc import Sequence

import sqlalchemy as sa

from illumap.store.database import now, read
from illumap.store.tables import workers

BEATS_A_TIMEOUT = 5
SIGNED_OFF = 0.0

_BEAT = workers.update().where(workers.c.id == sa.bindparam("worker"))
_BEATS = sa.select(workers.c.id, workers.c.beat)
_LIVE = sa.select(workers.c.id, workers.c.queues).where(workers.c.beat > sa.bindparam("since"))


def live(connection: sa.Connection, *, timeout: float) -> dict[str, list[str]]:
    """The queues of each live worker, by its id."""
    return dict(connection.execute(_LIVE, {"since": now(connection) - timeout}).all())


def serving(store: sa.Engine, queue: str, *, timeout: float) -> set[str]:
    """The ids of the live workers that take jobs from a queue."""
    with store.connect() as connection:
        return {id for id, queues in live(connection, timeout=timeout).items() if queue in queues}


def best_served(store: sa.Engine, ranking: Sequence[str], *, timeout: float) -> str:
    """The first queue that has a live worker, or else the last."""
    return next((queue for queue in ranking[:-1] if serving(store, queue, timeout=timeout)), ranking[-1])


class Heartbeat:
    def __init__(self, store: sa.Engine, queues: list[str], *, timeout: float) -> None:
        self.id = uuid.uuid4().hex  # never reused: two processes on one id would run each other's jobs
        self.interval = timeout / BEATS_A_TIMEOUT
        self._store, self._queues, self._timeout = store, queues, timeout
        self._last = self._steady_since = 0.0

    def beat(self) -> float:
        """Returns the database's time."""
        with self._store.begin() as connection:
            self._write(connection, now(connection))
            time = now(connection)  # after any wait for the lock
        # After an outage or a laptop's sleep everyone looks dead, so give them one whole timeout to beat again.
        if time - self._last > self._timeout / 2:
            self._steady_since = time
        self._last = time
        return time

    def dead(self, ids: set[str]) -> list[str]:
        """Those of `ids` that have signed off or fallen silent. The rows of such workers are deleted."""
        steady = self._last - self._steady_since >= self._timeout
        since = self._last - self._timeout if steady else SIGNED_OFF
        is_silent = {id: beat <= since for id, beat in read(self._store, _BEATS)}
        if any(is_silent.values()):
            with self._store.begin() as connection:
                connection.execute(workers.delete().where(workers.c.beat <= since))
        # One with no row was found dead before, but has claimed a job since or was never relieved of it.
        return sorted(id for id in ids if is_silent.get(id, True))

    def sign_off(self) -> None:
        """The others then count it as dead at once."""
        with self._store.begin() as connection:
            self._write(connection, SIGNED_OFF)

    def _write(self, connection: sa.Connection, beat: float) -> None:
        if not connection.execute(_BEAT, {"worker": self.id, "beat": beat}).rowcount:  # it is new, or was found dead
            connection.execute(workers.insert().values(id=self.id, queues=self._queues, beat=beat))
