"""A study's row: its counters, its state, and when it needs a worker's turn."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from illumap.context import Context
from illumap.contracts.definitions import Definition
from illumap.contracts.models import MAX_ROWS
from illumap.contracts.simulations import CAVEAT
from illumap.contracts.strategies import MODEL_FREE
from illumap.contracts.studies import Study
from illumap.errors import Refusal
from illumap.jobs.job import ACTIVE
from illumap.search.defining import checked
from illumap.space import Space
from illumap.store.database import Row, now
from illumap.store.records import is_id, unknown
from illumap.store.tables import idempotency_keys, maps, models, studies, trainings

_UPDATE = studies.update().where(studies.c.id == sa.bindparam("study")).returning(studies)
_LOCK = _UPDATE.values(busy=studies.c.busy)


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def create(connection: sa.Connection, id: str, definition: Definition, **columns: Any) -> Row:
    fresh: dict[str, Any] = {
        "names": [],
        "focus": [],
        "state": "running" if definition.evaluator.kind == "external" else "queued",
    }
    row = studies.insert().values(id=id, created=now(connection), definition=definition.model_dump(), **fresh | columns)
    return connection.execute(row.returning(studies)).one()


def delete(store: sa.Engine, id: str) -> None:
    """With its trials, models and maps, and the keys that would lead to them."""
    owned = [sa.select(table.c.id).where(table.c.study_id == id) for table in (models, maps, trainings)]
    target = idempotency_keys.c.target
    with store.begin() as connection:
        connection.execute(idempotency_keys.delete().where(sa.or_(target == id, *map(target.in_, owned))))
        connection.execute(studies.delete().where(studies.c.id == id))


def definition_of(study: Row) -> Definition:
    return Definition.model_validate(study.definition)


def space_of(study: Row) -> Space:
    return Space(definition_of(study).parameters)


def is_external(study: Row) -> bool:
    return bool(study.definition["evaluator"]["kind"] == "external")


def is_running(study: Row) -> bool:
    return study.state in ACTIVE and not study.paused


def unissued(study: Row) -> int:
    """How much of the budget no trial stands for yet."""
    return int(study.definition["budget"] - (study.trials - study.lost - study.given))


def update(connection: sa.Connection, id: str, **columns: Any) -> Row:
    return _one(connection, _UPDATE.values(**columns), id)


def lock(connection: sa.Connection, id: str) -> Row:
    """The study, which nobody else can change until the transaction ends."""
    return _one(connection, _LOCK, id)


def _one(connection: sa.Connection, statement: sa.Update, id: str) -> Row:
    if not (is_id(id) and (study := connection.execute(statement, {"study": id}).first())):
        raise unknown(studies, id)
    return study


@contextmanager
def changing(context: Context, id: str) -> Iterator[tuple[sa.Connection, Row]]:
    """A transaction on the locked study, after which its state and its job follow from the change."""
    with context.store.begin() as connection:
        if (study := lock(connection, id)).final:
            raise Refusal(study.reason, status=409)
        yield connection, study
        settle(context, connection, lock(connection, id))


def settle(context: Context, connection: sa.Connection, study: Row) -> None:
    """Ends a study whose budget is spent, reopens one whose budget grew, and gives a turn to one that has work."""
    spent = study.samples - study.given >= study.definition["budget"]
    if spent and study.state in ACTIVE:
        study = update(connection, study.id, state="done")
    elif not spent and study.state == "done":
        study = reopen(connection, study)
    has_work = not is_external(study) or (study.wanted > 0 and unissued(study) > 0)
    if is_running(study) and has_work and not study.busy:
        study = update(connection, study.id, busy=True, attempt=study.attempt + 1)
        context.queues.enqueue(connection, studies.name, study.id, study.attempt)


def reopen(connection: sa.Connection, study: Row) -> Row:
    # The new attempt shuts out a turn that has not yet noticed the end.
    return update(connection, study.id, state="running", reason=None, busy=False, attempt=study.attempt + 1)


def revise(connection: sa.Connection, study: Row, **fields: Any) -> Row:
    study = update(connection, study.id, definition=checked(study.definition | fields).model_dump())
    if unissued(study) < 0:
        issued = study.definition["budget"] - unissued(study)
        raise Refusal(f"{issued} trials are handed out already, so it can't be less", field="budget")
    check_capacity(study)
    return study


def check_capacity(study: Row) -> None:
    strategy, total = study.definition["strategy"]["name"], study.given + study.definition["budget"]
    if strategy not in MODEL_FREE and total > MAX_ROWS:
        raise Refusal(
            f"the budget and the earlier samples come to {total:,}, and the models of {strategy} take at most "
            f"{MAX_ROWS:,}; use fewer, or map-elites or cma-mae"
        )


def reply(study: Row) -> Study:
    counts = {
        "evaluations": study.samples - study.given,
        "pending": study.trials - study.samples - study.lost,
    }
    caveat = CAVEAT if study.definition["simulation"] else None
    return Study.model_validate({**study._mapping, **counts, "values": study.names, "caveat": caveat})
