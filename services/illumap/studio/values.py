"""A simulation's results as named numbers."""

from illumap.contracts.simulations import Exposure, Measures, Peaks, Result, Settings

OVERALL = [*(name for name in Measures.model_fields if name != "zones"), "worst_speedup", "worst_direction"]


def names_for(settings: Settings) -> list[str]:
    """Those that a simulation with these settings may have, the speed-up first."""
    if settings.preset == "thesis":
        return list(Peaks.model_fields)
    zones = settings.site.zones if settings.site else []
    overall = dict.fromkeys([*Exposure.model_fields, *OVERALL])
    return [*overall, *(f"{zone.name}.{name}" for zone in zones for name in Exposure.model_fields)]


def measured(result: Result) -> dict[str, float]:
    fields = result.model_dump()
    values = {name: fields.get(name) for name in OVERALL}
    values |= {
        f"{zone}.{name}": v for zone, exposure in fields.get("zones", {}).items() for name, v in exposure.items()
    }
    return {name: float(value) for name, value in values.items() if value is not None}
