"""From a request to the definition that a study runs with."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError

from illumap.contracts.definitions import Definition, StudyRequest
from illumap.contracts.footprints import Footprint
from illumap.contracts.models import MAX_ROWS
from illumap.contracts.strategies import MAX_BATCH
from illumap.errors import Refusal, refusal_of
from illumap.search.problems import PROBLEMS, Problem
from illumap.search.sites.measures import names_on
from illumap.search.sites.settling import settle

R = TypeVar("R", bound=StudyRequest)

GENERATIONS = 4096  # the thesis's; a larger MAP-Elites study gets larger batches, not more of them
OVERLAPS = 24  # this share of the budget may be out at once, so that a larger study keeps more workers busy


def _no_uploads(id: str) -> Footprint:
    raise Refusal("give this region as polygons, not as an upload")


def define(request: StudyRequest, footprint: Callable[[str], Footprint] = _no_uploads) -> Definition:
    """Lays the request over its problem's defaults, and settles its site and the `auto` strategy."""
    fields = request.model_dump(exclude_unset=True, exclude_none=True, exclude={"reference"})
    problem = None
    if request.problem is not None:
        if (problem := PROBLEMS.get(request.problem)) is None:
            raise Refusal(
                f"there is no problem {request.problem!r}; choose from {', '.join(PROBLEMS)}", field="problem"
            )
        defaults = {"name": request.problem, "evaluator": {"kind": "built-in"}, **problem.defaults}
        defaults |= problem.tailor(request)
        merged = ("strategy", "simulation", "evaluator")
        fields = defaults | fields | {key: defaults[key] | fields.get(key, {}) for key in merged if key in defaults}
        if problem.simulates and fields["simulation"]["preset"] != defaults["simulation"]["preset"]:
            raise Refusal("wind runs the open preset, and wind-thesis the thesis's", field="simulation.preset")
        if problem.on_a_site:
            fields |= settle(_valid(StudyRequest, fields), footprint)
    elif missing := [key for key in ("parameters", "objective", "features") if key not in fields]:
        raise Refusal("name a built-in problem, or give parameters, objective and features", field=missing[0])

    strategy, budget = fields.get("strategy", {}), fields.get("budget", request.budget)
    if strategy.get("name", "auto") == "auto":
        by_budget = {"name": "expected-gain"} if budget <= MAX_ROWS else {"name": "map-elites", "mutation": "iso-line"}
        strategy = by_budget | {key: value for key, value in strategy.items() if key != "name"}
    if strategy["name"] == "expected-gain" and fields.get("evaluator", {}).get("kind") != "built-in":
        strategy.setdefault("batch", 1)  # as many as are asked for, so that each ask sees every result so far
    if strategy["name"] == "expected-gain" and "overlap" in strategy.keys() - request.strategy.model_fields_set:
        strategy["overlap"] = max(strategy["overlap"], budget // OVERLAPS)
    if strategy["name"] == "map-elites":
        strategy.setdefault("batch", min(max(budget // GENERATIONS, 16), MAX_BATCH))
    definition = checked(fields | {"strategy": strategy})
    _check(definition, problem)
    return definition


def checked(fields: dict[str, Any]) -> Definition:
    return _valid(Definition, fields)


def _valid(model: type[R], fields: dict[str, Any]) -> R:
    try:
        return model.model_validate(fields)
    except ValidationError as invalid:
        raise refusal_of(invalid) from None


def _check(definition: Definition, problem: Problem | None) -> None:
    computed = problem is not None and problem.evaluate is not None
    if definition.strategy.name == "sail" and not computed:
        raise Refusal("sail needs a problem whose features are all cheap; use sphen or auto", field="strategy")
    if definition.simulation is not None and not (problem and problem.simulates):
        raise Refusal("only the wind problems run simulations; leave this out", field="simulation")
    if definition.evolution is not None and definition.problem != "evolve":
        raise Refusal("only the problem evolve has an evolution; leave this out", field="evolution")
    if definition.maze is not None and definition.problem != "maze":
        raise Refusal("only the problem maze has a maze; leave this out", field="maze")
    if definition.designs is not None and not (problem and problem.on_a_site):
        raise Refusal("only the problem wind has a site; leave this out", field="designs")
    if problem is None:
        if definition.evaluator.kind == "built-in":
            raise Refusal("name a built-in problem, or use the external evaluator", field="evaluator")
        return

    problem.check(definition)
    names = [p.name for p in definition.parameters]
    site = definition.simulation and definition.simulation.site
    values = names_on(site) if site else problem.values
    if unknown := [name for name in definition.needed if name not in (*values, *names)]:
        raise Refusal(f"{definition.problem} has no value {unknown[0]!r}; it records {', '.join(values)}")
    if any(p.choices for p in definition.parameters):
        raise Refusal(f"{definition.problem} takes numbers, not choices", field="parameters")
    if problem.outlines is not None:
        genes = problem.defaults["parameters"]
        if names != [gene["name"] for gene in genes] or any(
            p.low < gene["low"] or p.high > gene["high"] for p, gene in zip(definition.parameters, genes, strict=True)
        ):
            raise Refusal(
                f"{definition.problem} takes r0 to r7 within [0.01, 1], then a0 to a7 within [-π/4, π/4]",
                field="parameters",
            )
