"""A study's trials in the store. Whoever writes them holds the lock on the study's row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter

from illumap.arrays import Floats, pack, unpack
from illumap.contracts.definitions import MAX_VALUES
from illumap.contracts.studies import Sample, Trial
from illumap.errors import Refusal
from illumap.search.records import studies
from illumap.search.records.outcomes import Outcome
from illumap.space import Space
from illumap.store.database import Row, column, read
from illumap.store.tables import trials

CHUNK = 5000  # rows at a time; also keeps a list of ids within SQLite's limit on variables

c = trials.c
_OF_SAMPLE = (c.id, c.design, c.told, c.reason, c.simulation, c.state)
_BY_ID = trials.select().where(c.study_id == sa.bindparam("study"), c.id.in_(sa.bindparam("ids", expanding=True)))
_SAMPLES = TypeAdapter(list[Sample])


Fields = dict[str, Any]  # of a `Sample`


class New(NamedTuple):
    design: Floats | Sequence[float]
    outcome: Outcome | None = None
    predicted: dict[str, float] | None = None
    batch: dict[str, Any] | None = None


def add(connection: sa.Connection, study: Row, new: Sequence[New], *, given: bool = False) -> Row:
    """Appends trials, those with an outcome as samples."""
    places = count(study.samples)
    rows = [
        {
            "study_id": study.id,
            "id": study.trials + i,
            "design": pack(trial.design),
            "predicted": trial.predicted,
            "batch": trial.batch,
            **(_sample(trial.outcome, next(places), given=given) if trial.outcome else _OPEN),
        }
        for i, trial in enumerate(new)
    ]
    if rows:
        connection.execute(trials.insert(), rows)
    outcomes = [trial.outcome for trial in new if trial.outcome]
    return studies.update(connection, study.id, trials=study.trials + len(new), **tally(study, outcomes))


def record(connection: sa.Connection, study: Row, outcomes: Mapping[int, Outcome]) -> Row:
    """Turns open trials into samples."""
    rows = [{"trial": id, **_sample(outcome, study.samples + i)} for i, (id, outcome) in enumerate(outcomes.items())]
    if rows:
        connection.execute(trials.update().where(c.study_id == study.id, c.id == sa.bindparam("trial")), rows)
    return studies.update(connection, study.id, **tally(study, list(outcomes.values())))


def tally(study: Row, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The study's counters after these new samples."""
    names = list(dict.fromkeys([*study.names, *(name for outcome in outcomes for name in outcome.values)]))
    if len(names) > MAX_VALUES:
        raise Refusal(f"a study records at most {MAX_VALUES} different values; leave some out", field="values")
    failed = sum(outcome.reason is not None for outcome in outcomes)
    return {"samples": study.samples + len(outcomes), "failed": study.failed + failed, "names": names}


def focus_on(connection: sa.Connection, study_id: str, ids: Sequence[int]) -> None:
    studies.update(connection, study_id, focus=[row.id for row in evaluated(connection, study_id, ids, field="focus")])


def evaluated(connection: sa.Connection, study_id: str, ids: Sequence[int], *, field: str) -> list[Row]:
    """Each once. Refuses any that is not a usable sample."""
    rows = by_id(connection, study_id, ids)
    for id in ids:
        if id not in rows or rows[id].place is None or rows[id].reason:
            raise Refusal(f"the study has no evaluated sample {id}; take ids from its archive", field=field)
    return [rows[id] for id in dict.fromkeys(ids)]


def amend(connection: sa.Connection, study_id: str, ids: Iterable[int], **columns: Any) -> None:
    connection.execute(trials.update().where(c.study_id == study_id, c.id.in_(list(ids))).values(**columns))


def by_id(connection: sa.Connection, study_id: str, ids: Sequence[int]) -> dict[int, Row]:
    chunks = (ids[start : start + CHUNK] for start in range(0, len(ids), CHUNK))
    return {row.id: row for ids in chunks for row in connection.execute(_BY_ID, {"study": study_id, "ids": list(ids)})}


def between(
    store: sa.Engine, study_id: str, key: sa.Column[int], start: int, stop: int, *columns: sa.Column[Any]
) -> Iterator[Sequence[Row]]:
    """The rows whose `id` or `place` lies in a range, in chunks. No connection is held between them."""
    for low in range(start, stop, CHUNK):
        yield read(store, _range(key, *columns), study=study_id, low=low, high=min(low + CHUNK, stop))


def sample_chunks(store: sa.Engine, study: Row, start: int = 0, stop: int | None = None) -> Iterator[list[Fields]]:
    """Those that the study had when its row was read, in the order told. Models would take twice as long."""
    space, stop = studies.space_of(study), study.samples if stop is None else min(stop, study.samples)
    return (_fields(space, rows) for rows in between(store, study.id, c.place, start, stop, *_OF_SAMPLE))


def samples(store: sa.Engine, study: Row, start: int = 0, stop: int | None = None) -> Iterator[Sample]:
    return chain.from_iterable(map(_SAMPLES.validate_python, sample_chunks(store, study, start, stop)))


def given_places(store: sa.Engine, study: Row) -> list[int]:
    """In order. Those that were stored without their mark count as the first."""
    marked = column(read(store, sa.select(c.place).where(c.study_id == study.id, c.state == "given")), "place")
    return sorted([*range(study.given - len(marked)), *marked])


def designs_of(space: Space, rows: Sequence[Row]) -> Floats:
    return unpack(b"".join(column(rows, "design")), columns=len(space))


def as_trials(space: Space, rows: Sequence[Row]) -> list[Trial]:
    described = space.describe(designs_of(space, rows))
    return [Trial(id=row.id, parameters=parameters) for row, parameters in zip(rows, described, strict=True)]


def as_samples(space: Space, rows: Sequence[Row]) -> list[Sample]:
    return _SAMPLES.validate_python(_fields(space, rows))


def _fields(space: Space, rows: Sequence[Row]) -> list[Fields]:
    columns = [column(rows, name) for name in ("id", "told", "reason", "simulation")]
    columns.append([state == "given" for state in column(rows, "state")])
    return [
        {"id": id, "parameters": parameters, "values": told, "reason": reason, "simulation": simulation, "given": given}
        for parameters, id, told, reason, simulation, given in zip(
            space.describe(designs_of(space, rows)), *columns, strict=True
        )
    ]


@cache
def _range(key: sa.Column[int], *columns: sa.Column[Any]) -> sa.Executable:
    """Building a query takes longer than running it."""
    within = [c.study_id == sa.bindparam("study"), key >= sa.bindparam("low"), key < sa.bindparam("high")]
    return sa.select(*columns or trials.c).where(*within).order_by(key)


_OPEN = {"state": "open", "place": None, "told": None, "reason": None}


def _sample(outcome: Outcome, place: int, *, given: bool = False) -> dict[str, Any]:
    return {"state": "given" if given else "told", "place": place, "told": outcome.values, "reason": outcome.reason}
