"""What a study has found. Matplotlib is slow to import, so it waits for the first call that needs it."""

from apiflask import APIBlueprint
from flask import Response

from illumap.contracts.base import Wait
from illumap.contracts.models import MAX_ROWS
from illumap.contracts.results import (
    Archive,
    Overlay,
    PredictionMap,
    Progress,
    Resolution,
    View,
)
from illumap.errors import Refusal
from illumap.search.problems.evolve import refuse_in_evolution
from illumap.search.records import studies
from illumap.search.results.sheets import designs_csv
from illumap.search.results.views import viewed
from illumap.search.routes.reading import findings_of, overlaid, owned, study_of
from illumap.store import tables
from illumap.store.records import digest
from illumap.web.openapi import file_of
from illumap.web.replies import attachment, awaited, submit

blueprint = APIBlueprint("results", __name__, tag="Results")


@blueprint.get("/studies/<id>/archive")
@blueprint.input(View, "query", arg_name="view")
@blueprint.output(Archive)
def archive(id: str, view: View) -> Archive:
    """The best evaluated design in each cell"""
    return findings_of(id, view).archive()


@blueprint.get("/studies/<id>/progress")
@blueprint.input(View, "query", arg_name="view")
@blueprint.output(Progress)
def progress(id: str, view: View) -> Progress:
    """Coverage, QD score and model error against evaluations spent"""
    return Progress(points=list(findings_of(id, view).progress()))


@blueprint.post("/studies/<id>/maps")
@blueprint.input(Resolution, arg_name="body")
@blueprint.output(PredictionMap, 202)
def predict(id: str, body: Resolution) -> PredictionMap:
    """Make a prediction map from the samples so far"""
    study, resolution = study_of(id), body.model_dump()
    refuse_in_evolution(studies.definition_of(study), "prediction maps")
    viewed(studies.definition_of(study), View(**resolution), {})
    if not 0 < study.samples <= MAX_ROWS:
        raise Refusal(f"the models take 1 to {MAX_ROWS:,} samples, and the study has {study.samples:,}", status=409)
    map_id = digest(id, study.samples, resolution)
    row = submit(tables.maps.name, tables.maps, map_id, body, study_id=id, request=resolution, samples=study.samples)
    return PredictionMap.model_validate(row._mapping)


@blueprint.get("/studies/<id>/maps/<map_id>")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.output(PredictionMap)
def prediction_map(id: str, map_id: str, query: Wait) -> PredictionMap:
    """Read a prediction map, or wait for it"""
    return PredictionMap.model_validate(owned(id, awaited(tables.maps, map_id, query.wait))._mapping)


@blueprint.get("/studies/<id>/designs.csv")
@blueprint.input(Overlay, "query", arg_name="overlay")
@blueprint.doc(responses=file_of("text/csv"))
def designs(id: str, overlay: Overlay) -> Response:
    """The designs on the map as CSV"""
    findings, archive, predictions = overlaid(id, overlay)
    sheet = designs_csv(findings.task.definition, findings.study.names, archive.elites, predictions)
    return attachment(sheet, "text/csv", "designs.csv")


@blueprint.get("/studies/<id>/map.png")
@blueprint.input(Overlay, "query", arg_name="overlay")
@blueprint.doc(responses=file_of("image/png"))
def map_picture(id: str, overlay: Overlay) -> Response:
    """A picture of the map"""
    from illumap.search.plots.map import picture

    findings, archive, predictions = overlaid(id, overlay)
    return Response(picture(studies.reply(findings.study), archive, predictions), mimetype="image/png")


@blueprint.get("/studies/<id>/progress.png")
@blueprint.input(View, "query", arg_name="view")
@blueprint.doc(responses=file_of("image/png"))
def progress_picture(id: str, view: View) -> Response:
    """A picture of the progress"""
    from illumap.search.plots.progress import picture

    findings = findings_of(id, view)
    return Response(picture(findings.task.definition, list(findings.progress())), mimetype="image/png")
