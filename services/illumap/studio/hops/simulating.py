"""The component that simulates curves."""

from collections import defaultdict
from typing import Any

from illumap.contracts.base import ENDED
from illumap.contracts.simulations import CAVEAT, OpenResult, Settings, Simulation, named_values
from illumap.contracts.tools import MAX_HOPS_DESIGNS, MAX_HOPS_WAIT_SECONDS
from illumap.errors import Refusal, Unavailable
from illumap.studio.hops import sites
from illumap.studio.hops.inputs import SETTINGS, with_settings
from illumap.studio.hops.protocol import REFRESH, Call, Component, Port, Tree
from illumap.studio.hops.reader import shapes_in
from illumap.studio.waits import ended
from illumap.web.app import context

OWN_OUTPUTS = {"Speedup": "speedup", "SpeedupError": "speedup_se", "Gust": "gust", "Turbulence": "turbulence"}


def _solve(call: Call) -> dict[str, Any]:
    fields, footprint = sites.settings_in(call)
    fields["site"].setdefault("baseline", footprint)
    settings, branches = Settings.model_validate(with_settings(call, fields)), call["Footprint"]
    if len(branches) > MAX_HOPS_DESIGNS:
        raise Refusal(f"give at most {MAX_HOPS_DESIGNS} branches, not {len(branches):,}", field="Footprint")
    if not 0 <= (wait := call["Wait"] or 0) <= MAX_HOPS_WAIT_SECONDS:
        raise Refusal(f"give 0 to {MAX_HOPS_WAIT_SECONDS} seconds, since Hops gives up after 100", field="Wait")
    shapes = shapes_in(call, {f"Footprint {path}": curves for path, curves in branches.items()})

    cfd = context().cfd
    started: dict[str, Simulation] = {}
    for path, shape in zip(branches, shapes, strict=True):
        if call.left(MAX_HOPS_WAIT_SECONDS) < 0:
            raise Unavailable(f"only {len(started)} designs could be started before Hops gives up; give fewer at once")
        try:
            started[path] = cfd.start_simulation(sites.region_of(shape), **dict(settings))
        except Refusal as refusal:
            raise Refusal(str(refusal), field=f"Footprint {path}", status=refusal.status) from None

    names = settings.value_names
    outputs: dict[str, Tree] = defaultdict(dict)
    for (path, first), shape in zip(started.items(), shapes, strict=True):
        simulation = ended(first, cfd.simulation, call.left(wait))
        values = named_values(simulation.result) if simulation.result else {}
        _report(call, f"Footprint {path}", simulation)
        row: Tree = {
            output: [values[name]] if values.get(name) is not None else [] for output, name in OWN_OUTPUTS.items()
        }
        row |= {"Area": [shape.area], "State": [simulation.state], "Id": [simulation.id]}
        row["Values"] = [values.get(name) for name in names] if values else []
        for output, items in row.items():
            outputs[output][path] = items
    return {**outputs, "ValueNames": names}


def _report(call: Call, field: str, simulation: Simulation) -> None:
    if isinstance(simulation.result, OpenResult):
        call.warnings += simulation.result.warnings
        return
    call.lasting &= simulation.diverged
    if simulation.state in ENDED:
        call.errors.append(f"{field} is {simulation.state}: {simulation.reason or 'recompute to run it again'}")
    else:
        call.warnings.append(f"{field} is still {simulation.state}; change Refresh, or recompute, to look again")


SIMULATE = Component(
    _solve,
    f"The wind around a footprint. {CAVEAT}",
    [
        Port("Footprint", "Curve", "Each branch is one design: its outlines and courtyards.", "tree"),
        *sites.INPUTS,
        SETTINGS,
        Port("Wait", "Number", "Seconds to wait for results. The simulations run on.", default=MAX_HOPS_WAIT_SECONDS),
        REFRESH,
    ],
    [
        Port("Speedup", "Number", "The highest mean speed, over the free wind.", "tree"),
        Port("SpeedupError", "Number", "Its standard error.", "tree"),
        Port("Gust", "Number", "The highest mean plus three standard deviations, over the free wind.", "tree"),
        Port("Turbulence", "Number", "Dimensionless enstrophy.", "tree"),
        Port("Area", "Number", "Of the floor, in m².", "tree"),
        Port("Values", "Number", "Every result, zones included; NaN where there is none.", "tree"),
        Port("ValueNames", "Text", "Their names.", "list"),
        Port("State", "Text", "queued, running, done, failed or cancelled.", "tree"),
        Port("Id", "Text", "The simulation's.", "tree"),
    ],
)
