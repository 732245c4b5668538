"""The values that a simulation on a site gives."""

from illumap.contracts.simulations import OpenResult, Settings, named_values
from illumap.contracts.sites import Site

GEOMETRY = ["area", "perimeter"]
EARLIER = "earlier_"  # starts the names of a sample's values in the study that it was taken from
LABELS = {
    "speedup": "Speed-up (highest mean speed / free wind)",
    "worst_speedup": "Speed-up in the worst direction",
    "gust": "Gust (mean + 3σ, over the free wind)",
    "area_above": "Windy ground (m² with a speed-up over {threshold})",
    "turbulence": "Turbulence (strength of the eddies)",
    "area": "Floor area (m²)",
    "perimeter": "Perimeter (m)",
    "drag": "Drag coefficient",
    "lift": "Lift coefficient",
    "u_max": "Peak speed (at any point, over the free wind)",
    "enstrophy": "Enstrophy (dimensionless)",
    "worst_direction": "Worst direction (° from north)",
    "converged": "Converged (1 for yes)",
    "id": "Design",
    "x": "Shift in x (m)",
    "y": "Shift in y (m)",
    "turn": "Turn (° anticlockwise)",
}


def names_on(site: Site) -> list[str]:
    return [*GEOMETRY, *Settings(site=site).value_names]


def values_of(result: OpenResult) -> dict[str, float | None]:
    """Without the areas above a threshold where there is none."""
    return {
        name: value
        for name, value in named_values(result).items()
        if result.threshold is not None or not kind_of(name).startswith("area_above")
    }


def kind_of(name: str) -> str:
    """The name without its zone."""
    return name.rpartition(".")[2]


def is_speedup(name: str) -> bool:
    return kind_of(name) in ("speedup", "worst_speedup")


def details_on(site: Site) -> list[str]:
    """The values that say little to anyone but an engineer."""
    worst = ["worst_speedup", "worst_direction"] if len(site.wind) == 1 else []
    return ["u_max", "enstrophy", "drag", "lift", "converged", *worst]


def label_of(name: str, threshold: float | None) -> str | None:
    """`threshold` is the simulation's."""
    if name.startswith(EARLIER) and (label := label_of(name.removeprefix(EARLIER), threshold)):
        return f"Earlier {label[0].lower()}{label[1:]}"[:200]
    zone, _, kind = name.rpartition(".")
    label = LABELS.get(kind, "").format(threshold=f"{threshold:g}" if threshold else "the baseline's")
    return label.replace(" (", f" at {zone} (", 1)[:200] if zone and label else label or None
