"""What pictures and printed summaries say alike."""

from illumap.contracts.definitions import Definition, Objective
from illumap.contracts.simulations import Settings
from illumap.search.sites.measures import label_of


def runs(count: int, settings: Settings | None) -> str:
    plural = "" if count == 1 else "s"
    if settings is None:
        return f"{count:,} evaluation{plural}"
    text = " ".join(filter(None, [f"{count:,}", settings.fidelity, f"simulation{plural}"]))
    if settings.steps:
        text += f" of {settings.steps:,} steps"
    if settings.site and (directions := sum(wind.weight > 0 for wind in settings.site.wind)) > 1:
        text += f" in {directions} directions"
    return text


def label_in(definition: Definition, name: str) -> str | None:
    """Of a value or a parameter: the study's own, or on a site the usual one."""
    labels = {f.name: f.label for f in definition.features} | {definition.objective.name: definition.objective.label}
    settings = definition.simulation if definition.designs else None
    return labels.get(name) or (label_of(name, settings.threshold) if settings else None)


def is_the_baselines(definition: Definition, objective: Objective) -> bool:
    baseline = definition.reference.baseline
    return bool(
        baseline and objective.threshold is not None and baseline.values.get(objective.name) == objective.threshold
    )
