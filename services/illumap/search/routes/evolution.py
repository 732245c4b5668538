"""An evolution's networks. Only the fittest is meant to be scored: to choose by the test rows would spoil them."""

from typing import NamedTuple

from apiflask import APIBlueprint
from flask import Response

from illumap import dcgp
from illumap.contracts.evolution import Choice, Encoding, Grid, SampleScore
from illumap.contracts.networks import Dcgpann
from illumap.contracts.results import View
from illumap.errors import Refusal
from illumap.search.evolution import networks
from illumap.search.records import studies, trials
from illumap.search.routes.reading import findings_of, study_of
from illumap.web.app import context
from illumap.web.openapi import file_of
from illumap.web.replies import attachment

blueprint = APIBlueprint("evolution", __name__, tag="Evolution")


class Chosen(NamedTuple):
    sample: int
    dataset: str
    encoding: Encoding
    grid: Grid
    network: dcgp.Networks


@blueprint.get("/studies/<id>/score")
@blueprint.input(Choice, "query", arg_name="choice")
@blueprint.output(SampleScore)
def score(id: str, choice: Choice) -> SampleScore:
    """An evolved network's score on rows that neither training nor selection saw"""
    chosen = _chosen(id, choice)
    scored = context().phenotype.score_network(chosen.dataset, chosen.grid, chosen.network)
    return SampleScore(sample=chosen.sample, **dict(scored))


@blueprint.get("/studies/<id>/network")
@blueprint.input(Choice, "query", arg_name="choice")
@blueprint.output(Dcgpann)
def network(id: str, choice: Choice) -> Dcgpann:
    """An evolved network as JSON, which takes encoded inputs"""
    chosen = _chosen(id, choice)
    return dcgp.describe(chosen.grid, chosen.network, softmax=bool(chosen.encoding.classes))


@blueprint.get("/studies/<id>/network.onnx")
@blueprint.input(Choice, "query", arg_name="choice")
@blueprint.doc(responses=file_of("application/octet-stream"))
def network_file(id: str, choice: Choice) -> Response:
    """An evolved network as ONNX, which takes the table's own columns"""
    chosen = _chosen(id, choice)
    model = context().phenotype.export_network(chosen.dataset, chosen.grid, chosen.network)
    return attachment([model], "application/octet-stream", "network.onnx")


def _chosen(id: str, choice: Choice) -> Chosen:
    store = context().store
    if (evolution := studies.definition_of(study_of(id)).evolution) is None:
        raise Refusal("only a study of the problem evolve has networks", status=409)
    if (sample := choice.sample) is None:
        if not (elites := findings_of(id, View()).archive().elites):
            raise Refusal("the study has no trained network yet that meets its constraints", status=409)
        sample = min(elites, key=lambda elite: (elite.values["fitness"], elite.id)).id
    with store.connect() as connection:
        trials.evaluated(connection, id, [sample], field="sample")
    grid = evolution.grid(encoding := networks.encoding_of(store, evolution))
    network = dcgp.unpack(grid, networks.load(store, id, [sample])[0].network)
    return Chosen(sample, evolution.dataset, encoding, grid, network)
