"""Reads curves in a child process, since rhino3dm can run for ever on a damaged one."""

from collections.abc import Mapping, Sequence
from threading import BoundedSemaphore
from typing import Any

import shapely
from pydantic_core import from_json, to_json

from illumap.contracts.footprints import MAX_READ_BYTES, MAX_READERS
from illumap.contracts.tools import MAX_HOPS_READ_SECONDS
from illumap.errors import Refusal, Unavailable
from illumap.isolation import Isolated, Message, serve
from illumap.studio.hops import outlines
from illumap.studio.hops.protocol import Call

SMALLEST = 1  # metres; what is smaller was likely drawn in metres in a model of millimetres

_readers = BoundedSemaphore(MAX_READERS)
_children = Isolated(
    __name__,
    crashed="a curve is damaged: it crashed its reader",
    exceeded="reading the curves takes over {}; one may be damaged, or else give fewer",
)


def shapes_in(call: Call, branches: Mapping[str, Sequence[outlines.Encoded]]) -> list[shapely.MultiPolygon]:
    """In metres, one for each branch. The keys name the branches in errors."""
    options = {"metres": call.metres, "tolerance": call.tolerance}
    if not _readers.acquire(timeout=MAX_HOPS_READ_SECONDS):
        raise Unavailable("other curves are being read; try again")
    try:
        _, wkb = _children.call(options, to_json(branches), seconds=MAX_HOPS_READ_SECONDS, memory=MAX_READ_BYTES)
    except Refusal as refusal:
        raise Refusal(refusal.detail, field=refusal.field if refusal.field in branches else None) from None
    finally:
        _readers.release()
    shapes = list(shapely.from_wkb(wkb).geoms)
    for field, shape in zip(branches, shapes, strict=True):
        left, bottom, right, top = shape.bounds
        if (across := max(right - left, top - bottom)) < SMALLEST:
            call.warnings.append(f"{field}: in {call.units} this is only {across:.3g} m across; check Rhino's units")
    return shapes


def _handle(request: dict[str, Any], data: bytes) -> Message:
    shapes = outlines.read(from_json(data), metres=request["metres"], tolerance=request["tolerance"])
    return {}, shapely.GeometryCollection(shapes).wkb


if __name__ == "__main__":
    serve(_handle)
