"""/v1/probes, /v1/phenotypes and /v1/phenotype-sets. Routes import what needs SciPy when they run, as it is slow."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore
from typing import Any

import numpy as np
import sqlalchemy as sa
from apiflask import APIBlueprint
from flask import Response, request
from pydantic import TypeAdapter
from pydantic_core import to_json

from illumap.arrays import Floats
from illumap.contracts.base import MAX_WAIT_SECONDS, Paging, Wait
from illumap.contracts.networks import is_json, network_in
from illumap.contracts.phenotypes import (
    MAX_COMPARING_WORK,
    MAX_JOB_WORK,
    MAX_JSON_VALUES,
    MAX_NETWORKS,
    MAX_RANK,
    MAX_SAMPLERS,
    MAX_SAMPLING_BYTES,
    MAX_VALUES,
    ComponentRequest,
    Components,
    DistanceRequest,
    Distances,
    Format,
    Networks,
    Phenotypes,
    PhenotypeSet,
    PhenotypeSets,
    ProbeForm,
    ProbeRequest,
    ProbeRows,
    ProbeSet,
    ProbeSets,
    Sampling,
    SamplingForm,
)
from illumap.errors import Refusal, Unavailable
from illumap.phenotype.sampling import probes, records
from illumap.phenotype.sampling.batches import compared, inputs_of, sample_now
from illumap.predictor.files import TABLES, File
from illumap.store.database import insert
from illumap.store.records import digest, find, page
from illumap.store.tables import phenotype_data, phenotype_sets, probe_sets
from illumap.web.app import context
from illumap.web.bodies import form_fields, has_file, json_fields, takes, validated
from illumap.web.openapi import file_of
from illumap.web.parsing import check_counts
from illumap.web.replies import awaited, claim, done, next_path, wait_until

NETWORK_FILES = "An .onnx or .json file; repeat the field for each network"

NPY = "application/octet-stream"

blueprint = APIBlueprint("sampling", __name__)
_samplers = BoundedSemaphore(MAX_SAMPLERS)
_networks: TypeAdapter[Networks] = TypeAdapter(Networks)


@contextmanager
def _turn() -> Iterator[None]:
    """Bounds the memory, and the child processes, that a crowd of requests takes."""
    request.max_content_length, request.max_form_parts = MAX_SAMPLING_BYTES, MAX_NETWORKS
    if not wait_until(lambda: _samplers.acquire(blocking=False), bool, MAX_WAIT_SECONDS):
        raise Unavailable("other networks are being sampled; try again")
    try:
        yield
    finally:
        _samplers.release()


@blueprint.post("/probes")
@blueprint.output(ProbeSet, 201)
@blueprint.doc(extensions=takes(ProbeRequest, ProbeForm, TABLES))
@_turn()
def create_probes() -> ProbeSet:
    """Store the inputs on which networks are compared

    The same probes have the same id.
    """
    if has_file():
        form, file = validated(ProbeForm, form_fields()), _files(TABLES)[0]
        rows, names = probes.of_file(file._replace(sheet=form.sheet), form)
        return probes.save(rows, names=names, keep=form.keep, seed=form.seed)
    body = validated(ProbeRequest, json_fields())
    rows, names = probes.of_request(body)
    return probes.save(probes.thin(rows, body.keep, seed=body.seed, networks=body.networks), names=names)


@blueprint.get("/probes")
@blueprint.input(Paging, "query", arg_name="query")
@blueprint.output(ProbeSets)
def list_probes(query: Paging) -> ProbeSets:
    """List the probe sets"""
    rows, more = page(context().store, probe_sets, query)
    return ProbeSets(probes=list(map(records.summary_of, rows)), next=next_path(query, more=more))


@blueprint.get("/probes/<id>")
@blueprint.output(ProbeSet)
def read_probes(id: str) -> ProbeSet:
    """Describe a probe set"""
    return records.summary_of(find(context().store, probe_sets, id))


@blueprint.get("/probes/<id>/rows")
@blueprint.input(Format, "query", arg_name="query")
@blueprint.output(ProbeRows)
@blueprint.doc(responses=file_of(NPY))
def read_rows(id: str, query: Format) -> Response:
    """The probes themselves"""
    return _reply(query, rows=records.rows_of(context().store, id))


@blueprint.delete("/probes/<id>")
@blueprint.output({}, 204)
def delete_probes(id: str) -> str:
    """Delete a probe set that no phenotype set uses"""
    find(context().store, probe_sets, id)
    try:
        with context().store.begin() as connection:
            connection.execute(probe_sets.delete().where(probe_sets.c.id == id))
    except sa.exc.IntegrityError:
        raise Refusal("phenotype sets were sampled on these probes; delete them first", status=409) from None
    return ""


@blueprint.post("/phenotypes")
@blueprint.input(Format, "query", arg_name="query")
@blueprint.output(Phenotypes)
@blueprint.doc(responses=file_of(NPY), extensions=takes(Sampling, SamplingForm, NETWORK_FILES))
@_turn()
def sample(query: Format) -> Response:
    """Run networks on probes"""
    body = _sampling()
    return _reply(query, phenotypes=sample_now(body.networks, inputs_of(body)))


@blueprint.post("/phenotypes/distances")
@blueprint.input(Format, "query", arg_name="query")
@blueprint.output(Distances)
@blueprint.doc(responses=file_of(NPY), extensions=takes(DistanceRequest))
@_turn()
def distances(query: Format) -> Response:
    """The distances between networks' phenotypes"""
    from illumap.phenotype.sampling import comparing

    body = validated(DistanceRequest, json_fields())
    a, *others = compared(body, body.to)
    b = others[0] if others else a
    if a.shape[1] != b.shape[1]:
        raise Refusal(f"these phenotypes have {b.shape[1]} values, but the others have {a.shape[1]}", field="to")
    if len(a) * len(b) > MAX_VALUES or len(a) * b.size > MAX_COMPARING_WORK:
        raise Refusal(
            f"{len(a):,} x {len(b):,} distances are over {MAX_VALUES:,}, "
            f"or over {MAX_COMPARING_WORK:,} pairs x values; "
            "ask for those from some networks at a time `to` the rest"
        )
    return _reply(query, distances=comparing.distances(a, b, body.metric))


