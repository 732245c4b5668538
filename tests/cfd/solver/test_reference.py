"""Full-length runs against the thesis author's. benchmarks/solver_reference.py runs all 17 shapes."""

import json
from pathlib import Path

import numpy as np
import pytest

from illumap.cfd.solver import cpu, thesis_flow

SHAPES = Path(__file__).resolve().parents[4] / "shared/data/flow/reference-shapes.json"


@pytest.mark.skipif(not SHAPES.exists(), reason=f"the reference shapes are not at {SHAPES}")
@pytest.mark.parametrize("name", ["circle-0.6", "star-0.5"])
def test_the_means_match_the_thesis(name):
    [shape] = [shape for shape in json.loads(SHAPES.read_text()) if shape["name"] == name]
    run = cpu.simulate(thesis_flow(np.array([list(row) for row in shape["mask"]]) == "1", steps=100_000))
    late = run.step > 50_000
    assert run.u_max[late].mean() == pytest.approx(shape["u_max"], rel=0.07)
    assert run.enstrophy[late].mean() == pytest.approx(shape["enstrophy"], rel=0.15)
