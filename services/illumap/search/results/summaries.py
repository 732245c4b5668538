"""A study at a glance, with the time that it has left."""

import time
from contextlib import suppress
from dataclasses import dataclass

from illumap.context import Context
from illumap.contracts.charts import Summary
from illumap.contracts.models import MAX_ROWS
from illumap.contracts.simulations import CAVEAT
from illumap.errors import Refusal, Unavailable
from illumap.search.problems import PROBLEMS
from illumap.search.records import studies
from illumap.search.sites import estimating
from illumap.store.database import Row

UNWATCHED_SECONDS = 60  # after which a study may have been paused unseen
TRUSTED_ROUNDS = 4  # a wind study's estimate counts as much as so many results from each core


@dataclass
class _Watch:
    """A running study, since this process was first asked about it."""

    since: float
    looked: float
    evaluations: int
    round_seconds: float = 0
    """What a simulation is expected to take one core."""


_watches: dict[str, _Watch] = {}


def summary(context: Context, study: Row) -> Summary:
    definition, evaluations = study.definition, study.samples - study.given
    reference, simulation = definition["reference"], definition["simulation"]
    problem = PROBLEMS.get(definition["problem"])
    return Summary.model_validate(
        {
            **study._mapping,
            **{name: definition[name] for name in ("name", "problem", "objective", "features", "budget")},
            "external": studies.is_external(study),
            "shaped": bool(definition["designs"] or (problem and problem.outlines)),
            "predictable": 0 < study.samples <= MAX_ROWS and not definition.get("evolution"),
            "fidelity": simulation and simulation["fidelity"],
            "evaluations": evaluations,
            "baseline": bool(reference["baseline"] and reference["baseline"]["values"]),
            "origin": reference["origin"] and reference["origin"]["study"],
            "seconds_left": _seconds_left(context, study, evaluations),
            "caveat": simulation and CAVEAT,
        }
    )


def _seconds_left(context: Context, study: Row, evaluations: int) -> float | None:
    now = time.monotonic()
    for id, old in list(_watches.items()):
        if now - old.looked > UNWATCHED_SECONDS:
            _watches.pop(id, None)
    if not studies.is_running(study):
        _watches.pop(study.id, None)
        return None
    watch = _watches[study.id] = _watches.get(study.id) or _Watch(now, now, evaluations, _round_seconds(context, study))
    watch.looked = now
    seconds, counted = now - watch.since, evaluations - watch.evaluations
    if watch.round_seconds:
        seconds += TRUSTED_ROUNDS * watch.round_seconds
        counted += TRUSTED_ROUNDS * estimating.live_workers(context).cores
    return max(study.definition["budget"] - evaluations, 0) * seconds / counted if counted else None


def _round_seconds(context: Context, study: Row) -> float:
    """0 where it is not known."""
    if study.definition["designs"] and study.definition["evaluator"]["kind"] == "built-in":
        with suppress(Refusal, Unavailable):
            whole = estimating.estimate(context.cfd, studies.definition_of(study))
            return whole.seconds / whole.simulations
    return 0
