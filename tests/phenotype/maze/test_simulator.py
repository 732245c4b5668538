import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import maze_numpy
from illumap import mlp
from illumap.contracts.maze import walls
from illumap.phenotype.maze import robot
from illumap.phenotype.maze.controller import CODES
from illumap.phenotype.maze.simulator import TOGETHER, drive

WALLS = shapely.union_all([shapely.Polygon(wall) for wall in walls()])


def random_weights(count, hidden=2):
    return np.random.default_rng(hidden).uniform(-1, 1, (count, 10 * hidden + 2))


def layers(weights):
    return mlp.layers_of(weights, (7, weights.shape[1] // 10, 2), "tanh", gain=5)


def wheels(left, right):
    return [mlp.Layers(np.zeros((1, 2, 7)), np.array([[left, right]], float), "identity")]


def test_the_walls_are_the_rings_without_their_gaps():
    for radius, gaps in zip(maze_numpy.RADII, np.degrees(maze_numpy.GAPS), strict=True):
        degrees = np.arange(360) + 0.5
        solid = ~((gaps[:, :1] < degrees) & (degrees < gaps[:, 1:])).any(axis=0)
        for offset in (-2.1, -1.9, 1.9, 2.1):
            at = 200 + 200j + (radius + offset) * np.exp(1j * np.radians(degrees))
            assert (shapely.contains_xy(WALLS, at.real, at.imag) == solid & (abs(offset) < 2)).all()


def test_straight_ahead_it_passes_the_first_gap_and_stops_at_the_second_ring():
    runs = drive(wheels(0.85, 0.85))
    assert runs.path_length[0] == pytest.approx(52 * 1.7)  # it would touch at 96 - 2 - 4
    assert runs.end[0] - 200 == pytest.approx(runs.path_length[0] * np.array([np.sqrt(3) / 2, 1 / 2]))


@given(st.floats(-1, 1), st.floats(0.4, 1))
def test_steady_wheels_drive_an_exact_circle(left, gap):
    right = left - np.copysign(gap, left)
    runs = drive(wheels(left, right), traced=True)
    radius, heading = 4 * (left + right) / (right - left), np.radians(30) + np.arange(3001) * (right - left) / 4
    expected = 200 + 200j - 1j * radius * (np.exp(1j * heading) - np.exp(1j * heading[0]))
    assert runs.trace[0, :, :2] @ [1, 1j] == pytest.approx(expected, abs=1e-8)
    assert runs.path_length[0] == pytest.approx(3000 * abs(left + right), abs=1e-6)


def test_the_wheels_take_no_more_than_full_speed():
    assert drive(wheels(50, -0.5)).path_length == drive(wheels(1, -0.5)).path_length == 1500


@pytest.fixture(scope="module")
def places():
    """Everywhere, and more densely near the rings, with each one's distance from the walls."""
    rng = np.random.default_rng(0)
    radii = np.append(rng.uniform(0, 260, 600), rng.choice(maze_numpy.RADII, 1400) + rng.uniform(-8, 8, 1400))
    at = radii * np.exp(2j * np.pi * rng.random(2000))
    return at, shapely.distance(shapely.points(at.real + 200, at.imag + 200), WALLS)


def test_it_collides_where_shapely_finds_a_wall_within_its_radius(places):
    at, clearance = places
    sure = abs(clearance - 4) > 0.01  # the outlines are polygons
    assert [robot.collides(z.real, z.imag) for z in at[sure]] == (clearance[sure] < 4).tolist()


def test_the_range_finders_see_what_shapely_does(places):
    at = places[0][places[1] > 4][:400]
    heading = np.random.default_rng(1).uniform(0, 2 * np.pi, len(at))
    inputs = np.empty((7, len(at)))
    with np.errstate(invalid="ignore"):
        robot.sense(np.array([at.real, at.imag, np.cos(heading), np.sin(heading)]), inputs, len(at))
    starts = at + 200 + 200j
    for reading, degrees in zip(inputs, (45, -45, 0), strict=False):
        ends = starts + 100 * np.exp(1j * (heading + np.radians(degrees)))
        beams = shapely.linestrings(np.stack([starts, ends], axis=1)[..., None].view(float))
        distances = shapely.distance(shapely.get_point(beams, 0), shapely.intersection(beams, WALLS))
        errors = abs(reading - (1 - 2 * np.nan_to_num(distances, nan=100) / 100))
        assert np.quantile(errors, 0.99) < 1e-3  # a beam that grazes a ring may miss its polygon
    assert inputs == pytest.approx(maze_numpy.sense(at.real, at.imag, heading), abs=1e-9)


def assert_follows(layers, runs):
    """Each step is what NumPy makes of the step before, so chaos has no time to grow."""
    for i, steps in enumerate(runs.steps):
        at, states = runs.trace[i, : steps + 1, :2] @ [1, 1j] - 200 - 200j, runs.trace[i, : steps + 1, 2:]
        one = [mlp.Layers(layer.weights[[i]], layer.bias[[i]], layer.activation) for layer in layers]
        left, right = 2 * mlp.forward(one, states)[0].clip(-1, 1).T
        turn, arc = (right - left) / 8, (left + right) / 2
        heading = np.radians(30) + np.cumsum(turn) - turn
        following = at + arc * np.sinc(turn / (2 * np.pi)) * np.exp(1j * (heading + turn / 2))
        np.testing.assert_allclose(following[:-1], at[1:], atol=1e-9)
        sensed = maze_numpy.sense(at.real, at.imag, heading).T
        np.testing.assert_allclose(states[:, :3], sensed[:, :3], atol=1e-6)
        decided = abs((at * np.exp(-1j * heading)).view(float).reshape(-1, 2)).min(axis=1) > 1e-8
        assert (states[decided, 3:] == sensed[decided, 3:]).all()
        collided = maze_numpy.collides(following.real, following.imag)
        assert not collided[:-1].any()
        assert collided[-1] or steps == 3000
        assert runs.path_length[i] == pytest.approx(abs(arc[:-1]).sum())
        assert runs.end[i] == pytest.approx(runs.trace[i, steps, :2].clip(0, 400))


@pytest.mark.parametrize("hidden", [2, 5])
def test_every_step_agrees_with_numpy(hidden):
    controllers = layers(random_weights(100, hidden))
    runs = drive(controllers, traced=True)
    assert_follows(controllers, runs)
    assert 10 < (runs.steps == 3000).sum() < 90


@pytest.mark.parametrize("activation", CODES)
def test_any_mlp_drives_as_the_shared_pass_computes_it(activation):
    controllers = mlp.layers_of(np.random.default_rng(0).uniform(-1, 1, (3, 55)), (7, 4, 3, 2), activation)
    assert_follows(controllers, drive(controllers, traced=True))


def test_most_whole_episodes_agree_with_numpy_and_the_rest_are_chaotic():
    weights = random_weights(100)
    runs, nudged = drive(layers(weights)), drive(layers(weights * (1 + 1e-13)))
    calm = abs(runs.end - nudged.end).max(axis=1) < 1e-7
    agree = abs(np.column_stack(runs[:3]) - maze_numpy.drive(weights)).max(axis=1) < 1e-3
    assert calm.sum() > 80
    assert agree[calm].mean() > 0.95  # one that drives dead straight has the start on the border of two quadrants


def test_an_episode_is_the_same_to_the_last_bit_in_any_batch():
    weights = random_weights(TOGETHER + 11, 5)
    together = np.column_stack(drive(layers(weights))[:3])
    for rows in ([0], [TOGETHER + 10, 7, 100], np.arange(len(weights))[::-3]):
        assert (np.column_stack(drive(layers(weights[rows]))[:3]) == together[rows]).all()
