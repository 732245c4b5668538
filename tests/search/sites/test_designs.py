"""Every design is valid, inside the plot and within its limits, whatever the site."""

import numpy as np
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st
from shapely import affinity

from illumap.contracts.definitions import StudyRequest
from illumap.errors import Refusal
from illumap.regions import areas_of, polygons_of
from illumap.search.defining import define
from illumap.search.sites.shapes import shapes_of
from illumap.space import Space

SQUARE = shapely.box(0, 0, 60, 60)
COURT = shapely.box(10, 12, 44, 40) - shapely.box(18, 20, 36, 32)
OWN = {
    "courtyard": COURT,
    "with a shed": COURT | shapely.box(47, 44, 53, 52),
    "U": shapely.box(10, 10, 50, 45) - shapely.box(18, 20, 42, 45),
    "round, with an island": (shapely.Point(30, 30).buffer(20) - shapely.Point(30, 30).buffer(12))
    | shapely.box(27, 27, 33, 33),
    "parts that touch": shapely.MultiPolygon(
        [shapely.box(10, 10, 40, 30), shapely.Polygon([(21, 30), (40, 45), (9, 45)])]
    ),
    "a hole that touches the wall": shapely.Polygon(
        [(10, 10), (40, 10), (40, 40), (10, 40)], [[(10, 21), (25, 15), (25, 30)]]
    ),
}

seeds = st.integers(0, 2**32 - 1)


def region(geometry):
    return {"polygons": polygons_of(areas_of(geometry))}


def study(plot, site=None, parameters=None, **designs):
    simulation = {"site": {"plot": region(plot), **(site or {})}}
    return define(StudyRequest(problem="wind", simulation=simulation, designs=designs, parameters=parameters))


def drawn(definition, rng, count):
    """Designs and their footprints. A third of the parameters lie at an end of their range."""
    space = Space(definition.parameters)
    designs = space.describe(space.designs(rng.uniform(-0.25, 1.25, (count, len(space))).clip(0, 1)))
    return zip(designs, shapes_of(definition, designs), strict=True)


def somewhere(rng):
    """Turns, scales and shifts as far as a map's coordinates go."""
    angle, scale, shift = rng.uniform(0, 360), 10 ** rng.uniform(-1.5, 1), rng.choice([0, 5e6]) * rng.random(2)
    return lambda g: affinity.translate(
        affinity.scale(affinity.rotate(g, angle, (0, 0)), scale, scale, 1, (0, 0)), *shift
    )


