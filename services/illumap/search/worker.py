"""The search service's jobs: a study's turn, and a prediction map."""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from illumap.context import Context
from illumap.contracts.definitions import Evaluator
from illumap.contracts.results import View
from illumap.jobs.job import Handler, Job, Superseded
from illumap.search.evolution.runner import Evolving
from illumap.search.problems import PROBLEMS
from illumap.search.records import studies
from illumap.search.results.findings import Findings
from illumap.search.results.prediction import predict_map
from illumap.search.runners.bridged import Bridged
from illumap.search.runners.computed import Computed
from illumap.search.runners.driven import Driven
from illumap.search.runners.external import External
from illumap.search.runners.runner import Runner
from illumap.search.runners.simulated import Simulated
from illumap.search.runners.sited import Sited
from illumap.store import tables
from illumap.store.database import Row
from illumap.store.records import find

TURNS_AT_ONCE = 8  # most of a turn is spent waiting
CACHED_RUNNERS = 16
RUNNERS: dict[str, Callable[[Context, Row], Runner]] = {
    # By the kind of evaluator,
    "external": External,
    "umbridge": Bridged,
    # and for the built-in one, by the problem's `runner`.
    "computed": Computed,
    "simulated": Simulated,
    "sited": Sited,
    "driven": Driven,
    "evolving": Evolving,
}

_runners: OrderedDict[str, Runner] = OrderedDict()


def handlers(context: Context) -> list[Handler]:
    return [
        Handler(tables.studies.name, tables.studies, partial(advance, context), concurrency=TURNS_AT_ONCE),
        Handler(tables.maps.name, tables.maps, partial(make_map, context)),
    ]


def advance(context: Context, job: Job) -> None:
    study = job.set(state="running")
    runner = _runners.pop(job.id, None)
    if runner is None or runner.definition.evaluator != Evaluator(**study.definition["evaluator"]):  # its pace changed
        runner = _runner_of(context, study)
    with suppress(Superseded):
        runner.turn(job, study)
        _runners[job.id] = runner
        if len(_runners) > CACHED_RUNNERS:
            _runners.popitem(last=False)
    with job.store.begin() as connection:
        studies.settle(context, connection, job.update(connection, busy=False))


def make_map(context: Context, job: Job) -> None:
    row = job.set(state="running")
    findings = Findings(
        context, find(job.store, tables.studies, row.study_id), View(**row.request), samples=row.samples
    )
    job.set(state="done", result=predict_map(findings).model_dump())


def _runner_of(context: Context, study: Row) -> Runner:
    kind = study.definition["evaluator"]["kind"]
    return RUNNERS[PROBLEMS[study.definition["problem"]].runner if kind == "built-in" else kind](context, study)
