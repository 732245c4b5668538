"""What only a study of shapes has: a time estimate, finer runs, and drawings."""

from typing import cast

from apiflask import APIBlueprint
from flask import Response

from illumap import cad
from illumap.contracts.definitions import StudyRequest
from illumap.contracts.results import MAX_DRAWN, Drawn, View
from illumap.contracts.studies import Cores, Creation, Refinement, Sample, Study, StudyEstimate
from illumap.errors import Refusal
from illumap.search.defining import Workers, define
from illumap.search.records import studies, trials
from illumap.search.routes.reading import current, findings_of, study_of
from illumap.search.sites import estimating, refining, shapes
from illumap.space import Space
from illumap.store.database import Row
from illumap.web.app import context
from illumap.web.openapi import file_of
from illumap.web.replies import attachment, claim

blueprint = APIBlueprint("sites", __name__, tag="Studies on a site")


@blueprint.post("/studies/estimate")
@blueprint.input(StudyRequest, arg_name="body")
@blueprint.input(Cores, "query", arg_name="query")
@blueprint.output(StudyEstimate)
def estimate(body: StudyRequest, query: Cores) -> StudyEstimate:
    """Check a wind study and say how long it would take, without starting it"""
    workers = Workers(query.cores) if query.cores else estimating.live_workers(context())
    return estimating.estimate(context().cfd, define(body, context().cfd.footprint, workers), cores=workers.cores)


@blueprint.get("/studies/<id>/estimate")
@blueprint.input(Cores, "query", arg_name="query")
@blueprint.output(StudyEstimate)
def remaining(id: str, query: Cores) -> StudyEstimate:
    """How long the rest of a wind study will take"""
    study, cores = current(id), query.cores or estimating.live_workers(context()).cores
    return estimating.estimate(context().cfd, study.definition, cores=cores, evaluations=study.evaluations)


@blueprint.post("/studies/<id>/refine")
@blueprint.input(Refinement, arg_name="body")
@blueprint.input(Creation, "query", arg_name="query")
@blueprint.output(Study, 202)
def refine(id: str, body: Refinement, query: Creation) -> Study:
    """Run samples again at a finer fidelity or in more directions

    The reply is a new study. Its samples have the first results too, as `earlier_NAME`.
    """
    study, fresh = study_of(id), studies.new_id()
    samples = body.samples and _evaluated(study, body.samples)
    chosen = samples or refining.spread(findings_of(id, View()).archive(), body.count)
    definition = refining.refined(id, studies.definition_of(study), body, chosen)
    estimating.estimate(context().cfd, definition)  # refuses a grid that is too large
    space = Space(definition.parameters)
    new = [trials.New(space.read(sample.parameters, field="samples")) for sample in chosen]
    with context().store.begin() as connection:
        if (made := claim(connection, fresh, body)) == fresh:
            created = studies.create(connection, made, definition, paused=query.paused)
            studies.settle(context(), connection, trials.add(connection, created, new))
    return current(made)


def drawing(id: str, format: cad.Format, query: Drawn) -> Response:
    study = study_of(id)
    definition = studies.definition_of(study)
    samples: list[Sample]
    if query.samples:
        samples = _evaluated(study, query.samples)
    elif definition.reference.origin and not query.model_fields_set & set(View.model_fields):
        samples = [sample for sample in trials.samples(context().store, study, 0, MAX_DRAWN + 1) if not sample.reason]
    else:
        samples = list(findings_of(id, query).archive().elites)
    if len(samples) > MAX_DRAWN:
        raise Refusal(f"a drawing holds {MAX_DRAWN:,} designs; name some, or use fewer bins", field="samples")
    file = shapes.drawing(definition, samples, format, site=query.site)
    return attachment([file], cad.MEDIA_TYPES[format], f"designs.{format}")


def _route_drawing(format: cad.Format) -> None:
    @blueprint.get(f"/studies/<id>/designs.{format}", endpoint=format)
    @blueprint.input(Drawn, "query", arg_name="query")
    @blueprint.doc(responses=file_of(cad.MEDIA_TYPES[format]), summary=f"Evaluated footprints as {format.upper()}")
    def download(id: str, query: Drawn) -> Response:
        return drawing(id, format, query)


for _format in cad.MEDIA_TYPES:
    _route_drawing(cast(cad.Format, _format))


def _evaluated(study: Row, ids: list[int]) -> list[Sample]:
    with context().store.connect() as connection:
        rows = trials.evaluated(connection, study.id, ids, field="samples")
    return trials.as_samples(studies.space_of(study), rows)
