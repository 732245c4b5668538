import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from illumap.cfd.solver.walls import NUDGE, OPPOSITE, STEPS, Walls, enclosed

GRID = 12, 10
# Halves put corners on cells' centres and edges along links. Some lie beyond the grid.
corners = st.tuples(*[st.integers(-4, 26).map(lambda n: n / 2) | st.floats(1, 9).map(lambda x: round(x, 3))] * 2)
triangles = st.lists(corners, min_size=3, max_size=3).map(shapely.Polygon).filter(lambda t: t.area > 0.01)


@given(st.lists(triangles, min_size=1, max_size=3))
def test_walls_and_cells_are_those_that_geos_finds(polygons):
    rings = [shapely.get_coordinates(polygon) for polygon in polygons]
    moved = [shapely.Polygon(ring + NUDGE) for ring in rings]
    inside = np.any([shapely.contains_xy(polygon, *np.indices(GRID)) for polygon in moved], axis=0)
    np.testing.assert_array_equal(enclosed(rings, GRID), inside)

    walls = Walls.of(rings, GRID)
    keys = np.indices((*GRID, 8)).reshape(3, -1).T + np.array([0, 0, 1])
    links = shapely.linestrings(np.stack([keys[:, :2], keys[:, :2] + STEPS[keys[:, 2]]], axis=1))
    cuts = shapely.intersection(links, shapely.MultiLineString([polygon.exterior for polygon in moved]))
    cut = ~shapely.is_empty(cuts)
    np.testing.assert_array_equal(np.column_stack([walls.cell, walls.direction]), keys[cut])
    fractions = shapely.distance(shapely.points(keys[cut, :2]), cuts[cut]) / shapely.length(links[cut])
    np.testing.assert_allclose(walls.fraction, fractions, atol=1e-7)


def test_a_gap_is_measured_between_walls_and_nowhere_else():
    rings = [shapely.get_coordinates(shapely.box(3.5, low, 8.5, high)) for low, high in ((1.5, 3.3), (6.6, 8.5))]
    gaps = Walls.of(rings, GRID).gaps(GRID, 6)
    np.testing.assert_allclose(gaps[4:9, 4:7], 3.3, atol=1e-4)
    assert (gaps[:3] == 6).all()
    assert (gaps[:, :2] == 6).all()


def test_a_wall_thinner_than_a_cell_is_closed_from_both_sides():
    sliver = np.array([(4.4, 2.5), (4.6, 2.5), (4.6, 6.5), (4.4, 6.5), (4.4, 2.5)])
    walls = Walls.of([sliver], GRID)
    links = set(zip(map(tuple, walls.cell.tolist()), walls.direction.tolist(), strict=True))
    assert not enclosed([sliver], GRID).any()
    assert {((4, y), 1) for y in range(3, 7)} <= links
    assert links == {(tuple(cell + STEPS[direction]), OPPOSITE[direction]) for cell, direction in links}
