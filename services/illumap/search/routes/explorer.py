"""A study's results for other tools: Design Explorer and pyribs."""

import numpy as np
from apiflask import APIBlueprint
from flask import Response

from illumap.contracts.results import View
from illumap.contracts.studies import Sample
from illumap.contracts.tools import MAX_EXPLORED, Centres, Explored
from illumap.errors import Refusal
from illumap.search.records import studies, trials
from illumap.search.routes.reading import findings_of, study_of
from illumap.web.app import context
from illumap.web.openapi import file_of
from illumap.web.replies import attachment

blueprint = APIBlueprint("explorer", __name__, tag="Results")


@blueprint.get("/studies/<id>/explorer.zip")
@blueprint.input(Explored, "query", arg_name="query")
@blueprint.doc(responses=file_of("application/zip"))
def explorer(id: str, query: Explored) -> Response:
    """Evaluated designs as a folder for Design Explorer"""
    from illumap.search.results.explorer import folder  # Pillow is slow to import

    study = study_of(id)
    definition = studies.definition_of(study)
    samples: list[Sample]
    if query.all:
        _check_count(study.samples - study.failed, "export the elites")
        samples = [sample for sample in trials.samples(context().store, study) if not sample.reason]
    else:
        samples = list(findings_of(id, query).archive().elites)
        _check_count(len(samples), "use fewer bins")
    return attachment([folder(definition, study.names, samples)], "application/zip", "explorer.zip")


@blueprint.get("/studies/<id>/centres")
@blueprint.input(View, "query", arg_name="view")
@blueprint.output(Centres)
def centres(id: str, view: View) -> Centres:
    """The centres of the archive's cells, the empty ones too"""
    findings = findings_of(id, view)
    return Centres(centres=[cell.centre for cell in findings.described(np.arange(findings.cells.total))])


def _check_count(designs: int, remedy: str) -> None:
    if not designs:
        raise Refusal("the study has no such design yet; wait for its first results", status=409)
    if designs > MAX_EXPLORED:
        raise Refusal(f"these are {designs:,} designs and the export holds {MAX_EXPLORED:,}; {remedy}")
