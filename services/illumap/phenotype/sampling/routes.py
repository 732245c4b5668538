"""/v1/phenotypes and /v1/phenotype-sets. Routes import what needs SciPy when they run, as it is slow."""

import hashlib

from apiflask import APIBlueprint
from flask import Response, request
from pydantic import TypeAdapter

from illumap.contracts.base import Paging, Wait
from illumap.contracts.networks import is_json, network_in
from illumap.contracts.phenotypes import (
    MAX_COMPARING_WORK,
    MAX_JOB_WORK,
    MAX_RANK,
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
    Sampling,
    SamplingForm,
)
from illumap.errors import Refusal
from illumap.phenotype.sampling import records
from illumap.phenotype.sampling.batches import compared, inputs_of, sample_now
from illumap.phenotype.sampling.serving import NPY, array_reply, json_reply, turn
from illumap.store.database import insert
from illumap.store.records import digest, find, page
from illumap.store.tables import phenotype_data, phenotype_sets
from illumap.web.app import context
from illumap.web.bodies import form_fields, has_file, json_fields, takes, validated
from illumap.web.openapi import file_of
from illumap.web.parsing import check_counts
from illumap.web.replies import awaited, claim, deleted, done, next_path

NETWORK_FILES = "An .onnx or .json file; repeat the field for each network"

blueprint = APIBlueprint("sampling", __name__)
_networks: TypeAdapter[Networks] = TypeAdapter(Networks)


@blueprint.post("/phenotypes")
@blueprint.input(Format, "query", arg_name="query")
@blueprint.output(Phenotypes)
@blueprint.doc(responses=file_of(NPY), extensions=takes(Sampling, SamplingForm, NETWORK_FILES))
@turn()
def sample(query: Format) -> Response:
    """Run networks on probes"""
    body = _sampling()
    phenotypes = sample_now(body.networks, inputs_of(body))
    if all(each.kind == "population" and each.is_single for each in body.networks):
        phenotypes = phenotypes.astype("float32")  # loses nothing, and sending the reply takes most of the time
    return array_reply(query, phenotypes=phenotypes)


@blueprint.post("/phenotypes/distances")
@blueprint.input(Format, "query", arg_name="query")
@blueprint.output(Distances)
@blueprint.doc(responses=file_of(NPY), extensions=takes(DistanceRequest))
@turn()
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
    return array_reply(query, distances=comparing.distances(a, b, body.metric))


@blueprint.post("/phenotypes/components")
@blueprint.output(Components)
@blueprint.doc(extensions=takes(ComponentRequest))
@turn()
def components() -> Response:
    """The principal components of networks' phenotypes"""
    from illumap.phenotype.sampling import comparing

    body = validated(ComponentRequest, json_fields())
    (phenotypes,) = compared(body)
    if min(phenotypes.shape) > MAX_RANK:
        raise Refusal(f"give at most {MAX_RANK:,} networks, or phenotypes of at most so many values")
    found = comparing.components(phenotypes, count=body.count, variance=body.variance)
    return json_reply(found._asdict(), "give a count")


@blueprint.post("/phenotype-sets")
@blueprint.output(PhenotypeSet, 202)
@blueprint.doc(extensions=takes(Sampling, SamplingForm, NETWORK_FILES))
@turn()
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
@turn()
def read_phenotypes(id: str, query: Format) -> Response:
    """A set's phenotypes"""
    return array_reply(query, phenotypes=records.phenotypes_of(context().store, done(phenotype_sets, id)))


@blueprint.delete("/phenotype-sets/<id>")
@blueprint.output({}, 204)
def delete_set(id: str) -> str:
    """Delete a phenotype set, and stop its job"""
    return deleted(phenotype_sets, id)


def _sampling() -> Sampling:
    if not has_file():
        return validated(Sampling, json_fields())
    form = validated(SamplingForm, form_fields())
    if not (files := [(file.filename or "", file.read()) for file in request.files.getlist("file")]):
        raise Refusal("attach an .onnx or .json file in this field", field="file")
    check_counts(b"".join(data for name, data in files if is_json(name)))
    try:
        networks = [network_in(name, data, form.output) for name, data in files]
    except ValueError as error:
        raise Refusal(str(error), field="file") from None
    return validated(Sampling, {"networks": networks, "probes": form.probes})
