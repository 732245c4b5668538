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
    expected_seconds: float = 0
    expected_evaluations: int = 0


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
    watch = _watches[study.id] = _watches.get(study.id) or _begun(context, study, now, evaluations)
    watch.looked = now
    if not (counted := evaluations - watch.evaluations + watch.expected_evaluations):
        return None
    return max(study.definition["budget"] - evaluations, 0) * (now - watch.since + watch.expected_seconds) / counted


def _begun(context: Context, study: Row, now: float, evaluations: int) -> _Watch:
    watch = _Watch(now, now, evaluations)
    if study.definition["designs"] and not studies.is_external(study):
        with suppress(Refusal, Unavailable):
            definition, cores = studies.definition_of(study), estimating.live_cores(context)
            rest = estimating.estimate(context.cfd, definition, cores=cores, evaluations=evaluations)
            watch.expected_evaluations = TRUSTED_ROUNDS * cores
            watch.expected_seconds = watch.expected_evaluations * rest.seconds / max(definition.budget - evaluations, 1)
    return watch
