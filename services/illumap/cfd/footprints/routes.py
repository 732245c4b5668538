"""/v1/footprints"""

from apiflask import APIBlueprint

from illumap.cfd.footprints.records import read_footprint, summary_of
from illumap.contracts.base import Paging
from illumap.contracts.footprints import Footprint, Footprints
from illumap.store.records import page
from illumap.store.tables import footprints
from illumap.web.app import context
from illumap.web.replies import next_path

blueprint = APIBlueprint("footprints", __name__, tag="Sites")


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
