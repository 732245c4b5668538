"""The component that fetches a study's elites."""

from collections.abc import Sequence
from typing import Any

import shapely
from pydantic_core import from_json

from illumap.cad import frame_for
from illumap.client import StudyHandle
from illumap.contracts.footprints import Frame
from illumap.errors import Refusal
from illumap.frames import from_metres, to_metres
from illumap.studio.hops.inputs import STUDY, study_in
from illumap.studio.hops.outlines import curves_of
from illumap.studio.hops.protocol import REFRESH, Call, Component, Port, branched
from illumap.studio.hops.trials import DESIGNS, EVALUATIONS, STATE, designs_of, status_of

IDS_A_REQUEST = 400  # keeps its address within the 4 KiB that servers take


def _solve(call: Call) -> dict[str, Any]:
    call.lasting, handle = False, study_in(call)
    study, archive = handle.status(), handle.archive()
    definition, objective = study.definition, archive.objective
    elites = sorted(archive.elites, key=lambda elite: -objective.sign * elite.standing(objective.name))
    if study.reason:
        call.warnings.append(study.reason)
    if not elites:
        call.warnings.append("the study has no elite yet; change Refresh, or recompute, to look again")
    frame = (definition.designs and definition.designs.frame) or Frame()
    shapes = _shapes(call, handle, [elite.id for elite in elites], frame)
    names = list(dict.fromkeys([*definition.needed, *study.values]))
    return {
        **designs_of(definition, elites),
        **status_of(study),
        "Curves": branched([curves_of(shape) for shape in shapes]),
        "Objective": branched([[elite.values[objective.name]] for elite in elites]),
        "Features": branched([[elite.values[f.name] for f in archive.features] for elite in elites]),
        "FeatureNames": [feature.name for feature in archive.features],
        "Values": branched([[elite.values.get(name) for name in names] for elite in elites]),
        "ValueNames": names,
    }


def _shapes(call: Call, handle: StudyHandle, ids: Sequence[int], frame: Frame) -> Sequence[shapely.Geometry]:
    """Where the study's DXF has them, in the model's units. None at all for designs that have no shape."""
    features = []
    for start in range(0, len(ids), IDS_A_REQUEST):
        try:
            drawing = handle.drawing("geojson", samples=ids[start : start + IDS_A_REQUEST], site=False)
        except Refusal as refusal:
            if refusal.status != 409:
                raise
            return []
        features += from_json(drawing)["features"]
    if not features:
        return []
    drawn, wanted = frame_for("geojson", frame), frame_for("dxf", frame)
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    if drawn != wanted:
        shapes = from_metres(to_metres(shapes, drawn), wanted)
    return shapely.transform(shapes, lambda points: points * ((wanted.metres_per_unit or 1) / call.metres))


ELITES = Component(
    _solve,
    "The best evaluated design in each cell of a study's map, the best first.",
    [STUDY, REFRESH],
    [
        Port("Curves", "Curve", "A branch for each design: its outlines and courtyards, in their true place.", "tree"),
        Port("Objective", "Number", "Each design's.", "tree"),
        Port("Features", "Number", "Its place on the map.", "tree"),
        Port("FeatureNames", "Text", "Their names.", "list"),
        Port("Values", "Number", "All that was recorded; NaN where there is none.", "tree"),
        Port("ValueNames", "Text", "Their names.", "list"),
        *DESIGNS,
        STATE,
        EVALUATIONS,
    ],
)
