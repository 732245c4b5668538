"""The job that fits one model."""

from illumap.context import Context
from illumap.contracts.models import Fit, ModelOptions
from illumap.jobs.job import Handler, Job
from illumap.store.tables import models
from illumap.surrogate.fitting import fit
from illumap.surrogate.training import training_of


def handlers(context: Context) -> list[Handler]:
    return [Handler(models.name, models, fit_model)]


def fit_model(job: Job) -> None:
    model = job.set(state="running")
    training = training_of(job.store, model)
    hyperparameters = fit(training.inputs(training.x), training.y, ModelOptions(**model.request["options"]))
    rows, columns = training.x.shape
    result = Fit(hyperparameters=hyperparameters, rows=rows, columns=columns, sample_ids=training.sample_ids)
    job.set(state="done", result=result.model_dump())
