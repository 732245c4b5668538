"""/v1/simulations"""

import io

from apiflask import APIBlueprint
from flask import Response, send_file

from illumap.cfd import pruning
from illumap.cfd.engines import queue_for
from illumap.cfd.footprints import routes as footprint_routes
from illumap.cfd.openair import planning
from illumap.cfd.presets import preset
from illumap.contracts.base import Paging, Wait
from illumap.contracts.simulations import Estimate, Series, Simulation, SimulationRequest, Simulations, Viewing
from illumap.errors import Refusal
from illumap.jobs.job import ACTIVE
from illumap.store.database import Row
from illumap.store.records import find, page
from illumap.store.tables import simulations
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

    The same shape with the same settings has the same id, and is simulated once.
    """
    queue = queue_for(context(), body.engine)
    case = preset(body.preset).prepare(body.settled("standard"), context().store)
    row = submit(queue, simulations, case.id, body, background=body.background, **case._asdict())
    return _repeated(row.id) if row.state == "done" and not body.background else _reply(row)


@blueprint.post("/simulations/estimate")
@blueprint.input(SimulationRequest, arg_name="body")
@blueprint.output(Estimate)
def estimate(body: SimulationRequest) -> Estimate:
    """How long a simulation would take

    It is checked as if it were posted, but nothing runs.
    """
    return planning.estimate(body.settled("standard"), context().store)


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


@blueprint.post("/simulations/<id>/repeat")
@blueprint.output(Simulation, 202)
def repeat(id: str) -> Simulation:
    """Simulate again, for fields that were pruned"""
    return _repeated(id)


@blueprint.get("/simulations/<id>/series")
@blueprint.input(Viewing, "query", arg_name="query")
@blueprint.output(Series)
def series(id: str, query: Viewing) -> Series:
    """Every sample of the run"""
    row = done(simulations, id)
    return preset(row.settings["preset"]).series(row, query.direction, context().store)


@blueprint.get("/simulations/<id>/<name>")
@blueprint.input(Viewing, "query", arg_name="query")
@blueprint.doc(responses=file_of("*/*"))
def file(id: str, name: str, query: Viewing) -> Response:
    """A picture or the fields

    A finished simulation lists their names as `files`.
    """
    row = done(simulations, id)
    if name not in (names := (own := preset(row.settings["preset"])).files(row)):
        raise Refusal(f"this simulation has no {name[:80]!r}; it has {', '.join(names)}", status=404)
    return send_file(io.BytesIO(own.file(row, name, query, context().store)), download_name=name)


def _repeated(id: str) -> Simulation:
    """Nothing runs if its fields are there."""
    pruning.repeat(context(), id)
    return _reply(find(context().store, simulations, id))


def _reply(row: Row) -> Simulation:
    path, name = f"/v1/simulations/{row.id}", row.settings["preset"]
    fields = {**row._mapping, "preset": name, "steps": row.settings["most_steps"], "diverged": row.final}
    if row.state == "done":
        fields |= {"series": f"{path}/series", "picture": f"{path}/flow.png", "files": preset(name).files(row)}
        fields["steps"] = row.steps_done
    return Simulation.model_validate(fields)
