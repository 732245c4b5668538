"""The components that start a study.

Grasshopper solves a component again whenever it likes, so the same inputs always find the same study.
"""

import hashlib
from typing import Any

from illumap.contracts.definitions import DEFAULT_BUDGET, StudyRequest
from illumap.contracts.simulations import CAVEAT
from illumap.errors import Refusal
from illumap.studio.hops import sites
from illumap.studio.hops.inputs import SETTINGS, matched, with_settings
from illumap.studio.hops.protocol import Call, Component, Port
from illumap.studio.hops.reader import shapes_in
from illumap.web.app import context

INPUTS = [
    Port("Budget", "Integer", "Evaluations to spend.", default=DEFAULT_BUDGET),
    Port("Name", "Text", "Of the study.", default="grasshopper"),
    SETTINGS,
    Port("Run", "Boolean", "Starts it. While this is true, each change of an input starts another.", default=False),
]
STARTED = Port("Study", "Text", "Its id, for the other components.")


def key_of(text: str) -> str:
    """An Idempotency-Key."""
    return hashlib.sha256(f"hops {text}".encode()).hexdigest()


def _request(call: Call, fields: dict[str, Any]) -> StudyRequest:
    """Validated here, so that Settings can't reach the client's own options, which read files."""
    return StudyRequest.model_validate(with_settings(call, {"name": call["Name"], "budget": call["Budget"], **fields}))


def _start(call: Call, request: StudyRequest) -> str | None:
    if not call["Run"]:
        call.warnings.append("nothing is started until Run is true")
        return None
    call.lasting = False  # the study may be deleted
    key = key_of(request.model_dump_json(exclude_unset=True))
    return context().search.create_study(key=key, **request.model_dump(exclude_unset=True)).id


def _wind_study(call: Call) -> dict[str, Any]:
    simulation, footprint = sites.settings_in(call)
    if "plot" in simulation["site"]:
        raise Refusal("leave the plot out, since the Plot input gives it", field="Site")
    simulation["site"]["plot"] = sites.region_of(*shapes_in(call, {"Plot": call["Plot"]}))
    designs = {"footprint": footprint, "frame": {"units": call.units, "metres_per_unit": call.metres}}
    request = _request(call, {"problem": "wind", "simulation": simulation, "designs": designs})
    estimate = context().search.estimate_study(cores=1, **request.model_dump(exclude_unset=True))
    call.warnings += estimate.each.warnings
    return {"Study": _start(call, request), "Minutes": estimate.seconds / 60}


def _own_study(call: Call) -> dict[str, Any]:
    names = [name.strip() for name in call["Parameters"]]
    lows, highs = (matched(call, end, len(names), "parameter") for end in ("Low", "High"))
    fields = {
        "parameters": [{"name": n, "low": low, "high": high} for n, low, high in zip(names, lows, highs, strict=True)],
        "objective": {"name": call["Objective"].strip(), "goal": call["Goal"].strip().lower()},
        "features": [{"name": name.strip()} for name in call["Features"]],
    }
    return {"Study": _start(call, _request(call, fields))}


WIND_STUDY = Component(
    _wind_study,
    f"Starts a search for footprints on a plot. {CAVEAT}",
    [Port("Plot", "Curve", "Where a design may stand.", "list"), *sites.INPUTS, *INPUTS],
    [STARTED, Port("Minutes", "Number", "How long it takes on one core. Given before it starts too.")],
)
OWN_STUDY = Component(
    _own_study,
    "Starts a study that this definition evaluates, through ask and tell.",
    [
        Port("Parameters", "Text", "Their names.", "list"),
        Port("Low", "Number", "Each parameter's least value.", "list", 0),
        Port("High", "Number", "Each parameter's greatest value.", "list", 1),
        Port("Objective", "Text", "The name of the value to improve."),
        Port("Goal", "Text", "min or max."),
        Port("Features", "Text", "The names of the values that span the map.", "list"),
        *INPUTS,
    ],
    [STARTED],
)
