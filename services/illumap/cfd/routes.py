"""/v1/simulations"""

from apiflask import APIBlueprint
from flask import Response

from illumap.cfd.engines import queue_for
from illumap.cfd.footprints import routes as footprint_routes
from illumap.cfd.masks import mask_of, pack_mask
from illumap.cfd.recording import Recording
from illumap.cfd.solver import VERSION
from illumap.contracts.base import Paging, Wait
from illumap.contracts.simulations import Series, Simulation, SimulationRequest, Simulations
from illumap.jobs.job import ACTIVE
from illumap.store.database import Row
from illumap.store.records import digest, find, page
from illumap.store.tables import flows, simulations
from illumap.web.app import context
from illumap.web.openapi import file_of
from illumap.web.replies import awaited, done, next_path, submit

blueprint = APIBlueprint("cfd", __name__, tag="Simulations")
blueprint.register_blueprint(footprint_routes.blueprint)


@blueprint.post("/simulations")
@blueprint.input(SimulationRequest, arg_name="body")
@blueprint.output(Simulation, 202)
def create(body: SimulationRequest) -> Simulation:
    """Simulate the wind around a shape

    The same cells with the same settings have the same id, and are simulated once.
    """
    queue = queue_for(context(), body.engine)
    mask, settings = pack_mask(mask_of(body.shape)), body.settled("standard").model_dump(exclude={"shape"})
    id = digest(VERSION, settings, mask)
    return _reply(submit(queue, simulations, id, body, settings=settings, shape=mask))


@blueprint.get("/simulations")
@blueprint.input(Paging, "query", arg_name="paging")
@blueprint.output(Simulations)
def index(paging: Paging) -> Simulations:
    """List the simulations"""
    rows, more = page(context().store, simulations, paging)
    return Simulations(simulations=[_reply(row) for row in rows], next=next_path(paging, more=more))


@blueprint.get("/simulations/<id>")
@blueprint.input(Wait, "query", arg_name="query")
@blueprint.output(Simulation)
def read(id: str, query: Wait) -> Simulation:
    """Read a simulation, or wait for it"""
    return _reply(awaited(simulations, id, query.wait))


@blueprint.post("/simulations/<id>/cancel")
@blueprint.output(Simulation)
def cancel(id: str) -> Simulation:
    """Stop a simulation that has not ended"""
    store, c = context().store, simulations.c
    find(store, simulations, id)
    with store.begin() as connection:
        connection.execute(simulations.update().where(c.id == id, c.state.in_(ACTIVE)).values(state="cancelled"))
    return _reply(find(store, simulations, id))


@blueprint.get("/simulations/<id>/series")
@blueprint.output(Series)
def series(id: str) -> Series:
    """Every sample of the run"""
    recording = _recording(id)
    return Series(step=recording.step.tolist(), u_max=recording.u_max.tolist(), enstrophy=recording.enstrophy.tolist())


@blueprint.get("/simulations/<id>/flow.png")
@blueprint.doc(responses=file_of("image/png"))
def flow_picture(id: str) -> Response:
    """A picture of the flow and its series"""
    from illumap.cfd.picture import picture  # Matplotlib is slow to import

    return Response(picture(_recording(id)), mimetype="image/png")


def _recording(id: str) -> Recording:
    done(simulations, id)
    return Recording.from_bytes(find(context().store, flows, id, whole=True).arrays)


def _reply(row: Row) -> Simulation:
    path = f"/v1/simulations/{row.id}"
    links = {"series": f"{path}/series", "picture": f"{path}/flow.png"} if row.state == "done" else {}
    return Simulation.model_validate({**row._mapping, **row.settings, **links, "diverged": row.final})
