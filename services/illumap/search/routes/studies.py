"""Creating, steering and moving studies."""

import logging
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from apiflask import APIBlueprint, EmptySchema
from flask import Response, request

from illumap.contracts.base import MAX_IMPORT_BYTES, Paging, Wait
from illumap.contracts.definitions import StudyRequest
from illumap.contracts.studies import Change, Creation, Studies, Study
from illumap.errors import Refusal, Unavailable
from illumap.jobs.job import ACTIVE
from illumap.search.defining import define
from illumap.search.evolution.networks import suited
from illumap.search.records import studies, transfer, trials
from illumap.search.routes.reading import current, study_of
from illumap.search.runners import solvers
from illumap.search.sites.estimating import estimate, live_workers
from illumap.store import tables
from illumap.store.records import page
from illumap.web.app import context
from illumap.web.openapi import file_of, takes_file
from illumap.web.replies import attachment, awaited, claim, next_path

blueprint = APIBlueprint("studies", __name__, tag="Studies")
log = logging.getLogger(__name__)


@blueprint.post("/studies")
@blueprint.input(StudyRequest, arg_name="body")
@blueprint.input(Creation, "query", arg_name="query")
@blueprint.output(Study, 202)
def create(body: StudyRequest, query: Creation) -> Study:
    """Start a study"""
    definition = define(suited(context().store, body), context().cfd.footprint, live_workers(context()))
    solvers.check(context().settings, definition)
    if definition.designs and definition.evaluator.kind == "built-in":
        with suppress(Unavailable):  # the study waits for cfd
            estimate(context().cfd, definition)  # refuses a site that can't be simulated
    with context().store.begin() as connection:
        if (id := claim(connection, fresh := studies.new_id(), body)) == fresh:
            studies.settle(context(), connection, studies.create(connection, id, definition, paused=query.paused))
    return current(id)


@blueprint.get("/studies")
@blueprint.input(Paging, "query", arg_name="paging")
@blueprint.output(Studies)
def index(paging: Paging) -> Studies:
    """List the studies"""
    rows, more = page(context().store, tables.studies, paging)
    return Studies(studies=[studies.reply(row) for row in rows], next=next_path(paging, more=more))


@blueprint.get("/studies/<id>")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.output(Study)
def read(id: str, query: Wait) -> Study:
    """Read a study, or wait for its end"""
    return studies.reply(awaited(tables.studies, id, query.wait))


@blueprint.patch("/studies/<id>")
@blueprint.input(Change, arg_name="body")
@blueprint.output(Study)
def change(id: str, body: Change) -> Study:
    """Extend the budget, ask for more like some samples, or change what has no say in a design's values"""
    with studies.changing(context(), id) as (connection, study):
        studies.revise(connection, study, **_changed(study.definition, body))
        if body.focus is not None:
            trials.focus_on(connection, id, body.focus)
    return current(id)


@blueprint.post("/studies/<id>/pause")
@blueprint.output(Study)
def pause(id: str) -> Study:
    """Hand out no more trials until it is resumed"""
    return _halt(id, paused=True)


@blueprint.post("/studies/<id>/cancel")
@blueprint.output(Study)
def cancel(id: str) -> Study:
    """End a study and keep its samples"""
    return _halt(id, state="cancelled")


@blueprint.post("/studies/<id>/resume")
@blueprint.output(Study)
def resume(id: str) -> Study:
    """Carry on with a paused, cancelled or failed study"""
    with studies.changing(context(), id) as (connection, study):
        studies.update(connection, id, paused=False)
        if study.state in ("failed", "cancelled"):
            studies.reopen(connection, study)
    return current(id)


@blueprint.delete("/studies/<id>")
@blueprint.output(EmptySchema, 204)
def delete(id: str) -> str:
    """Delete a study with its samples, models and maps"""
    if current(id).state in ACTIVE:
        _halt(id, state="cancelled")
    studies.delete(context().store, id)
    return ""


@blueprint.get("/studies/<id>/export")
@blueprint.doc(responses=file_of("application/gzip"))
def export(id: str) -> Response:
    """The whole study as one file"""
    study = study_of(id)
    return attachment(transfer.export(context().store, study), "application/gzip", f"study-{id}.jsonl.gz")


@blueprint.post("/studies/import")
@blueprint.output(Study, 201)
@blueprint.doc(extensions=takes_file("application/gzip"))
def import_() -> Study:
    """Import an exported study

    One that was unfinished arrives paused.
    """
    request.max_content_length = MAX_IMPORT_BYTES
    file, fresh = transfer.Import(request.stream), studies.new_id()
    with context().store.begin() as connection:
        if (id := claim(connection, fresh, file.header)) == fresh:
            file.begin(connection, id)
    if id == fresh:
        file.finish(context().store, id)
    elif (earlier := study_of(id)).final:  # a retry, after its server was killed
        raise Refusal(f"study {id}: {earlier.reason}", status=409)
    return current(id)


def _changed(definition: dict[str, Any], change: Change) -> dict[str, Any]:
    """Fields of the definition."""
    axes = [definition["objective"], *definition["features"]]
    if unknown := change.labels.keys() - {axis["name"] for axis in axes}:
        raise Refusal(f"{min(unknown)!r} is neither the objective nor a feature", field="labels")
    objective, *features = (axis | {"label": change.labels.get(axis["name"], axis["label"])} for axis in axes)
    return change.model_dump(include={"name", "budget"}, exclude_none=True) | {
        "objective": objective | change.model_dump(include={"threshold"}, exclude_unset=True),
        "features": features,
        "evaluator": definition["evaluator"] | change.evaluator.model_dump(exclude_none=True),
    }


def _halt(id: str, **columns: object) -> Study:
    """Frees the cores too. A resumed study posts its simulations again."""
    c = tables.trials.c
    with studies.changing(context(), id) as (connection, study):
        if study.state in ACTIVE:
            studies.update(connection, id, **columns)
        out = sa.select(c.simulation).where(c.study_id == id, c.state == "open", c.simulation.is_not(None))
        simulations = list(connection.scalars(out.order_by(c.id.desc())))
        if (baseline := studies.definition_of(study).reference.baseline) and not baseline.values:
            simulations += filter(None, [baseline.simulation])
    try:
        for simulation in simulations:
            context().cfd.cancel_simulation(simulation)
    except (Refusal, Unavailable) as error:
        log.warning("The simulations of study %s run on: %s", id, error)
    return current(id)
