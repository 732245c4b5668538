from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from illumap import dcgp
from illumap.contracts.evolution import Grid
from illumap.errors import Refusal

GRIDS = st.builds(Grid, **dict.fromkeys(Grid.model_fields, st.integers(1, 5)))
GRID = Grid(inputs=2, outputs=1, rows=2, columns=4, levels_back=1, arity=2)


def walk(grid, network):
    """The active nodes and the depth, by recursion."""
    seen = set()

    @cache
    def depth(address):
        if address < grid.inputs:
            return 0
        seen.add(address - grid.inputs)
        return 1 + max(map(depth, network["connections"][address - grid.inputs].tolist()))

    deepest = max(map(depth, network["outputs"].tolist()))
    return sorted(seen), deepest


@given(GRIDS, st.integers(0, 99), st.sampled_from([1e-9, 0.2, 1]))
def test_children_are_legal_differ_where_it_shows_and_keep_their_weights(grid, seed, rate):
    rng = np.random.default_rng(seed)
    parents = dcgp.random(grid, 4, rng)
    children = dcgp.unpack(grid, dcgp.mutate(grid, parents, rng, rate=rate).tobytes())
    assert (children["weights"] == parents["weights"]).all()
    for parent, child, active, depth in zip(
        parents, children, dcgp.active(grid, children), dcgp.depths(grid, children), strict=True
    ):
        for node, sources in enumerate(child["connections"].tolist()):
            backs = [node // grid.rows - (s - grid.inputs) // grid.rows for s in sources if s >= grid.inputs]
            assert all(1 <= back <= grid.levels_back for back in backs)
        assert (np.flatnonzero(active).tolist(), depth) == walk(grid, child)
        shown = walk(grid, parent)[0]
        changed = [(child[name] != parent[name])[shown].any() for name in ("functions", "connections")]
        assert any(changed) or (child["outputs"] != parent["outputs"]).any()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("functions", 6),
        ("connections", 2),  # too far back
        ("connections", 8),  # in its own column
        ("connections", 65535),
        ("outputs", 1),
        ("outputs", 10),
        ("weights", np.nan),
    ],
)
def test_an_illegal_gene_is_refused(name, value):
    networks = dcgp.random(GRID, 2, np.random.default_rng(0))
    networks[name][1, -1] = value
    with pytest.raises(Refusal, match=r"gene|finite"):
        dcgp.unpack(GRID, networks.tobytes())
