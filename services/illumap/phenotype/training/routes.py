"""/v1/datasets and /v1/trainings. Numba and ONNX are slow to import, so they wait for a call that needs them."""

import threading
from typing import TYPE_CHECKING

import sqlalchemy as sa
from apiflask import APIBlueprint, EmptySchema
from flask import Response

from illumap import dcgp
from illumap.contracts.base import Paging, Wait
from illumap.contracts.evolution import (
    Dataset,
    DatasetForm,
    Datasets,
    Population,
    Score,
    Trained,
    Training,
    TrainingRequest,
)
from illumap.errors import Refusal
from illumap.phenotype.extras import require
from illumap.phenotype.training.jobs import parts_of
from illumap.phenotype.training.reading import read_dataset
from illumap.store import datasets as stored
from illumap.store.database import Row
from illumap.store.records import digest, find, page
from illumap.store.tables import datasets, studies, trainings
from illumap.web.app import context
from illumap.web.bodies import takes
from illumap.web.openapi import file_of
from illumap.web.replies import attachment, awaited, claim, deleted, next_path, submit
from illumap.web.tables import form_as

if TYPE_CHECKING:
    from illumap.phenotype.training.parts import Parts

TABLE = "a CSV or .xlsx file"
QUICK = 1e10  # connections x rows x epochs: a second if no network stops early, and usually a tenth of that
SHUFFLING = 10  # the connections that take as long as moving one cell
VERSION = 1  # part of a training's id; raise it when the same request would give another result

blueprint = APIBlueprint("training", __name__)
_training = threading.Lock()


@blueprint.post("/datasets")
@blueprint.output(Dataset, 201)
@blueprint.doc(extensions=takes(None, DatasetForm, TABLE))
def create_dataset() -> Dataset:
    """Encode and split a table, to evolve networks for it

    The same table with the same options has the same id.
    """
    require("neural", "onnx")  # now, and not after an evolution that can't be exported
    form, file = form_as(DatasetForm, TABLE)
    contents, rows = read_dataset(file, form)
    id = stored.id_of(contents, data := rows.astype("<f4").tobytes())
    with context().store.begin() as connection:
        stored.save(connection, claim(connection, id, id), contents, data)
    return Dataset(id=id, **dict(contents))


@blueprint.get("/datasets")
@blueprint.input(Paging, "query", arg_name="paging")
@blueprint.output(Datasets)
def list_datasets(paging: Paging) -> Datasets:
    """List the data sets"""
    rows, more = page(context().store, datasets, paging)
    return Datasets(datasets=list(map(stored.reply, rows)), next=next_path(paging, more=more))


@blueprint.get("/datasets/<id>")
@blueprint.output(Dataset)
def show_dataset(id: str) -> Dataset:
    """Read how a data set is encoded and split"""
    return stored.reply(find(context().store, datasets, id))


@blueprint.delete("/datasets/<id>")
@blueprint.output(EmptySchema, 204)
def delete_dataset(id: str) -> str:
    """Delete a data set that no study uses"""
    find(context().store, datasets, id)  # PostgreSQL would refuse some other texts
    users = sa.select(studies.c.id).where(studies.c.definition["evolution"]["dataset"].as_string() == id)
    with context().store.connect() as connection:
        if study := connection.scalar(users):
            raise Refusal(f"the study {study} evolves networks for it; delete that first", status=409)
    return deleted(datasets, id)


@blueprint.post("/datasets/<id>/score")
@blueprint.input(Population, arg_name="body")
@blueprint.output(Score)
def score(id: str, body: Population) -> Score:
    """Score one network on the test rows"""
    return _parts(id).score(body)


@blueprint.post("/datasets/<id>/network.onnx")
@blueprint.input(Population, arg_name="body")
@blueprint.doc(responses=file_of("application/octet-stream"))
def export(id: str, body: Population) -> Response:
    """One network as ONNX, which takes the table's own columns"""
    require("neural", "onnx")
    from illumap.phenotype.training.export import as_onnx

    parts = _parts(id)
    network = dcgp.describe(body.grid, parts.networks(body, most=1), softmax=False)
    return attachment([as_onnx(parts.encoding, network)], "application/octet-stream", "network.onnx")


@blueprint.post("/trainings")
@blueprint.input(TrainingRequest, arg_name="body")
@blueprint.output(Training, 202)
def train(body: TrainingRequest) -> Training:
    """Train a population on a data set

    A short training comes back done, and is not kept.
    """
    parts, id = _parts(body.dataset), digest(VERSION, body)
    networks = parts.networks(body)
    # Each epoch also shuffles the rows, which for a wide table and a few small networks is most of the work.
    links = len(networks) * body.grid.nodes * body.grid.arity + SHUFFLING * body.grid.inputs
    work = links * len(parts.training.y) * body.epochs
    # The way through the queue would take longer than the training. But a crowd must not hold up the web process.
    if work <= QUICK and _training.acquire(blocking=False):
        try:
            return Training(id=id, state="done", result=parts.train(body, networks))
        finally:
            _training.release()
    if body.study:
        find(context().store, studies, body.study)
    columns = {"request": body.model_dump_json().encode(), "study_id": body.study}
    return _reply(submit(trainings.name, trainings, id, id, **columns))


@blueprint.get("/trainings/<id>")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.output(Training)
def read_training(id: str, query: Wait) -> Training:
    """Read a training, or wait for it"""
    return _reply(awaited(trainings, id, query.wait))


@blueprint.delete("/trainings/<id>")
@blueprint.output(EmptySchema, 204)
def delete_training(id: str) -> str:
    """Stop a training, or delete its result"""
    return deleted(trainings, id)


def _parts(id: str) -> "Parts":
    return parts_of(context().store, find(context().store, datasets, id).id)


def _reply(row: Row) -> Training:
    result = None
    if row.state == "done":
        result = Trained.model_validate_json(find(context().store, trainings, row.id, whole=True).result)
    return Training(id=row.id, state=row.state, reason=row.reason, result=result)
