import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from illumap.errors import Refusal
from support import ROOT, problem


def test_drawn_probes_fill_their_box_and_are_the_same_every_time(client):
    box = {"low": [0, -5], "high": [1, 5], "count": 64}
    sobol, uniform = (client.make_probes(kind=kind, **box) for kind in ("sobol", "random"))
    assert client.make_probes(kind="sobol", **box) == sobol != client.make_probes(kind="sobol", seed=1, **box)
    units = [qmc.scale(client.probe_rows(each), box["low"], box["high"], reverse=True) for each in (sobol, uniform)]
    assert (np.histogram2d(*units[0].T, bins=8, range=[(0, 1)] * 2)[0] == 1).all()
    assert qmc.discrepancy(units[0]) < qmc.discrepancy(units[1]) < 0.05
    assert sobol in client.probe_sets()


def test_a_tables_rows_are_probes_however_it_was_saved(client, mlp, tmp_path):
    (tmp_path / "a.csv").write_text("kind,b,a\nx,0.5,1\ny,-2,3\n")
    (tmp_path / "b.csv").write_bytes("\ufeffkind;b;a\r\nx;0,5;1\r\n\r\ny;-2;3\r\n".encode())
    probes = client.make_probes(file=tmp_path / "a.csv", ignore="kind")
    assert probes == client.make_probes(file=tmp_path / "b.csv", inputs=["b", "a"])
    assert (probes.names, client.probe_rows(probes).tolist()) == (["b", "a"], [[0.5, 1], [-2, 3]])
    with pytest.raises(Refusal, match="'kind' holds text"):
        client.phenotypes([mlp(3, 1)], client.make_probes(file=tmp_path / "a.csv"))


def test_thinned_trajectories_keep_the_distances_of_other_networks(client, mlp, rng):
    walks = [np.tanh(rng.normal(0, 0.3, (length, 4)).cumsum(axis=0)) for length in rng.integers(20, 60, 20)]
    whole, states = client.make_probes(trajectories=walks), np.vstack(walks)
    known, others = ([mlp(4, 3, 2) for _ in range(count)] for count in (200, 40))

    def error(probes):
        ratios = pdist(client.phenotypes(others, probes)) / pdist(client.phenotypes(others, whole))
        return np.log(ratios).std()

    by_chance = min(error(rng.permutation(states)[:12]) for _ in range(5))
    for guide in ({}, {"networks": known}):
        kept = client.probe_rows(client.make_probes(probes=whole, keep=12, **guide))
        assert len({*map(tuple, kept)} & {*map(tuple, states)}) == len(kept) == 12
        assert error(kept) < by_chance


def test_thinning_keeps_where_the_networks_differ_and_repeats_no_state(client):
    rows = [[0.0]] * 50 + [[1], [2], [3], [3], [4]]
    bumps = [lambda x, height=height: height * (x == 3) for height in range(3)]
    assert client.probe_rows(client.make_probes(rows=rows, keep=1, networks=bumps)).tolist() == [[3]]
    assert client.probe_rows(client.make_probes(rows=rows, keep=5)).ravel().tolist() == [0, 1, 2, 3, 4]
    assert client.make_probes(rows=rows, keep=7).count == 7


def test_a_data_set_gives_its_training_rows_as_its_networks_take_them(client):
    dataset = client.upload_dataset(ROOT / "examples/concrete.csv", target="strength")
    rows = client.probe_rows(client.make_probes(dataset=dataset.id))
    assert rows.shape == (dataset.split.training, dataset.encoding.inputs)
    assert_allclose(rows[:, :3].mean(axis=0), 0, atol=1e-5)  # only the training rows are centred exactly
    assert (rows[:, 3:].sum(axis=1) == 1).all()


def test_probes_outlive_the_sets_that_use_them(client, mlp):
    stored = client.start_phenotype_set([mlp(1, 1)], [[0.25], [7]])
    assert_allclose(client.probe_rows(stored.probes), [[0.25], [7]])
    with pytest.raises(Refusal, match="delete them first"):
        client.delete_probes(stored.probes)
    client.delete_phenotype_set(stored)
    client.delete_probes(stored.probes)
    with pytest.raises(Refusal, match="there is no probe set"):
        client.probe_rows(stored.probes)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "give one of kind, rows"),
        ({"kind": "sobol"}, "how many inputs"),
        ({"kind": "sobol", "inputs": 3, "low": [0, 0]}, "one for each of the 3"),
        ({"kind": "random", "low": [0, 2]}, "low is above high for input 1"),
        ({"kind": "random", "inputs": 20_000, "count": 250_000}, "too many"),
        ({"rows": [[1, 2], [3]]}, "row 1 has 1 values but row 0 has 2"),
        ({"rows": [[1, None]]}, "[0][1] is nan"),
        ({"rows": [1, 2]}, "lists of numbers"),
        ({"rows": {"shape": [2, 2], "data": "AAAA"}}, "3 bytes are not"),
        ({"rows": [[1]], "count": 1}, "give keep"),
        ({"rows": [[1]], "keep": 2}, "only 1 probes"),
        (
            {"rows": [[1], [2]], "keep": 1, "networks": [{"kind": "mlp", "layers": [{"weights": [[1]]}]}]},
            "at least two",
        ),
        ({"trajectories": [[[1]], [[1, 2]]]}, "has 1 inputs and another 2"),
    ],
)
def test_refusals(server, body, message):
    assert message in problem(server.post("/v1/probes", body), 422)
