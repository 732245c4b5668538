"""From a request to the definition that a study runs with."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeVar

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
FEWEST_OVERLAPS = 3  # and no more than this share, however many work, or the models would have little to choose
OUT_A_CORE = 2  # results are taken in order, so a core needs a simulation in reserve
OUT_A_GPU = 16  # together they have more tiles than an H100 has multiprocessors


class Workers(NamedTuple):
    """Those that simulate."""

    cores: int
    gpus: int = 0


def _no_uploads(id: str) -> Footprint:
    raise Refusal("give this region as polygons, not as an upload")


def define(
    request: StudyRequest, footprint: Callable[[str], Footprint] = _no_uploads, workers: Workers | None = None
) -> Definition:
    """Lays the request over its problem's defaults, and settles its site and its strategy."""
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
        if "simulation" in defaults and fields["simulation"]["preset"] != defaults["simulation"]["preset"]:
            raise Refusal("wind runs the open preset, and wind-thesis the thesis's", field="simulation.preset")
        if "designs" in problem.fields:
            fields |= settle(_valid(StudyRequest, fields), footprint)
    elif missing := [key for key in ("parameters", "objective", "features") if key not in fields]:
        raise Refusal("name a built-in problem, or give parameters, objective and features", field=missing[0])

    definition = checked(fields | {"strategy": _strategy(request, fields, workers or Workers(1))})
    _check(definition, problem)
    return definition


def _strategy(request: StudyRequest, fields: dict[str, Any], workers: Workers) -> dict[str, Any]:
    """With the settings that follow from the budget, the evaluator and the workers."""
    strategy, budget = fields.get("strategy", {}), fields.get("budget", request.budget)
    is_built_in = fields.get("evaluator", {}).get("kind") == "built-in"
    if strategy.get("name", "auto") == "auto":
        by_budget = {"name": "expected-gain"} if budget <= MAX_ROWS else {"name": "map-elites", "mutation": "iso-line"}
        strategy = by_budget | {key: value for key, value in strategy.items() if key != "name"}
    if strategy["name"] == "expected-gain" and not is_built_in:
        strategy.setdefault("batch", 1)  # as many as are asked for, so that each ask sees every result so far
    if strategy["name"] == "map-elites":
        strategy.setdefault("batch", min(max(budget // GENERATIONS, 16), MAX_BATCH))
    if "overlap" in strategy.keys() - request.strategy.model_fields_set:  # the problem's, which is the least
        free = budget // OVERLAPS * (strategy["name"] == "expected-gain")
        busy = max(OUT_A_CORE * workers.cores, OUT_A_GPU * workers.gpus) * is_built_in
        strategy["overlap"] = max(strategy["overlap"], free, min(busy, budget // FEWEST_OVERLAPS, MAX_BATCH))
    return strategy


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
    for field in dict.fromkeys(field for each in PROBLEMS.values() for field in each.fields):
        if getattr(definition, field) is not None and not (problem and field in problem.fields):
            takers = " or ".join(name for name, each in PROBLEMS.items() if field in each.fields)
            raise Refusal(f"only the problem {takers} takes this; leave it out", field=field)
    if problem is None:
        if definition.evaluator.kind == "built-in":
            raise Refusal("name a built-in problem, or use the external evaluator", field="evaluator")
        return

    problem.check(definition)
    names = [p.name for p in definition.parameters]
    values = names_on(definition.site) if definition.site else problem.values
    if unknown := [name for name in definition.needed if name not in (*values, *names)]:
        near = [name for name in values if name == f"{unknown[0]}.speedup"] or get_close_matches(
            unknown[0], values, 1, 0.8
        )
        remedy = f"did you mean {near[0]!r}?" if near else f"it records {', '.join(values)}"
        raise Refusal(f"{definition.problem} has no value {unknown[0]!r}; {remedy}")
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
