"""/v1/models. SciPy, Numba and Matplotlib are slow to import, so routes import what needs them when they run."""

import sqlalchemy as sa
from apiflask import APIBlueprint
from flask import Response
from pydantic_core import to_json

from illumap.arrays import unpack
from illumap.contracts.base import Job, Paging, Wait
from illumap.contracts.models import (
    Adding,
    Fit,
    Judgement,
    Model,
    ModelForm,
    ModelRequest,
    Models,
    MoreSamples,
    Prediction,
    Query,
    Sheet,
    Verdict,
)
from illumap.errors import Refusal
from illumap.predictor import reading
from illumap.predictor.files import TABLES
from illumap.store.database import Row
from illumap.store.tables import judgements, models
from illumap.surrogate import submitting
from illumap.surrogate.bodies import json_as
from illumap.surrogate.phenotypes import inputs_of
from illumap.surrogate.training import training_of
from illumap.web.app import context
from illumap.web.bodies import has_file, takes
from illumap.web.openapi import file_of
from illumap.web.replies import attachment, awaited, deleted, done, next_path
from illumap.web.tables import form_as

blueprint = APIBlueprint("surrogate", __name__, tag="Models")


@blueprint.post("/models")
@blueprint.output(Model, 202)
@blueprint.doc(extensions=takes(ModelRequest, ModelForm, TABLES))
def create() -> Model:
    """Fit a model to rows, to a file, to networks, or to a study's samples

    The same data with the same options have the same id, and are fitted once.
    """
    if has_file():
        form, file = form_as(ModelForm)
        return _reply(submitting.of_rows(*reading.from_file(file, form), submitting.recipe_of(form)))
    body = json_as(ModelRequest)
    if body.study is not None:
        return _reply(submitting.of_study(body))
    x, probes = inputs_of(body, body.probes)
    layout, rows = reading.from_arrays(x, body.y, body.y_std, body, log=body.log)
    layout.probes = probes
    return _reply(submitting.of_rows(layout, rows, submitting.recipe_of(body)))


@blueprint.get("/models")
@blueprint.input(Paging, "query", arg_name="query")
@blueprint.output(Models)
def index(query: Paging) -> Models:
    """List the models, oldest first, without those that studies fit for themselves"""
    c = models.c
    listed = sa.select(c.id, c.state, c.reason).where(~c.bare)
    with context().store.connect() as connection:
        rows = connection.execute(listed.order_by(c.created, c.id).offset(query.after).limit(query.limit + 1)).all()
    jobs = [Job.model_validate(row._mapping) for row in rows[: query.limit]]
    return Models(models=jobs, next=next_path(query, more=len(rows) > query.limit))


@blueprint.get("/models/<id>")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.output(Model)
def read(id: str, query: Wait) -> Model:
    """Read a model, or wait for its fit"""
    return _reply(awaited(models, id, query.wait))


@blueprint.delete("/models/<id>")
@blueprint.output({}, 204)
def delete(id: str) -> str:
    """Delete a model, with its rows and its judgement"""
    return deleted(models, id)


@blueprint.post("/models/<id>/predict")
@blueprint.output(Prediction)
@blueprint.doc(extensions=takes(Query, Sheet, TABLES))
def predict(id: str) -> Response:
    """Predict the targets at each row, or for each network"""
    from illumap.surrogate.ready import predictor_of

    done(models, id)
    predictor = predictor_of(context().store, id)
    if has_file():
        x = reading.query_from_file(predictor.fit, form_as(Sheet)[1])
    else:
        x = reading.query_from_arrays(
            predictor.fit, inputs_of(json_as(Query), predictor.fit.probes, like=predictor.fit)[0]
        )
    figures = {name: array.tolist() for name, array in predictor.at(x)._asdict().items()}
    return Response(to_json(figures), mimetype="application/json")


@blueprint.post("/models/<id>/samples")
@blueprint.output(Model, 202)
@blueprint.doc(extensions=takes(MoreSamples, Adding, TABLES))
def add(id: str) -> Model:
    """Make a new model with more rows

    It keeps the hyperparameters while they can be trusted, and is then done at once.
    """
    from illumap.surrogate.building import Recipe, extend, is_outgrown
    from illumap.surrogate.ready import predictor_of
    from illumap.surrogate.surprise import is_surprised

    model = done(models, id)
    fit = Fit(**model.result)
    if has_file():
        adding, file = form_as(Adding)
        layout, more = reading.more_from_file(fit, file, log=fit.log)
    else:
        adding = body = json_as(MoreSamples)
        x = inputs_of(body, fit.probes, like=fit)[0]
        layout, more = reading.more_from_arrays(fit, x, body.y, body.y_std, log=fit.log)
    rows = training_of(context().store, model).rows.followed_by(more)
    recipe = {name: model.request[name] for name in ("options", "bare", "hyperparameters") if name in model.request}
    has_new_choices = layout.categories != fit.categories
    if has_new_choices and adding.refit is False:
        raise Refusal("these rows have a choice that the model has not seen, so it must be fitted again", field="refit")
    refit = adding.refit or has_new_choices
    if adding.refit is None and not refit:
        refit = is_outgrown(fit, rows, Recipe.of(recipe).options) or (
            "hyperparameters" not in recipe and is_surprised(predictor_of(context().store, id), more)
        )
    if refit:
        return _reply(submitting.of_rows(layout, rows, recipe))
    return _reply(submitting.of_rows(layout, rows, recipe | {"extends": id}, fit=extend(fit, rows)))


@blueprint.get("/models/<id>/judgement")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.output(Judgement)
def judgement(id: str, query: Wait) -> Judgement:
    """Read how far a model can be trusted, or wait for that"""
    return Judgement.model_validate(_judgement(id, query.wait)._mapping)


@blueprint.get("/models/<id>/judgement.png")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.doc(responses=file_of("image/png"))
def judgement_picture(id: str, query: Wait) -> Response:
    """Held-out predictions against the true targets, and the inputs' relevance"""
    from illumap.surrogate.judging import Judged
    from illumap.surrogate.picture import picture

    _judgement(id, query.wait)
    model, judged = done(models, id), done(judgements, id, whole=True)
    y = training_of(context().store, model).rows.y
    held_out = unpack(judged.held_out, columns=3).reshape(*y.shape, 3)
    return Response(picture(Fit(**model.result), y, Judged(Verdict(**judged.result), held_out)), mimetype="image/png")


@blueprint.get("/models/<id>/model.npz")
@blueprint.doc(responses=file_of("application/octet-stream"))
def download(id: str) -> Response:
    """The model as arrays, for the client's `load_model` and for `illumap predict`"""
    from illumap.predictor.predictor import saved

    model = done(models, id)
    data = saved(Fit(**model.result), training_of(context().store, model).rows)
    return attachment([data], "application/octet-stream", f"model-{id}.npz")


def _judgement(id: str, seconds: float) -> Row:
    """Starts it for a model that has none."""
    if _judgement_of(done(models, id)) is None:
        with context().store.begin() as connection:
            context().queues.submit(connection, judgements.name, judgements, id, model_id=id)
    return awaited(judgements, id, seconds)


def _judgement_of(model: Row) -> Row | None:
    c = judgements.c
    with context().store.connect() as connection:
        return connection.execute(sa.select(c.id, c.state, c.reason, c.result).where(c.id == model.id)).first()


def _reply(model: Row) -> Model:
    judged = _judgement_of(model) if model.state == "done" else None
    return Model.model_validate({**model._mapping, "judgement": judged and dict(judged._mapping)})
