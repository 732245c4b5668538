"""What the commands print about wind studies and simulations."""

import math
from collections.abc import Sequence
from pathlib import Path

from illumap.contracts.definitions import Definition
from illumap.contracts.results import Archive
from illumap.contracts.simulations import Estimate, Exposure, Measures, OpenResult
from illumap.contracts.studies import Sample, Study, StudyEstimate
from illumap.search.sites.measures import EARLIER
from illumap.search.wording import is_the_baselines

EXPOSURE = ("speedup", "gust", "area_above")
FORCES = ("turbulence", "drag", "lift")


def designs(definition: Definition) -> str:
    assert definition.designs
    low, high = definition.designs.area.low, definition.designs.area.high
    kind = "variations of your footprint" if definition.designs.footprint else "eight-point polygons"
    areas = f"{low:,g}" if low == high else f"{low:,g} to {high:,g}"
    return f"The designs are {kind} of {areas} m², inside the plot."


def study_estimate(estimate: StudyEstimate) -> str:
    on = f"{estimate.cores} core{'s' * (estimate.cores > 1)}"
    return f"Expect about {duration(estimate.seconds)} on {on}. A simulation has {simulation_estimate(estimate.each)}"


def simulation_estimate(each: Estimate) -> str:
    winds = f"{each.directions} direction{'s' * (each.directions > 1)}"
    return (
        f"{each.cells:,} cells, {each.cell_m:.3g} m across among the buildings, and takes about "
        f"{duration(each.seconds)} on one core for {winds}."
    ) + "".join(f"\n{warning}" for warning in each.warnings)


def duration(seconds: float) -> str:
    for unit, size, until in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < until * size:
            return f"{seconds / size:.2g} {unit}"
    return f"{seconds / 86400:,.0f} days"


def summary(study: Study, archive: Archive) -> str:
    objective = archive.objective
    text = f"{len(archive.elites):,} of {archive.cells:,} cells hold an evaluated design"
    if objective.threshold is not None:
        within = sum(objective.is_met(elite.standing(objective.name)) for elite in archive.elites)
        bar = (
            "no worse than the baseline's"
            if is_the_baselines(study.definition, objective)
            else "within the threshold of"
        )
        text += f", {within:,} of them {bar} {objective.threshold:.4g} for {objective.name}"
    if study.failed:
        text += f". {study.failed:,} designs could not be evaluated{', earlier ones included' * bool(study.given)}"
    text += "."
    return f"{text}\n{study.caveat}" if study.caveat else text


def wrote(paths: Sequence[Path]) -> str:
    *most, last = map(str, paths)
    return f"Wrote {', '.join(most)} and {last}." if most else f"Wrote {last}."


def refinement(study: Study, samples: Sequence[Sample], first: Study) -> str:
    """Each value as it was in the first study, and as it is now."""
    origin = study.definition.reference.origin
    assert origin
    names = list(origin.samples[0].values)

    def row(title: str, now: dict[str, float | None], before: dict[str, float | None]) -> list[str]:
        changes = (f"{_number(before.get(n))} -> {_number(now.get(n), now.get(f'{n}_se'))}" for n in names)
        return [title, f"{now.get('area') or 0:,.0f}", *changes]

    rows = []
    for sample in samples:
        before = {name: sample.values.get(EARLIER + name) for name in ("id", *names)}
        area = float(sample.parameters.get("area") or sample.values.get("area") or 0)
        if sample.values:
            rows.append(row(f"{before['id'] or 0:.0f} -> {sample.id}", sample.values | {"area": area}, before))
    if (now := study.definition.reference.baseline) and (then := first.definition.reference.baseline):
        rows.append(row("baseline", now.values, then.values))
    return _table(["sample", "area (m²)", *names], rows)


def open_result(result: OpenResult) -> list[str]:
    exposure = EXPOSURE if result.threshold is not None else EXPOSURE[:2]
    flows: dict[str, Measures] = {f"{d.direction:g}° ({d.weight:.0%})": d for d in result.directions}
    notes = []
    if len(flows) > 1:
        flows["weighted mean"] = result
        notes.append(
            f"The worst direction is {result.worst_direction:g}°, with a speed-up of {result.worst_speedup:.3g}."
        )
    names = [*exposure, *FORCES]
    tables = [_table(["wind from", *names], [[title, *_numbers(flow, names)] for title, flow in flows.items()])]
    if result.zones:
        tables.append(_table(["zone", *exposure], [[name, *_numbers(z, exposure)] for name, z in result.zones.items()]))
    notes.append(
        f"Speeds are over the free wind's, averaged over a disc of {result.disc_m:.3g} m; ± is a standard error."
    )
    if result.threshold is not None:
        whose = ", the baseline's" if result.baseline else ""
        notes.append(f"area_above is in m², from a speed-up of {result.threshold:.3g}{whose}.")
    if not result.converged:
        notes.append(f"The run ended before its errors met the target of {result.fidelity} fidelity.")
    return [*tables, *notes, *result.warnings]


def _numbers(result: Exposure, names: Sequence[str]) -> list[str]:
    return [_number(getattr(result, name), getattr(result, f"{name}_se")) for name in names]


def _number(value: float | None, error: float | None = None) -> str:
    """To the error's first digit or two."""
    if value is None:
        return "-"
    if not error:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    places = min(max(-math.floor(math.log10(error / 2)), 0), 5)
    return f"{value:,.{places}f} ± {error:,.{places}f}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """As wide as it needs to be: Rich's tables would break numbers to fit."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = ("   ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))
    return "\n".join(["", *lines, ""])