def ragged_plot(rng):
    """Concave, and often with holes or in several pieces."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(3, 14)))
    ring = rng.uniform(8, 50, (len(angles), 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    holes = shapely.buffer(shapely.points(rng.uniform(-25, 25, (rng.integers(4), 2))), rng.uniform(1, 9), quad_segs=2)
    return areas_of(shapely.Polygon(ring)) - shapely.union_all(holes)


def check(definition, design, shape, plot):
    limits = definition.designs.area
    assert shape.is_valid
    assert plot.covers(shape)
    assert limits.low <= shape.area <= limits.high
    assert shape.area == pytest.approx(design["area"], rel=1e-7)


@given(seeds)
def test_polygons_stay_on_any_plot_and_off_its_neighbours_and_zones(seed):
    rng = np.random.default_rng(seed)
    move, plot = somewhere(rng), ragged_plot(rng)
    neighbour, zone = shapely.box(15, -60, 60, rng.uniform(-30, 30)), shapely.Point(rng.uniform(-20, 20, 2)).buffer(4)
    assume((free := (plot - neighbour - zone).area / plot.area) > 0.3 and plot.area > 100)
    plot, neighbour, zone = move(plot), move(neighbour), move(zone)
    low, high = np.sort(rng.uniform(0.01, 1.2, 2)) * free * plot.area * [0.7, 1]
    site = {"neighbours": [region(neighbour)], "zones": [{"name": "door", **region(zone)}]}
    definition = study(plot, site, area={"low": low, "high": high})

    assert low == definition.designs.area.low < definition.designs.area.high <= high
    for design, shape in drawn(definition, rng, 12):
        check(definition, design, shape, plot)
        assert shape.disjoint(neighbour | zone)
    assert define(StudyRequest(**definition.model_dump())) == definition


@given(seeds, st.sampled_from(list(OWN)), st.sampled_from([0, 1, 4, 15]), st.sampled_from([0.05, 0.2, 0.5]))
def test_variations_keep_their_courtyards_and_parts(seed, name, room, variation):
    rng = np.random.default_rng(seed)
    move, own = somewhere(rng), OWN[name]
    hull = own.convex_hull if name != "U" else own
    plot, own = move(hull.buffer(room, join_style="mitre")), move(own)
    assume(own.is_valid and (room or name != "a hole that touches the wall"))
    definition = study(plot, footprint=region(own), variation=variation)

    def build(shape):
        return sorted(len(part.interiors) for part in shapely.get_parts(shape))

    for design, shape in drawn(definition, rng, 6):
        check(definition, design, shape, plot)
        assert build(shape) == build(own)
    assert define(StudyRequest(**definition.model_dump())) == definition


@pytest.mark.parametrize("name", OWN)
def test_the_middle_of_the_space_is_the_users_own_footprint_and_the_rest_differs_from_it(name):
    own = affinity.rotate(OWN[name], 0 if "touch" in name else 25)
    definition = study(SQUARE.buffer(10), footprint=region(own))
    middle = {p.name: (p.low + p.high) / 2 for p in definition.parameters} | {"area": own.area}
    assert (shapes_of(definition, [middle])[0] ^ own).area < 1e-3 * own.area
    assert min((shape ^ own).area for _, shape in drawn(definition, np.random.default_rng(0), 20)) > 0.1 * own.area


@pytest.mark.parametrize("neighbours", [[], [shapely.box(-20, -20, 80, 0)]])
def test_no_polygon_encloses_a_zone_inside_the_plot(neighbours):
    door = shapely.box(27, 9, 33, 14)
    site = {"zones": [{"name": "door", **region(door)}], "neighbours": list(map(region, neighbours))}

    def enclosing(**designs):
        definition = study(SQUARE, site, area={"low": 2000, "high": 2800}, **designs)
        # Someone 4 m wide who comes from afar.
        blocked = (
            shapely.union_all([s, *neighbours]).buffer(2) for _, s in drawn(definition, np.random.default_rng(0), 20)
        )
        return sum(max(areas_of(SQUARE.buffer(50) - each).geoms, key=shapely.area).disjoint(door) for each in blocked)

    assert (enclosing(), enclosing(access=0) > 5) == (0, True)
    assert study(SQUARE, {"zones": [{"name": "street", **region(shapely.box(0, -9, 60, 1))}]}).designs.access == 0


def test_a_polygon_with_room_is_the_eight_point_polygon_at_its_area():
    definition = define(StudyRequest(problem="wind"))
    star = {f"r{k}": [1, 0.5][k % 2] for k in range(8)} | {f"a{k}": 0 for k in range(8)}
    (shape,) = shapes_of(definition, [star | {"area": 200}])
    long = np.sqrt(200 / (8 * 0.5 * 0.5 * np.sin(np.pi / 4)))  # eight triangles
    radii = np.hypot(*shapely.get_coordinates(shape)[:-1].T)
    np.testing.assert_allclose(np.sort(radii), [long / 2] * 4 + [long] * 4)


def test_a_setback_and_a_constraint_on_the_area_are_kept_by_construction():
    request = {"simulation": {"site": {"plot": region(SQUARE)}}, "designs": {"setback": 7}}
    definition = define(StudyRequest(problem="wind", constraints=[{"name": "area", "low": 1500}], **request))
    for _, shape in drawn(definition, np.random.default_rng(0), 20):
        assert shape.area >= 1500
        assert 7 <= shape.distance(SQUARE.exterior) < 7.1


def test_equal_limits_fix_the_area():
    definition = study(SQUARE, area={"low": 900, "high": 900})
    assert [feature.name for feature in definition.features] == ["perimeter", "turbulence"]
    assert [shape.area for _, shape in drawn(definition, np.random.default_rng(0), 9)] == pytest.approx([900] * 9)


@pytest.mark.parametrize(
    ("site", "designs", "cause"),
    [
        ({}, {"area": {"low": 3500}}, "designs.area: 3,598.56 m² of the plot can be built on"),
        ({}, {"area": {"low": 500, "high": 400}}, "no area is both above 500 and below 400"),
        ({}, {"area": {"high": 0.6}}, "give areas in m²"),
        ({}, {"setback": 30}, "designs.setback: this leaves nothing"),
        ({"neighbours": [region(SQUARE)]}, {}, "neighbours: they cover the whole plot"),
        ({"zones": [{"name": "all", **region(SQUARE)}]}, {}, "designs.cover_zones"),
        ({}, {"footprint": region(affinity.translate(COURT, 900))}, "only 0% of it lies on the plot"),
        ({"neighbours": [region(shapely.box(0, 25, 20, 26))]}, {"footprint": region(COURT)}, "cuts through it"),
        ({}, {"footprint": region(COURT), "area": {"low": 3300}}, "doesn't fit whole"),
        ({"plot": {"outline": [[0, 0], [1, 1], [2, 2]]}}, {}, "simulation.site.plot: the outline has no area"),
        ({"plot": None, "neighbours": [region(COURT)]}, {}, "needs the plot"),
        ({}, {"parameters": [{"name": "a0", "low": -0.7, "high": 0.7}]}, r"within \[-0.35, 0.35\]"),
    ],
)
def test_an_impossible_study_is_refused_with_the_cause(site, designs, cause):
    with pytest.raises(Refusal, match=cause):
        study(SQUARE, site, **designs)
