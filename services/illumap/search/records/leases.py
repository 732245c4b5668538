"""Ask and tell: handing trials to outside evaluators, and taking their results."""

from collections.abc import Sequence

import sqlalchemy as sa

from illumap.contracts.studies import Receipt, Told
from illumap.errors import Refusal
from illumap.search.records import studies, trials
from illumap.search.records.outcomes import Judge, Outcome
from illumap.space import Space
from illumap.store.database import Row, now
from illumap.store.records import is_id
from illumap.store.tables import trials as table

c = table.c


def take(
    connection: sa.Connection, study: Row, count: int, *, lease: str, seconds: float, demand: int
) -> Sequence[Row] | None:
    """Leases `count` trials, or all that the budget still allows. None means that a worker must choose more first.

    It is then to choose enough for the `demand` of all who wait. Orders don't add up, or a caller who gives up and
    asks again would have the whole budget chosen before its first result.
    """
    _require_external(study)
    if study.state == "done":
        return []
    if not studies.is_running(study):
        state = study.state if study.state in ("failed", "cancelled") else "paused"
        raise Refusal(f"the study is {state}; resume it to get trials", status=409)

    time = now(connection)
    rows = _open(connection, study, c.lease == lease) or _open(
        connection, study, sa.or_(c.lease_ends.is_(None), c.lease_ends <= time), limit=count
    )
    repeated = bool(rows) and rows[0].lease == lease
    if not repeated and len(rows) < count and (unissued := studies.unissued(study)) > 0:
        studies.update(connection, study.id, wanted=min(max(study.wanted, demand - len(rows)), unissued))
        return None
    trials.amend(connection, study.id, [row.id for row in rows], lease=lease, lease_ends=time + seconds)
    return rows


def renew(connection: sa.Connection, study: Row, lease: str, seconds: float) -> Sequence[Row]:
    """The trials that are still open and have not gone to anyone else."""
    rows = _open(connection, study, c.lease == lease) if is_id(lease) else []
    trials.amend(connection, study.id, [row.id for row in rows], lease_ends=now(connection) + seconds)
    return rows


def tell(connection: sa.Connection, study: Row, results: Sequence[Told]) -> Receipt:
    """Takes all or none. A lease's end or a pause doesn't matter: the evaluation has been paid for."""
    _require_external(study)
    definition = studies.definition_of(study)
    judge, space = Judge(definition), Space(definition.parameters)
    rows = trials.by_id(connection, study.id, [result.id for result in results])
    outcomes: dict[int, Outcome] = {}
    ignored = []
    for i, result in enumerate(results):
        if (row := rows.get(result.id)) is None:
            raise Refusal(f"unknown id: the study has no trial {result.id}", field=f"results.{i}.id", status=404)
        if row.state != "open" or row.id in outcomes:
            ignored.append(row.id)
        else:
            design = trials.designs_of(space, [row])[0].tolist()
            outcomes[row.id] = judge(design, result.values, result.reason, field=f"results.{i}.values")
    trials.record(connection, study, outcomes)
    return Receipt(accepted=list(outcomes), ignored=ignored)


def _open(
    connection: sa.Connection, study: Row, condition: sa.ColumnElement[bool], *, limit: int | None = None
) -> Sequence[Row]:
    query = table.select().where(c.study_id == study.id, c.state == "open", condition)
    return connection.execute(query.order_by(c.id).limit(limit)).all()


def _require_external(study: Row) -> None:
    if not studies.is_external(study):
        raise Refusal(
            'this study evaluates its own trials; ask and tell need evaluator {"kind": "external"}',
            status=409,
        )
