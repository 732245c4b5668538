"""Wind nuisance around a building's footprint (Hagg 2021, section 4.1.5)."""

from dataclasses import replace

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
    cheap=_geometry,
    outlines=express,
)

WIND = replace(
    WIND_THESIS,
    defaults={
        **WIND_THESIS.defaults,
        "simulation": {"preset": "thesis", "steps": 40_000},
        "strategy": {"overlap": 8},
        "budget": 192,
    },
)
