"""/v1/probes."""

import sqlalchemy as sa
from apiflask import APIBlueprint
from flask import Response

from illumap.contracts.base import Paging
from illumap.contracts.phenotypes import (
    MAX_SAMPLING_BYTES,
    Format,
    ProbeForm,
    ProbeRequest,
    ProbeRows,
    ProbeSet,
    ProbeSets,
)
from illumap.errors import Refusal
from illumap.phenotype.networks.probes import Probes
from illumap.phenotype.sampling import probes, records
from illumap.phenotype.sampling.serving import NPY, array_reply, turn
from illumap.predictor.files import TABLES
from illumap.store.records import find, page
from illumap.store.tables import probe_sets
from illumap.web.app import context
from illumap.web.bodies import has_file, json_fields, takes, validated
from illumap.web.openapi import file_of
from illumap.web.replies import claim, next_path
from illumap.web.tables import form_as

blueprint = APIBlueprint("probes", __name__)


@blueprint.post("/probes")
@blueprint.output(ProbeSet, 201)
@blueprint.doc(extensions=takes(ProbeRequest, ProbeForm, TABLES))
@turn()
def create_probes() -> ProbeSet:
    """Store the inputs on which networks are compared

    The same probes have the same id.
    """
    if has_file():
        form, file = form_as(ProbeForm, max_bytes=MAX_SAMPLING_BYTES)
        return _saved(probes.thin(probes.of_file(file, form), form))
    body = validated(ProbeRequest, json_fields())
    return _saved(probes.thin(probes.of_request(body), body, body.networks))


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
    return array_reply(query, rows=records.probes_of(context().store, id).rows)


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


def _saved(made: Probes) -> ProbeSet:
    with context().store.begin() as connection:
        claim(connection, id := records.save_probes(connection, made), id)
    return records.summary_of(find(context().store, probe_sets, id))
