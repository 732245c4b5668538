"""Results in the form in which a page draws them."""

from contextlib import suppress

import numpy as np
from apiflask import APIBlueprint

from illumap.contracts.base import Paging
from illumap.contracts.charts import (
    MAX_CHARTED_BINS,
    BuiltIn,
    BuiltIns,
    Chart,
    Failures,
    Forecasts,
    Plan,
    Preview,
    Summaries,
    Summary,
)
from illumap.contracts.definitions import StudyRequest
from illumap.contracts.results import Overlay, View
from illumap.errors import Refusal
from illumap.search.defining import define
from illumap.search.problems import PROBLEMS
from illumap.search.records import studies, trials
from illumap.search.results.portraits import Portraits, quantities_of
from illumap.search.results.summaries import summary
from illumap.search.routes.reading import findings_of, overlaid, study_of
from illumap.search.sites import estimating, plans
from illumap.search.sites.measures import names_on
from illumap.search.sites.shapes import shapes_of
from illumap.space import Space
from illumap.store import tables
from illumap.store.records import page
from illumap.web.app import context
from illumap.web.replies import next_path

EXAMPLES = 8

blueprint = APIBlueprint("charts", __name__, tag="For drawing")


@blueprint.get("/studies/summaries")
@blueprint.input(Paging, "query", arg_name="paging")
@blueprint.output(Summaries)
def summaries(paging: Paging) -> Summaries:
    """List the studies in brief"""
    rows, more = page(context().store, tables.studies, paging)
    return Summaries(studies=[summary(context(), row) for row in rows], next=next_path(paging, more=more))


@blueprint.get("/studies/<id>/summary")
@blueprint.output(Summary)
def brief(id: str) -> Summary:
    """A study's progress and the time that it has left"""
    return summary(context(), study_of(id))


@blueprint.get("/studies/<id>/chart")
@blueprint.input(Overlay, "query", arg_name="overlay")
@blueprint.output(Chart)
def chart(id: str, overlay: Overlay) -> Chart:
    """The map's tiles, and their designs with outlines and values

    A grid of over 100 bins a feature is cut to that.
    """
    from illumap.search.results.charts import chart  # Numba is slow to import

    findings, archive, predictions = overlaid(id, overlay, most_bins=MAX_CHARTED_BINS)
    return chart(Portraits(context().store, findings.study), findings, archive, overlay.map or "", predictions)


@blueprint.get("/studies/<id>/plan")
@blueprint.output(Plan)
def plan(id: str) -> Plan:
    """The site's outlines, north and wind"""
    return plans.plan_of(studies.definition_of(study_of(id)))


@blueprint.get("/studies/<id>/forecasts")
@blueprint.output(Forecasts)
def forecasts(id: str) -> Forecasts:
    """Predicted against true, for each model"""
    return Forecasts(forecasts=list(findings_of(id, View()).forecasts()))


@blueprint.get("/studies/<id>/failures")
@blueprint.input(Paging, "query", arg_name="paging")
@blueprint.output(Failures)
def failures(id: str, paging: Paging) -> Failures:
    """The designs that could not be evaluated, with the reasons"""
    store, c = context().store, tables.trials.c
    portraits = Portraits(store, study_of(id))
    failed = tables.trials.select().where(c.study_id == id, c.place.is_not(None), c.reason.is_not(None))
    with store.connect() as connection:
        rows = connection.execute(failed.order_by(c.place).offset(paging.after).limit(paging.limit + 1)).all()
    designs = portraits.evaluated(trials.as_samples(portraits.space, rows[: paging.limit]))
    return Failures(designs=designs, next=next_path(paging, more=len(rows) > paging.limit))


@blueprint.get("/studies/problems")
@blueprint.output(BuiltIns)
def problems() -> BuiltIns:
    """The built-in problems that can start with no settings"""
    ready = []
    for name in PROBLEMS:
        with suppress(Refusal):
            ready.append(BuiltIn(**dict(define(StudyRequest(problem=name)), name=name)))
    return BuiltIns(problems=ready)


@blueprint.post("/studies/preview")
@blueprint.input(StudyRequest, arg_name="body")
@blueprint.output(Preview)
def preview(body: StudyRequest) -> Preview:
    """A wind study's site, some of its designs and its estimate, without starting it"""
    workers = estimating.live_workers(context())
    definition = define(body, context().cfd.footprint, workers)
    estimate = estimating.estimate(context().cfd, definition, cores=workers.cores)
    assert definition.designs and definition.site
    space = Space(definition.parameters)
    points = np.random.default_rng(definition.seed).random((EXAMPLES, len(space)))
    examples = plans.outlines(definition, shapes_of(definition, space.describe(space.designs(points))) or [])
    return Preview(
        plan=plans.plan_of(definition),
        examples=list(filter(None, examples)),
        quantities=quantities_of(definition, names_on(definition.site)),
        objective=definition.objective,
        features=definition.features,
        area=(definition.designs.area.low or 0, definition.designs.area.high or 0),
        estimate=estimate,
    )
