import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from illumap.outlines import GENE_HIGH, GENE_LOW, express
from illumap.search.problems import PROBLEMS
from illumap.search.problems.polygons import measure


def evaluate(problem, *designs):
    return PROBLEMS[problem].evaluate(np.array(designs, dtype=float))


def repaired_areas(genomes):
    return shapely.area(shapely.make_valid(shapely.polygons(express(genomes))))


def test_the_regular_octagon_has_the_values_of_the_authors_code():
    values = evaluate("polygons", [1] * 8 + [0] * 8)
    assert values["area"] == pytest.approx(0.7066630262, abs=1e-10)
    assert values["perimeter"] == pytest.approx(3.0492017819, abs=1e-10)
    assert values["symmetry"] == pytest.approx(0.98899, abs=1e-5)


def test_areas_are_those_of_the_repaired_shapes():
    genomes = np.random.default_rng(0).uniform(GENE_LOW, GENE_HIGH, (300, 16))
    assert not shapely.is_valid(shapely.polygons(express(genomes))).all()
    np.testing.assert_allclose(measure(genomes)["area"], repaired_areas(genomes), atol=1e-9)


@given(st.lists(st.floats(0, 1), min_size=16, max_size=16))
def test_every_polygon_has_possible_values(shares):
    values = measure(GENE_LOW + np.array([shares]) * (GENE_HIGH - GENE_LOW))
    assert 0.5 < values["symmetry"] <= 1
    assert 0 <= values["area"] <= values["perimeter"] ** 2 / (4 * np.pi)


@pytest.mark.parametrize("problem", ["sphere", "rastrigin"])
def test_projected_problems_run_from_the_far_corner_to_the_shifted_optimum(problem):
    values = evaluate(problem, [2.048] * 10, [-5.12] * 10, range(-5, 5))
    np.testing.assert_allclose(values["quality"][:2], [100, 0], atol=1e-12)
    assert (values["first_half"][2], values["second_half"][2]) == (-15, 10)


def test_rastrigin_has_the_textbook_ripples():
    loss = 100 - evaluate("rastrigin", [3.048, 2.048], [2.548, 2.048])["quality"]
    assert loss[1] / loss[0] == pytest.approx(20.25)


def test_the_arm_reaches_where_its_joints_point():
    values = evaluate("arm", [0, 0, 0, 0], [np.pi / 2] * 4, [np.pi / 2, 0, -np.pi / 2, 0], [np.pi, -np.pi] * 2)
    np.testing.assert_allclose(values["tip_x"], [4, 0, 2, 0], atol=1e-12)
    np.testing.assert_allclose(values["tip_y"], [0, 0, 2, 0], atol=1e-12)
    np.testing.assert_allclose(values["quality"], [100, 100, 87.5, 0], atol=1e-12)
