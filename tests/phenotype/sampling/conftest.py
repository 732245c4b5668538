from itertools import pairwise

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mlp(rng):
    """Makes a random one, as JSON."""

    def make(*sizes, activation="tanh"):
        layers = [
            {"weights": rng.normal(size=(b, a)).tolist(), "bias": rng.normal(size=b).tolist(), "activation": activation}
            for a, b in pairwise(sizes)
        ]
        return {"kind": "mlp", "layers": layers}

    return make
