"""/v1/footprints and /v1/wind-roses"""

import re
from threading import BoundedSemaphore

import shapely
from apiflask import APIBlueprint, EmptySchema
from apiflask.fields import UploadFile
from flask import Response, request

from illumap.cfd.footprints.isolation import read_apart
from illumap.cfd.footprints.records import delete_footprint, read_footprint, save_footprint, summary_of
from illumap.cfd.roses import wind_rose
from illumap.contracts.base import MAX_WAIT_SECONDS, Paging
from illumap.contracts.footprints import (
    MAX_FILE_BYTES,
    MAX_READERS,
    Footprint,
    FootprintOptions,
    Footprints,
    RoseOptions,
    WindRose,
)
from illumap.errors import Unavailable
from illumap.store.records import digest, find, page
from illumap.store.tables import footprints
from illumap.web.app import context
from illumap.web.openapi import file_of
from illumap.web.replies import claim, next_path, wait_until

blueprint = APIBlueprint("footprints", __name__, tag="Sites")
_readers = BoundedSemaphore(MAX_READERS)


class FootprintForm(FootprintOptions):
    file: UploadFile


class RoseForm(RoseOptions):
    file: UploadFile


@blueprint.before_request
def allow_large_files() -> None:
    request.max_content_length = MAX_FILE_BYTES


@blueprint.post("/footprints")
@blueprint.input(FootprintForm, "form_and_files", arg_name="form")
@blueprint.output(Footprint, 201)
def create(form: FootprintForm) -> Footprint:
    """Read a footprint from DXF, GeoJSON, WKT, SVG, PNG, CSV or .3dm

    The same file with the same options has the same id.
    """
    select = request.form.getlist("select")  # APIFlask keeps only the first of a repeated field
    options = FootprintOptions(**form.model_dump(exclude={"file", "select"}), select=select)
    name = re.sub(r"(?s).*[/\\]|[\x00-\x1f\x7f]", "", form.file.filename or "")[-200:]
    if not wait_until(lambda: _readers.acquire(blocking=False), bool, MAX_WAIT_SECONDS):
        raise Unavailable("other files are being read; try again")
    try:
        summary, shape = read_apart(form.file.read(), name, options)
    finally:
        _readers.release()
    with context().store.begin() as connection:
        id = digest(summary, shape)
        save_footprint(connection, claim(connection, id, id), summary, shape)
    return read_footprint(context().store, id)


@blueprint.get("/footprints")
@blueprint.input(Paging, "query", arg_name="paging")
@blueprint.output(Footprints)
def index(paging: Paging) -> Footprints:
    """List the footprints"""
    rows, more = page(context().store, footprints, paging)
    return Footprints(footprints=[summary_of(row) for row in rows], next=next_path(paging, more=more))


@blueprint.get("/footprints/<id>")
@blueprint.output(Footprint)
def read(id: str) -> Footprint:
    """Read a footprint"""
    return read_footprint(context().store, id)


@blueprint.delete("/footprints/<id>")
@blueprint.output(EmptySchema, 204)
def delete(id: str) -> str:
    """Delete a footprint"""
    delete_footprint(context().store, id)
    return ""


@blueprint.get("/footprints/<id>/preview.png")
@blueprint.doc(responses=file_of("image/png"))
def picture(id: str) -> Response:
    """A picture of a footprint, with its scale and north"""
    from illumap.cfd.footprints.preview import preview  # Matplotlib is slow to import

    row = find(context().store, footprints, id, whole=True)
    return Response(preview(summary_of(row), shapely.from_wkb(row.geometry)), mimetype="image/png")


@blueprint.post("/wind-roses")
@blueprint.input(RoseForm, "form_and_files", arg_name="form")
@blueprint.output(WindRose)
def rose(form: RoseForm) -> WindRose:
    """Turn an EPW weather file into a site's `wind`

    Nothing is stored.
    """
    return wind_rose(form.file.read(), form.sectors)
