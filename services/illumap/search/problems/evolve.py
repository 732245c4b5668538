"""Networks for a table, by their size and depth. The search itself is in `evolution`."""

from typing import Any

from illumap import dcgp
from illumap.contracts.definitions import Definition, StudyRequest
from illumap.contracts.evolution import GENERATIONS, MAX_POPULATION_BYTES, Encoding
from illumap.errors import Refusal
from illumap.search.problems.problem import Problem

PARAMETERS = [
    {"name": "generation", "low": 0, "high": 2**31, "integer": True},
    {"name": "parent", "low": -1, "high": 2**31, "integer": True},  # a sample's id; -1 in the first generation
]
SIZE_BINS = 32  # at most


def sized(request: StudyRequest, encoding: Encoding) -> StudyRequest:
    """With the grid that suits its data set."""
    assert request.evolution
    grid = request.evolution.grid(encoding)
    if grid.nodes < grid.outputs:
        raise Refusal(f"{grid.outputs} classes need as many nodes; give more rows", field="evolution.rows")
    if (most := MAX_POPULATION_BYTES // dcgp.record(grid).itemsize) < request.evolution.children:
        raise Refusal(f"a generation holds {most:,} networks of this size at most", field="evolution.children")
    evolution = request.evolution.model_copy(update={"rows": grid.rows, "arity": grid.arity})
    return request.model_copy(update={"evolution": evolution})


def refuse_in_evolution(definition: Definition, what: str) -> None:
    if definition.evolution:
        raise Refusal(f"an evolution has no {what}, since its networks come only from breeding", status=409)


def _tailor(request: StudyRequest) -> dict[str, Any]:
    if (evolution := request.evolution) is None or evolution.rows is None:
        raise Refusal("run `illumap evolve`, or give the id of a table from /v1/datasets", field="evolution.dataset")
    nodes, columns = evolution.rows * evolution.columns, evolution.columns
    return {
        "features": [
            {"name": "nodes", "low": 0.5, "high": nodes + 0.5, "bins": min(nodes, SIZE_BINS), "label": "Active nodes"},
            {"name": "depth", "low": 0.5, "high": columns + 0.5, "bins": columns, "label": "Depth"},
        ],
        "strategy": {"name": "map-elites", "batch": evolution.batch},
        "budget": GENERATIONS * evolution.batch,
    }


def _check(definition: Definition) -> None:
    objective, strategy = definition.objective, definition.strategy
    assert definition.evolution
    fixed = {
        "parameters": [p.model_dump(exclude_defaults=True) for p in definition.parameters] == PARAMETERS,
        "objective": (objective.name, objective.goal) == ("fitness", "min"),
        "strategy": (strategy.name, strategy.batch) == ("map-elites", definition.evolution.batch),
        "evaluator": definition.evaluator.kind == "built-in",
        "noisy": not definition.noisy,  # siblings have equal parameters, and would be averaged as repeats
    }
    for field, holds in fixed.items():
        if not holds:
            raise Refusal("evolve has its own; leave this out, and see the settings under evolution", field=field)


EVOLVE = Problem(
    defaults={
        "parameters": PARAMETERS,
        "objective": {"name": "fitness", "goal": "min", "label": "Fitness (nats a row; lower is better)"},
    },
    values=("fitness", "validation_loss", "training_loss", "early_fitness", "nodes", "depth", "epochs", "epochs_spent"),
    evaluate=None,
    runner="evolving",
    workers=("phenotype",),
    fields=("evolution",),
    tailor=_tailor,
    check=_check,
)
