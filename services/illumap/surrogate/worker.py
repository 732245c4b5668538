"""The jobs that fit a model and that judge it."""

from functools import partial

import psutil

from illumap.arrays import pack
from illumap.context import Context
from illumap.contracts.models import Fit
from illumap.errors import Refusal
from illumap.jobs.job import Handler, Job
from illumap.store.records import find
from illumap.store.tables import judgements, models
from illumap.surrogate import precedence
from illumap.surrogate.building import Recipe, build
from illumap.surrogate.judging import judge
from illumap.surrogate.sizing import check_size
from illumap.surrogate.training import training_of


def handlers(context: Context) -> list[Handler]:
    return [
        Handler(models.name, models, partial(fit_model, context)),
        Handler(judgements.name, judgements, judge_model),
    ]


@precedence.ahead()
def fit_model(context: Context, job: Job) -> None:
    model = job.set(state="running")
    (layout, rows, sample_ids), recipe = training_of(job.store, model), Recipe.of(model.request)
    check_size(layout, len(rows.x), recipe.options, free=psutil.virtual_memory().available)
    result = build(layout, rows, recipe).model_dump() | {"sample_ids": sample_ids}
    try:
        with job.store.begin() as connection:
            job.update(connection, state="done", result=result)
            if not recipe.bare:
                context.queues.submit(connection, judgements.name, judgements, job.id, model_id=job.id)
    except Refusal:  # the queue is full, so the model is judged when that is asked for
        job.set(state="done", result=result)


@precedence.behind()
def judge_model(job: Job) -> None:
    job.set(state="running")
    model = find(job.store, models, job.id)
    rows, recipe = training_of(job.store, model).rows, Recipe.of(model.request)

    def meanwhile() -> None:
        precedence.give_way()
        find(job.store, judgements, job.id)  # stops the work if the model has been deleted

    verdict, held_out = judge(Fit(**model.result), rows, recipe, meanwhile=meanwhile)
    job.set(state="done", result=verdict.model_dump(), held_out=pack(held_out))
