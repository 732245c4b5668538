"""A site from Grasshopper.

Hops has no optional curve input. So each part of a site is a component of its own, which gives a line of text.
"""

from typing import Any

import shapely

from illumap.errors import Refusal
from illumap.regions import polygons_of
from illumap.studio.hops import outlines
from illumap.studio.hops.inputs import matched
from illumap.studio.hops.protocol import Call, Component, Port
from illumap.studio.hops.reader import shapes_in

ROLES = ("neighbours", "zone", "baseline", "plot", "footprint")

INPUTS = [
    Port("Site", "Text", "From any number of site components.", "list", ""),
    Port("Wind", "Number", "Directions that it comes from, in degrees clockwise from north.", "list", 180),
    Port("Weights", "Number", "How often each wind blows, on any scale.", "list", 1),
    Port("North", "Number", "Degrees clockwise from the y axis.", default=0),
    Port("Fidelity", "Text", "draft, standard or fine.", default="draft"),
]


def region_of(shape: shapely.Geometry) -> dict[str, Any]:
    return {"polygons": polygons_of(shape)}


def settings_in(call: Call) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """A simulation's settings, and the footprint to vary."""
    weights = matched(call, "Weights", len(call["Wind"]), "wind")
    wind = [{"direction": d and d % 360, "weight": w} for d, w in zip(call["Wind"], weights, strict=True)]
    site: dict[str, Any] = {"wind": wind, "north": call["North"], "neighbours": [], "zones": []}
    for role, name, region in map(_part, filter(str.strip, call["Site"])):
        if role == "neighbours":
            site[role].append(region)
        elif role == "zone":
            site["zones"].append({"name": name, **region})
        elif site.setdefault(role, region) is not region:
            raise Refusal(f"this has the {role} twice; give all its curves to one site component", field="Site")
    footprint = site.pop("footprint", None)
    return {"site": site, "fidelity": call["Fidelity"].strip().lower()}, footprint


def _part(line: str) -> tuple[str, str, dict[str, Any]]:
    label, _, text = line.strip().rpartition(": ")
    role, _, name = label.partition(" ")
    is_shape = role in ROLES and text.startswith("MULTIPOLYGON")
    if not is_shape or (shape := shapely.from_wkt(text, on_invalid="ignore")) is None:
        raise Refusal("connect the output of a site component; other fields go in Settings", field="Site")
    return role, name, region_of(shape)


def _solve(call: Call) -> dict[str, Any]:
    role, name = call["Role"].strip().lower(), call["Name"].strip()
    if role not in ROLES:
        raise Refusal(f"choose one of {', '.join(ROLES)}", field="Role")
    if role == "zone" and not name:
        raise Refusal("a zone needs one", field="Name")
    [shape] = shapes_in(call, {"Curves": call["Curves"]})
    label = f"zone {name}" if role == "zone" else role
    return {"Site": f"{label}: {shapely.to_wkt(shape, outlines.DECIMALS)}", "Area": shape.area}


SITE = Component(
    _solve,
    "One part of a site, for the Site input of simulate and wind-study.",
    [
        Port("Curves", "Curve", "Its outlines and courtyards.", "list"),
        Port("Role", "Text", "neighbours, zone, baseline, plot, or footprint (to vary).", default="neighbours"),
        Port("Name", "Text", "Of a zone.", default=""),
    ],
    [Port("Site", "Text", "The part, in metres."), Port("Area", "Number", "In m².")],
)
