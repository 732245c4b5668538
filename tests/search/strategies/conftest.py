import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[3] / "benchmarks"))  # for the harness

from harness import Study

SMALL_SEARCH = {"batch": 16, "generations": 24, "children": 32}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def bowl(x):
    return {"y": 1 - ((x - 0.6) ** 2).mean(axis=1), "u": x[:, :2].mean(axis=1), "v": x[:, -2:].mean(axis=1)}


@pytest.fixture
def study():
    """Makes a study of a user's own problem: by default a bowl in the unit cube, on an 8 x 8 map."""

    def make(strategy, *, change=lambda x, values: values, size=4, **fields):
        defaults = {
            "parameters": [{"name": f"x{i}", "low": 0, "high": 1} for i in range(size)],
            "objective": {"name": "y", "goal": "max", "low": 0.5, "high": 1},
            "features": [{"name": name, "low": 0, "high": 1, "bins": 8} for name in "uv"],
            "strategy": SMALL_SEARCH | ({"name": strategy} if isinstance(strategy, str) else strategy),
        }
        return Study(lambda x: change(x, bowl(x)), **defaults | fields)

    return make
