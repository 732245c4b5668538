"""Designs as files for CAD and GIS, where and how large the user's own file had them."""

import io
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isclose
from typing import Any, Literal

import shapely
from pydantic_core import to_json

from illumap.contracts.footprints import METRES, Frame
from illumap.frames import DEGREES, from_metres, grid_unit

Format = Literal["dxf", "geojson", "svg"]
MEDIA_TYPES = {"dxf": "image/vnd.dxf", "geojson": "application/geo+json", "svg": "image/svg+xml"}
INSUNITS = {"in": 1, "ft": 2, "mm": 4, "cm": 5, "m": 6, "km": 7, "yd": 10, "dm": 14, "us-ft": 21}
NOTE = "illumap-"
"""Starts the names under which a file records its crs or units, where its format has no place for them."""


@dataclass(frozen=True)
class Design:
    name: str
    geometry: shapely.Geometry
    """Polygons, in the frame's metres."""
    values: Mapping[str, float | str | bool | None] = field(default_factory=dict)
    caption: str = ""
    """For DXF, whose readers show no values. It stands under the drawing, on the design's layer."""


def export(
    designs: Sequence[Design], frame: Frame, format: Format, *, context: Mapping[str, shapely.Geometry] | None = None
) -> bytes:
    """Each design has a layer or feature of its own, and so has each entry of `context`, such as the plot."""
    frame = frame_for(format, frame)
    around = [Design(name, geometry) for name, geometry in (context or {}).items() if not geometry.is_empty]
    moved = [replace(d, geometry=shapely.orient_polygons(from_metres(d.geometry, frame))) for d in [*around, *designs]]
    return {"dxf": _dxf, "geojson": _geojson, "svg": _svg}[format](moved[: len(around)], moved[len(around) :], frame)


def frame_for(format: Format, frame: Frame) -> Frame:
    """The user's frame, or the nearest that the format can hold."""
    if frame.crs and frame.centre:
        if format == "geojson":
            return frame.model_copy(update={"metres_per_unit": None})
        if grid_unit(frame.crs):
            return frame
        longitude, latitude = frame.centre  # a drawing in degrees would be squashed, so it takes the UTM zone
        zone = (32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6)
        return Frame(crs=f"EPSG:{zone}", centre=frame.centre)
    if frame.page and format == "svg":
        return frame
    if frame.units in INSUNITS and isclose(frame.metres_per_unit or 0, METRES[frame.units]):
        return Frame(units=frame.units, metres_per_unit=METRES[frame.units])
    return Frame()


def _rings(design: Design) -> Iterator[list[list[float]]]:
    for ring in shapely.get_rings(shapely.get_parts(design.geometry)):
        yield shapely.get_coordinates(ring)[:-1].tolist()


def _plain(text: str) -> str:
    """Without the characters that XML forbids and that end a line of DXF."""
    return re.sub(r"[\x00-\x1f\x7f\ufffe\uffff]", " ", text)


def _dxf(context: Sequence[Design], designs: Sequence[Design], frame: Frame) -> bytes:
    from ezdxf.filemanagement import new  # slow to import
    from ezdxf.zoom import window

    drawing = new("R2013", units=INSUNITS.get(frame.units, 0))
    drawing.appids.add("ILLUMAP")
    if frame.crs:
        drawing.header.custom_vars.append(f"{NOTE}crs", frame.crs)
    space = drawing.modelspace()
    everything = [*context, *designs]
    left, bottom, right, top = shapely.total_bounds([d.geometry for d in everything]) if everything else (0, 0, 1, 1)
    height = max(right - left, top - bottom) / 80  # of text
    for i, design in enumerate(everything):
        layer = re.sub(r'[<>/\\":;?*|=`,^]', "_", _plain(design.name)).strip()[:200] or "design"
        while layer in drawing.layers:
            layer += f"-{i}"
        drawing.layers.add(layer, color=8 if i < len(context) else 1 + (i - len(context)) % 6)
        for ring in _rings(design):
            outline = space.add_lwpolyline(ring, format="xy", close=True, dxfattribs={"layer": layer})
            outline.set_xdata("ILLUMAP", [(1000, _plain(f"{k}={v}")[:255]) for k, v in design.values.items()])
        if design.caption:
            bottom -= 1.6 * height
            caption = _plain(design.caption).replace("%%", "% %").replace("^", "^ ")[:255]  # these would start codes
            space.add_text(caption, height=height, dxfattribs={"layer": layer, "insert": (left, bottom)})
    window(space, (left, bottom), (right, top))  # a site far from the origin would open on an empty screen
    drawing.write(text := io.StringIO())
    return drawing.encode(text.getvalue())


def _geojson(context: Sequence[Design], designs: Sequence[Design], frame: Frame) -> bytes:
    head: dict[str, Any] = {"type": "FeatureCollection"}
    if not frame.crs:
        head[f"{NOTE}units"] = frame.units
    elif frame.crs != DEGREES:
        head["crs"] = {"type": "name", "properties": {"name": "urn:ogc:def:crs:" + frame.crs.replace(":", "::")}}
    features = [
        {
            "type": "Feature",
            "id": design.name,
            "properties": {"name": design.name, **design.values},
            "geometry": design.geometry.__geo_interface__,
        }
        for design in [*context, *designs]
    ]
    return to_json(head | {"features": features}, inf_nan_mode="null", fallback=lambda number: number.item())


def _svg(context: Sequence[Design], designs: Sequence[Design], frame: Frame) -> bytes:
    everything = [*context, *designs]
    down = 1 if frame.page else -1
    left, low, right, high = shapely.total_bounds([d.geometry for d in everything]) if everything else (0, 0, 1, 1)
    margin = 0.05 * max(right - left, high - low)
    box = frame.page or (left - margin, -high - margin, right - left + 2 * margin, high - low + 2 * margin)
    metres = frame.metres_per_unit or 1.0
    per_unit, unit = (frame.pixels_per_unit, "px") if frame.page else (1000 * metres, "mm")
    attributes = {
        "xmlns": "http://www.w3.org/2000/svg",
        "width": f"{box[2] * per_unit}{unit}",
        "height": f"{box[3] * per_unit}{unit}",
        "viewBox": " ".join(map(str, box)),
        "style": "max-width:100vw;max-height:100vh",  # at full size it would not fit a browser's window
        "fill": "none",
        "stroke-width": f"{max(box[2:]) / 500:.3g}",
        f"data-{NOTE}metres-per-unit": str(metres),
        f"data-{NOTE}origin": "page" if frame.page else frame.crs or "drawing",
    }
    root = ET.Element("svg", attributes)
    for i, design in enumerate(everything):
        rings = ("M" + " ".join(f"{x!r},{down * y!r}" for x, y in ring) + "Z" for ring in _rings(design))
        look = {"stroke": "#888888" if i < len(context) else "#1f4e79", "fill-rule": "evenodd"}
        path = ET.SubElement(root, "path", {"id": _plain(design.name), "d": " ".join(rings), **look})
        lines = [design.name, *(f"{name} = {value}" for name, value in design.values.items())]
        ET.SubElement(path, "title").text = "\n".join(map(_plain, lines))
    return ET.tostring(root, encoding="utf-8", xml_declaration=True)
