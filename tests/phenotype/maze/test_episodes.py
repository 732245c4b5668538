import numpy as np
import pytest
import shapely

import maze_numpy
from illumap.contracts.maze import MAX_TRACED, MAX_WEIGHTS
from illumap.errors import Refusal
from support import problem

WEIGHTS = np.random.default_rng(0).uniform(-1, 1, (6, 22))


def network(*layers, activation="tanh"):
    """Each layer has a row for each neuron, with the bias last."""
    return {
        "layers": [{"weights": w[:, :-1].tolist(), "bias": w[:, -1].tolist(), "activation": activation} for w in layers]
    }


def as_network(row):
    return network(5 * row[:16].reshape(2, 8), 5 * row[16:].reshape(2, 3))


def test_the_world_has_nine_walls_of_the_right_area(client):
    world = client.maze()
    area = sum(
        4 * radius * (2 * np.pi - np.ptp(gaps, axis=1).sum())
        for radius, gaps in zip((52, 96, 139), maze_numpy.GAPS, strict=True)
    )
    assert (len(world.walls), world.start) == (9, (200, 200))
    assert sum(shapely.Polygon(wall).area for wall in world.walls) == pytest.approx(area, rel=1e-4)


def test_weights_and_networks_of_mixed_shapes_keep_their_order(client):
    alone = client.drive(weights=WEIGHTS)
    assert len({episode.path_length for episode in alone}) == len(WEIGHTS)
    assert alone[0].path is alone[0].states is None
    assert client.drive(weights=[WEIGHTS[0], np.zeros(52), WEIGHTS[1]])[::2] == alone[:2]

    straight = network(np.array([[0] * 7 + [0.85]] * 2), activation="identity")
    first, second, third = client.drive(networks=[as_network(WEIGHTS[0]), straight, as_network(WEIGHTS[1])])
    assert [first, third] == alone[:2]
    assert (second.steps, second.path_length) == (52, pytest.approx(88.4))


def test_paths_and_states_come_on_request_and_states_serve_as_probes(client):
    episodes = client.drive(weights=WEIGHTS, path=True, states=True)
    for episode in episodes:
        assert len(episode.path) == len(episode.states) == episode.steps + 1
        assert episode.path[0] == (200, 200)
        assert np.clip(episode.path[-1], 0, 400).tolist() == [episode.x, episode.y]
        assert shapely.LineString(episode.path).length == pytest.approx(episode.path_length, rel=0.011)  # the chords
    probes = client.make_probes(trajectories=[episode.states for episode in episodes], keep=16)
    states = {tuple(state) for episode in episodes for state in episode.states}
    assert len(states & set(map(tuple, client.probe_rows(probes).tolist()))) == 16


def test_the_client_splits_rows_that_are_too_many_for_one_call(client, server):
    straight = np.zeros((MAX_TRACED + 1, 22))
    straight[:, [18, 21]] = np.linspace(0.2, 0.4, len(straight))[:, None]
    body = {"weights": straight.tolist(), "path": True}
    assert "100 controllers at most" in problem(server.post("/v1/maze/episodes", body), 422)
    speeds = [episode.path_length / episode.steps for episode in client.drive(weights=straight, path=True)]
    assert speeds == pytest.approx(2 * np.tanh(5 * straight[:, 18]))


HUGE = [np.full((2, 8), 1e100), *[np.full((2, 3), 1e100)] * 3, np.array([[1.0, -1, 0]] * 2)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "either weights or networks"),
        ({"weights": [[0] * 22], "networks": [as_network(WEIGHTS[0])]}, "either weights or networks"),
        ({"weights": []}, "at least 1 item"),
        ({"weights": [[0] * 22, [0] * 23]}, "has 23 weights"),
        ({"weights": [[0, 0]]}, "has 2 weights"),
        ({"weights": [0] * 22}, "weights.0"),
        ({"weights": [[0] * 21 + ["NaN"]]}, "finite"),
        ({"weights": [[0] * (MAX_WEIGHTS // 10 * 10 + 12)]}, "send fewer"),
        ({"networks": [network(np.zeros((2, 7)))]}, "has 6 inputs and 2 outputs"),
        ({"networks": [network(np.zeros((3, 8)))]}, "has 7 inputs and 3 outputs"),
        ({"networks": [as_network(WEIGHTS[0]), network(*HUGE, activation="identity")]}, "networks.1: its outputs"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(server, body, words):
    assert words in problem(server.post("/v1/maze/episodes", body), 422)


def test_a_function_or_module_cannot_drive(client):
    with pytest.raises(Refusal, match="an MLP's layers"):
        client.drive(networks=[np.tanh])