@blueprint.post("/phenotypes/components")
@blueprint.output(Components)
@blueprint.doc(extensions=takes(ComponentRequest))
@_turn()
def components() -> Response:
    """The principal components of networks' phenotypes"""
    from illumap.phenotype.sampling import comparing

    body = validated(ComponentRequest, json_fields())
    (phenotypes,) = compared(body)
    if min(phenotypes.shape) > MAX_RANK:
        raise Refusal(f"give at most {MAX_RANK:,} networks, or phenotypes of at most so many values")
    return _json(comparing.components(phenotypes, count=body.count, variance=body.variance)._asdict(), "give a count")


@blueprint.post("/phenotype-sets")
@blueprint.output(PhenotypeSet, 202)
@blueprint.doc(extensions=takes(Sampling, SamplingForm, NETWORK_FILES))
@_turn()
def create_set() -> PhenotypeSet:
    """Run networks on probes as a job, and store their phenotypes

    The same networks on the same probes have the same id, and are run once.
    """
    from illumap.phenotype.networks.running import Plan

    body = _sampling()
    if Plan.of(body.networks, inputs := inputs_of(body)).work > MAX_JOB_WORK:
        raise Refusal(f"this batch has over {MAX_JOB_WORK:,} weights x probes; split it")
    data = _networks.dump_json(body.networks)
    with context().store.begin() as connection:
        probes = body.probes or records.save_probes(connection, inputs)
        claim(connection, id := digest(probes, hashlib.sha256(data).hexdigest()), id)
        context().queues.submit(connection, phenotype_sets.name, phenotype_sets, id, probes=probes)
        connection.execute(insert(connection, phenotype_data).values(id=id, data=data).on_conflict_do_nothing())
    return PhenotypeSet(**find(context().store, phenotype_sets, id)._mapping)


@blueprint.get("/phenotype-sets")
@blueprint.input(Paging, "query", arg_name="query")
@blueprint.output(PhenotypeSets)
def list_sets(query: Paging) -> PhenotypeSets:
    """List the phenotype sets"""
    rows, more = page(context().store, phenotype_sets, query)
    return PhenotypeSets(
        phenotype_sets=[PhenotypeSet(**row._mapping) for row in rows], next=next_path(query, more=more)
    )


@blueprint.get("/phenotype-sets/<id>")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.output(PhenotypeSet)
def read_set(id: str, query: Wait) -> PhenotypeSet:
    """Describe a phenotype set, or wait for it"""
    return PhenotypeSet(**awaited(phenotype_sets, id, query.wait)._mapping)


@blueprint.get("/phenotype-sets/<id>/phenotypes")
@blueprint.input(Format, "query", arg_name="query")
@blueprint.output(Phenotypes)
@blueprint.doc(responses=file_of(NPY))
@_turn()
def read_phenotypes(id: str, query: Format) -> Response:
    """A set's phenotypes"""
    return _reply(query, phenotypes=records.phenotypes_of(context().store, done(phenotype_sets, id)))


@blueprint.delete("/phenotype-sets/<id>")
@blueprint.output({}, 204)
def delete_set(id: str) -> str:
    """Delete a phenotype set, and stop its job"""
    find(context().store, phenotype_sets, id)
    with context().store.begin() as connection:
        connection.execute(phenotype_sets.delete().where(phenotype_sets.c.id == id))
    return ""


def _files(what: str) -> list[File]:
    if not (files := request.files.getlist("file")):
        raise Refusal(f"attach {what} in this field", field="file")
    return [File(file.filename or "", file.read()) for file in files]


def _sampling() -> Sampling:
    if not has_file():
        return validated(Sampling, json_fields())
    form, files = validated(SamplingForm, form_fields()), _files("an .onnx or .json file")
    check_counts(b"".join(file.data for file in files if is_json(file.name)))
    try:
        networks = [network_in(file.name, file.data, form.output) for file in files]
    except ValueError as error:
        raise Refusal(str(error), field="file") from None
    return validated(Sampling, {"networks": networks, "probes": form.probes})


def _reply(query: Format, **arrays: Floats) -> Response:
    """One array, under its name or as a file."""
    if query.format == "json":
        return _json(arrays, "ask with ?format=npy")
    (array,) = arrays.values()
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return Response(file.getvalue(), mimetype=NPY)


def _json(arrays: dict[str, Any], remedy: str) -> Response:
    if (values := sum(array.size for array in arrays.values())) > MAX_JSON_VALUES:
        raise Refusal(f"the reply has {values:,} values, and JSON may hold {MAX_JSON_VALUES:,}; {remedy}")
    return Response(to_json({name: array.tolist() for name, array in arrays.items()}), mimetype="application/json")
