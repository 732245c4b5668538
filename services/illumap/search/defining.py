"""From a request to the definition that a study runs with."""

from illumap.contracts.definitions import Definition, StudyRequest
from illumap.contracts.models import MAX_ROWS
from illumap.errors import Refusal
from illumap.search.problems import PROBLEMS, Problem


def define(request: StudyRequest) -> Definition:
    """Lays the request over its problem's defaults and settles the `auto` strategy."""
    fields = request.model_dump(exclude_unset=True, exclude_none=True)
    problem = None
    if request.problem is not None:
        if (problem := PROBLEMS.get(request.problem)) is None:
            raise Refusal(
                f"there is no problem {request.problem!r}; choose from {', '.join(PROBLEMS)}", field="problem"
            )
        defaults = {"name": request.problem, "evaluator": {"kind": "built-in"}, **problem.defaults}
        merged = ("strategy", "simulation", "evaluator")
        fields = (
            defaults
            | fields
            | {key: defaults[key] | fields.get(key, {}) for key in merged if key in defaults}
        )
    elif missing := [key for key in ("parameters", "objective", "features") if key not in fields]:
        raise Refusal("name a built-in problem, or give parameters, objective and features", field=missing[0])

    strategy = fields.setdefault("strategy", {})
    if strategy.get("name", "auto") == "auto":
        if fields.get("budget", request.budget) <= MAX_ROWS:
            strategy["name"] = "expected-gain"
        else:
            fields["strategy"] = {"mutation": "iso-line", **strategy, "name": "map-elites"}
    definition = Definition.model_validate(fields)
    _check(definition, problem)
    return definition


def _check(definition: Definition, problem: Problem | None) -> None:
    computed = problem is not None and problem.evaluate is not None
    if definition.strategy.name == "sail" and not computed:
        raise Refusal(
            "sail needs a problem whose features are all cheap; use sphen or auto", field="strategy"
        )
    if definition.simulation is not None and (problem is None or computed):
        raise Refusal("only the wind problems run simulations; leave this out", field="simulation")
    if problem is None:
        if definition.evaluator.kind == "built-in":
            raise Refusal("name a built-in problem, or use the external evaluator", field="evaluator")
        return

    names = [p.name for p in definition.parameters]
    if unknown := [name for name in definition.needed if name not in (*problem.values, *names)]:
        raise Refusal(
            f"{definition.problem} has no value {unknown[0]!r}; it records {', '.join(problem.values)}"
        )
    if any(p.choices for p in definition.parameters):
        raise Refusal(f"{definition.problem} takes numbers, not choices", field="parameters")
    if problem.outlines is not None:
        genes = problem.defaults["parameters"]
        if names != [gene["name"] for gene in genes] or any(
            p.low < gene["low"] or p.high > gene["high"]
            for p, gene in zip(definition.parameters, genes, strict=True)
        ):
            raise Refusal(
                f"{definition.problem} takes r0 to r7 within [0.01, 1], then a0 to a7 within [-π/4, π/4]",
                field="parameters",
            )
