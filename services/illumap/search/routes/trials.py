"""A study's trials and samples."""

import time
from collections.abc import Iterable
from typing import Any

from apiflask import APIBlueprint
from flask import Response, jsonify, request

from illumap.contracts.base import MAX_WAIT_SECONDS, Paging
from illumap.contracts.models import Sheet
from illumap.contracts.results import Predictions
from illumap.contracts.studies import Added, Ask, Given, Leased, Receipt, Renewal, Samples, Study, Tell, Trials, Wish
from illumap.errors import Refusal, Unavailable
from illumap.predictor.files import File
from illumap.search.problems.evolve import refuse_in_evolution
from illumap.search.records import given, leases, studies, trials
from illumap.search.results.sheets import samples_csv
from illumap.search.routes.reading import current, predictions_of, study_of
from illumap.space import Space
from illumap.store.database import Row
from illumap.web.app import context
from illumap.web.bodies import form_fields, has_file, takes, validated
from illumap.web.lines import Lines
from illumap.web.openapi import file_of
from illumap.web.replies import attachment, idempotency_key, is_repeat, next_path, wait_until

blueprint = APIBlueprint("trials", __name__, tag="Trials and samples")

NOT_READY = "the trials are still being chosen; ask again"
_askers, _tellers = Lines(NOT_READY), Lines("the store is too busy to take the results; tell them again")


@blueprint.post("/studies/<id>/ask")
@blueprint.input(Ask, arg_name="body")
@blueprint.output(Leased)
def ask(id: str, body: Ask) -> Leased:
    """Lease trials to evaluate"""
    lease = idempotency_key() or studies.new_id()
    ends = time.monotonic() + min(body.wait, MAX_WAIT_SECONDS)
    with _askers.turn(id, seconds=min(body.wait + 1, MAX_WAIT_SECONDS), demand=body.count):
        while True:
            with studies.changing(context(), id) as (connection, study):
                seconds = body.lease_seconds or study.definition["evaluator"]["lease_seconds"]
                rows = leases.take(
                    connection, study, body.count, lease=lease, seconds=seconds, demand=_askers.demand(id)
                )
            if rows is not None:
                break
            _await_trials(study, ends - time.monotonic())
    return Leased(trials=trials.as_trials(studies.space_of(study), rows), lease=lease)


@blueprint.post("/studies/<id>/tell")
@blueprint.input(Tell, arg_name="body")
@blueprint.output(Receipt)
def tell(id: str, body: Tell) -> Receipt:
    """Give the results of trials"""
    with _tellers.turn(id, seconds=MAX_WAIT_SECONDS), studies.changing(context(), id) as (connection, study):
        return leases.tell(connection, study, body.results)


@blueprint.post("/studies/<id>/leases/<lease>")
@blueprint.input(Renewal, arg_name="body")
@blueprint.output(Trials)
def renew(id: str, lease: str, body: Renewal) -> Trials:
    """Lengthen or end a lease

    The reply has the trials that it still holds.
    """
    with studies.changing(context(), id) as (connection, study):
        return Trials(
            trials=trials.as_trials(studies.space_of(study), leases.renew(connection, study, lease, body.seconds))
        )


@blueprint.post("/studies/<id>/trials")
@blueprint.input(Wish, arg_name="body")
@blueprint.output(Study, 202)
def wish(id: str, body: Wish) -> Study:
    """Evaluate chosen designs, or cells of a prediction map, for real"""
    refuse_in_evolution(definition := studies.definition_of(study_of(id)), "chosen designs")
    space = Space(definition.parameters)
    settings = body.designs if body.map is None else _in_cells(predictions_of(id, body.map), body.cells)
    new = [trials.New(space.read(design, field=f"designs.{i}")) for i, design in enumerate(settings or [])]
    with studies.changing(context(), id) as (connection, study):
        if not is_repeat(connection, body):
            trials.add(connection, studies.revise(connection, study, budget=study.definition["budget"] + len(new)), new)
    return current(id)


@blueprint.get("/studies/<id>/samples")
@blueprint.input(Paging, "query", arg_name="paging")
@blueprint.output(Samples)
def samples(id: str, paging: Paging) -> Response:
    """The samples, in the order told"""
    study, stop = study_of(id), paging.after + paging.limit
    page = [sample for chunk in trials.sample_chunks(context().store, study, paging.after, stop) for sample in chunk]
    return jsonify({"next": next_path(paging, more=stop < study.samples), "samples": page})


@blueprint.get("/studies/<id>/samples.csv")
@blueprint.doc(responses=file_of("text/csv"))
def samples_sheet(id: str) -> Response:
    """Every sample as CSV"""
    study = study_of(id)
    lines = samples_csv(
        studies.definition_of(study), study.names, trials.sample_chunks(context().store, study), sourced=study.given > 0
    )
    return attachment(lines, "text/csv", "samples.csv")


@blueprint.post("/studies/<id>/samples")
@blueprint.input(Given, arg_name="body")
@blueprint.output(Added)
def give(id: str, body: Given) -> Added:
    """Add earlier samples, which cost no budget"""
    return _give(study_of(id), given.from_request(context().store, body), [], body)


@blueprint.post("/studies/<id>/samples.csv")
@blueprint.output(Added)
@blueprint.doc(extensions=takes(None, Sheet, "A CSV or .xlsx table. A CSV file may also be the whole body."))
def give_sheet(id: str) -> Added:
    """Add earlier samples from a table"""
    study = study_of(id)
    if not has_file():
        file = File("samples.csv", request.get_data())
    elif upload := request.files.get("file"):
        file = File(upload.filename or "", upload.read(), validated(Sheet, form_fields()).sheet)
    else:
        raise Refusal("attach a CSV or .xlsx file in this field", field="file")
    return _give(study, *given.from_file(studies.definition_of(study), file), file)


def _await_trials(study: Row, seconds: float) -> None:
    def moved_on(latest: Row) -> bool:
        return latest.trials != study.trials or not studies.is_running(latest) or not studies.unissued(latest)

    if not moved_on(wait_until(lambda: study_of(study.id), moved_on, seconds)):
        raise Unavailable(NOT_READY)


def _in_cells(predictions: Predictions, cells: list[int] | None) -> list[Any]:
    designs = {prediction.cell: prediction.parameters for prediction in predictions.predictions}
    if empty := [cell for cell in cells or () if cell not in designs]:
        raise Refusal(f"the map has no design in cell {empty[0]}", field="cells")
    return [designs[cell] for cell in (designs if cells is None else dict.fromkeys(cells))]


def _give(study: Row, earlier: Iterable[given.Earlier], notes: list[str], body: object) -> Added:
    new, more = given.as_trials(context().store, study, earlier)
    with studies.changing(context(), study.id) as (connection, study):
        if not is_repeat(connection, body):
            studies.check_capacity(studies.update(connection, study.id, given=study.given + len(new)))
            trials.add(connection, study, new, given=True)
    return Added(**dict(current(study.id)), notes=notes + more)
