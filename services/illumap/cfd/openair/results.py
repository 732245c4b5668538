"""From each direction's run to a simulation's result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from illumap.arrays import Floats
from illumap.cfd.averaging import Mean, mean_of
from illumap.cfd.openair.domain import Domain
from illumap.cfd.openair.tally import Exposed
from illumap.cfd.openair.watch import Watched
from illumap.cfd.solver.open_air import SPEED
from illumap.contracts.simulations import Direction

STEADY = 1e-3  # a lift coefficient that varies less than this has no frequency
Means = dict[str, Mean | None]


def site_speedup(domains: Sequence[Domain], runs: Sequence[Watched]) -> float:
    return sum(
        share * run.exposures[None].speedup.value for (_, share), run in zip(domains[0].scene.winds, runs, strict=True)
    )


def measures(domains: Sequence[Domain], runs: Sequence[Watched], threshold: float | None) -> dict[str, Any]:
    """The fields of an `OpenResult` that come from the flow."""
    scene = domains[0].scene
    shares = np.array([share for _, share in scene.winds])
    sites = [_site(domain, run, threshold) for domain, run in zip(domains, runs, strict=True)]
    zones = [{name: _exposure(run.exposures[name], threshold) for name in domains[0].zones} for run in runs]
    directions = [
        Direction(
            **_flat(site),
            zones={name: _flat(zone) for name, zone in own.items()},
            converged=run.converged,
            direction=direction,
            weight=share,
            strouhal=_frequency(run.series["step"] * SPEED / domains[0].grade.cells, run.series["lift"]),
            steps=run.steps,
        )
        for (direction, share), site, own, run in zip(scene.winds, sites, zones, runs, strict=True)
    ]
    worst = max(directions, key=lambda direction: direction.speedup)
    return _flat(_weighted(sites, shares)) | {
        "zones": {name: _flat(_weighted([own[name] for own in zones], shares)) for name in domains[0].zones},
        "converged": all(run.converged for run in runs),
        "worst_speedup": worst.speedup,
        "worst_direction": worst.direction,
        "directions": directions,
        "threshold": threshold,
        "warnings": domains[0].warnings(),
        "width_m": scene.width,
        "cell_m": domains[0].cell,
        "disc_m": scene.disc,
        "updates": sum(run.updates for run in runs),
        "cpu_seconds": sum(run.cpu_seconds for run in runs),
    }


def _site(domain: Domain, run: Watched, threshold: float | None) -> Means:
    series = {name: values for name, values in run.series.items() if name != "step"}
    series["turbulence"] = series["enstrophy"] * domain.grade.cells**2 / domain.wake[1]
    return _exposure(run.exposures[None], threshold) | {name: mean_of(values) for name, values in series.items()}


def _exposure(exposed: Exposed, threshold: float | None) -> Means:
    area = None if threshold is None else exposed.area_above(threshold)
    return {"speedup": exposed.speedup, "gust": exposed.gust, "area_above": area}


def _weighted(directions: Sequence[Means], shares: Floats) -> Means:
    def combined(means: list[Any]) -> Mean | None:
        if None in means:
            return None
        values, errors = np.array(means, dtype=float).T
        return Mean(float(shares @ values), None if np.isnan(errors).any() else float(np.linalg.norm(shares * errors)))

    return {name: combined([means[name] for means in directions]) for name in directions[0]}


def _flat(means: Means) -> dict[str, Any]:
    return {name + suffix: mean and mean[i] for name, mean in means.items() for i, suffix in enumerate(("", "_se"))}


def _frequency(times: Floats, signal: Floats) -> float | None:
    """The strongest, if the signal holds three of its periods."""
    if len(signal) < 8 or signal.std() < STEADY:
        return None
    points = 16 * len(signal)
    spectrum = np.abs(np.fft.rfft((signal - signal.mean()) * np.hanning(len(signal)), points))
    frequency = float(np.fft.rfftfreq(points, times[1] - times[0])[spectrum.argmax()])
    return frequency if frequency * np.ptp(times) >= 3 else None
