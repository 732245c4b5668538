"""Point-symmetric polygons by area and perimeter (Hagg 2021, section 4.1.4)."""

import numpy as np

from illumap.arrays import Floats
from illumap.outlines import GENE_HIGH, GENE_LOW, GENE_NAMES, POINTS, express
from illumap.search.history import Values
from illumap.search.problems.problem import Problem

GENES = [
    {"name": name, "low": low, "high": high}
    for name, low, high in zip(GENE_NAMES, GENE_LOW.tolist(), GENE_HIGH.tolist(), strict=True)
]
AREA = {"name": "area", "low": 0.01, "high": 0.6}


def measure(genomes: Floats) -> Values:
    from illumap.search.problems.area import enclosed_areas  # Numba is slow to import

    outlines = express(genomes)
    centred = outlines - outlines.mean(axis=1, keepdims=True)
    asymmetry = np.linalg.norm(centred[:, : POINTS // 2] + centred[:, POINTS // 2 :], axis=2).mean(axis=1)
    return {
        "symmetry": 1 / (1 + asymmetry),
        "area": enclosed_areas(outlines),
        "perimeter": np.linalg.norm(np.diff(outlines, axis=1), axis=2).sum(axis=1),
    }


POLYGONS = Problem(
    defaults={
        "parameters": GENES,
        "objective": {"name": "symmetry", "goal": "max", "low": 0.8, "high": 1},
        "features": [AREA, {"name": "perimeter", "low": 1, "high": 4}],
        # The authors weigh the variance of the raw symmetry by 20, which is 4 on a range a fifth as wide.
        "strategy": {"exploration": 4},
    },
    values=("symmetry", "area", "perimeter"),
    evaluate=measure,
    outlines=express,
)
