"""A maze study's paths. None is stored: the phenotype service drives the controller again."""

from collections.abc import Sequence

import numpy as np
from apiflask import APIBlueprint
from flask import Response

from illumap.contracts.maze import MAX_TRACED, Episode
from illumap.contracts.results import Paths, View
from illumap.errors import Refusal
from illumap.search.records import studies, trials
from illumap.search.routes.reading import findings_of, study_of
from illumap.store.database import Row
from illumap.web.app import context
from illumap.web.openapi import file_of

blueprint = APIBlueprint("maze", __name__, tag="Maze")


@blueprint.get("/studies/<id>/samples/<int(max=2147483647):sample>/path")
@blueprint.output(Episode)
def path(id: str, sample: int) -> Episode:
    """The path of a maze study's sample"""
    return _episodes(_maze_study(id), [sample], field="sample")[0]


@blueprint.get("/studies/<id>/paths.png")
@blueprint.input(Paths, "query", arg_name="query")
@blueprint.doc(responses=file_of("image/png"))
def picture(id: str, query: Paths) -> Response:
    """A picture of samples' paths through the maze"""
    from illumap.search.plots.maze import picture

    study, ids = _maze_study(id), list(dict.fromkeys(query.samples or ()))
    if not ids:
        elites = [elite.id for elite in findings_of(id, View()).archive().elites]
        ids = np.random.default_rng(0).permutation(elites)[:MAX_TRACED].tolist()
    episodes = dict(zip(ids, _episodes(study, ids, field="samples"), strict=True))
    return Response(picture(study.definition["name"], episodes), mimetype="image/png")


def _maze_study(id: str) -> Row:
    study = study_of(id)
    if not study.definition["maze"]:
        raise Refusal("only the samples of the problem maze have paths", status=409)
    return study


def _episodes(study: Row, ids: Sequence[int], *, field: str) -> list[Episode]:
    with context().store.connect() as connection:
        rows = trials.evaluated(connection, study.id, ids, field=field)
    weights = trials.designs_of(studies.space_of(study), rows)
    return context().phenotype.drive(weights=weights, path=True) if rows else []
