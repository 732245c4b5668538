"""Wind nuisance around a building's footprint (Hagg 2021, section 4.1.5)."""

from illumap.arrays import Floats
from illumap.outlines import express
from illumap.search.history import Values
from illumap.search.problems.polygons import AREA, GENES, measure
from illumap.search.problems.problem import Problem


def _geometry(genomes: Floats) -> Values:
    measured = measure(genomes)
    return {"area": measured["area"], "perimeter": measured["perimeter"]}


WIND_THESIS = Problem(
    defaults={
        "parameters": GENES,
        "objective": {
            "name": "u_max",
            "goal": "min",
            "low": 0.05,
            "high": 0.2,
            "threshold": 0.12,
            "label": "Peak wind speed, u_max (lattice units)",
        },
        "features": [
            {**AREA, "label": "Footprint area (share of the plot)"},
            {"name": "enstrophy", "low": 0.15, "high": 1.1, "label": "Turbulence (enstrophy, lattice units)"},
        ],
        "simulation": {"preset": "thesis", "steps": 100_000},
        "strategy": {"name": "sphen", "overlap": 8},
        "budget": 1024,
    },
    values=("u_max", "u_max_se", "enstrophy", "enstrophy_se", "area", "perimeter"),
    evaluate=None,
    runner="simulated",
    workers=("cfd",),
    fields=("simulation",),
    cheap=_geometry,
    outlines=express,
)

WIND = Problem(
    defaults={"simulation": {"preset": "open"}, "strategy": {"overlap": 8}, "budget": 192},
    values=(),
    evaluate=None,
    runner="sited",
    workers=("cfd",),
    fields=("simulation", "designs"),  # its parameters, values and shapes follow from the site, in `sites`
)
SQUARE_PLOT = [(-20.0, -20.0), (20.0, -20.0), (20.0, 20.0), (-20.0, 20.0)]
BASELINE_BLOCK = [(-12.0, -12.0), (12.0, -12.0), (12.0, 12.0), (-12.0, 12.0)]
# On that plot at draft. Any other study takes its ranges from its first samples.
RANGES = {"speedup": {"low": 1.15, "high": 1.55}, "turbulence": {"low": 1.4, "high": 5.4}}
