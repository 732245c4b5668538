import io
from math import pi

import ezdxf
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from shapely.affinity import rotate, scale, translate

from illumap.errors import Refusal


def box(x, y, width, height):
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def plan(*rings, units=6, version="R2010", **layers):
    document = ezdxf.new(version, units=units)
    for layer, group in {"0": rings, **layers}.items():
        for ring in group:
            document.modelspace().add_polyline2d(ring, close=True, dxfattribs={"layer": layer})
    return document


def walls(space, ring, **attributes):
    return [space.add_line(a, b, attributes) for a, b in zip(ring, [*ring[1:], ring[0]], strict=True)]


def text_of(document):
    document.write(text := io.StringIO())
    return text.getvalue()


@pytest.mark.parametrize(("code", "units", "metres"), [(4, "mm", 0.001), (2, "ft", 0.3048), (6, "m", 1)])
def test_units_come_from_the_header(read, code, units, metres):
    footprint = read(plan(box(100, 200, 4000, 3000), units=code))
    assert (footprint.units, footprint.shape.bounds) == (units, approx(np.array([100, 200, 4100, 3200]) * metres))


def test_a_drawing_without_units_is_asked_for_them(read):
    bare = "0\nSECTION\n2\nENTITIES\n0\nCIRCLE\n8\n0\n10\n0\n20\n0\n40\n10\n0\nENDSEC\n0\nEOF\n"
    for content in (plan(box(0, 0, 10, 10 * pi), units=0), plan(box(0, 0, 10, 10 * pi), version="R12"), bare):
        with pytest.raises(Refusal, match="units: the file doesn't say"):
            read(content)
        assert read(content, units="Metres").area_m2 == approx(100 * pi, rel=5e-4)


def test_units_that_are_given_replace_the_files_and_are_reported(read):
    footprint = read(plan(box(0, 0, 40, 30), units=4), units="m")
    assert footprint.area_m2 == 1200 and "in place of the file's mm" in footprint.said


def test_curves_keep_their_area(read):
    stadium = [(0, 0, 0), (20, 0, 1), (20, 10, 0), (0, 10, 1)]
    curves = [
        (100 * pi, lambda s: s.add_circle((5, 5), 10)),
        (50 * pi, lambda s: s.add_ellipse((0, 0), (10, 0), 0.5)),
        (200 + 25 * pi, lambda s: s.add_lwpolyline(stadium, "xyb", close=True)),
        (50 * pi, lambda s: [s.add_arc((0, 0), 10, 0, 180), s.add_line((-10, 0), (10, 0))]),
        (200 / 3, lambda s: [s.add_open_spline([(0, 0), (5, 20), (10, 0)], 2), s.add_line((0, 0), (10, 0))]),
    ]
    for area, draw in curves:
        draw((document := plan()).modelspace())
        assert read(document).area_m2 == approx(area, rel=1e-3)


def test_a_mirrored_polyline_lies_where_cad_shows_it(read):
    (document := plan()).modelspace().add_lwpolyline(box(10, 0, 5, 5), close=True, dxfattribs={"extrusion": (0, 0, -1)})
    assert read(document).shape.bounds == approx((-15, 0, -10, 5))


def test_a_hatch_counts_alone_and_once_with_its_boundary(read):
    for document in (plan(), plan(edges=[box(0, 0, 40, 30), box(5, 5, 10, 10), box(20, 5, 10, 10)])):
        hatch = document.modelspace().add_hatch()
        for ring in (box(5, 5, 10, 10), box(0, 0, 40, 30), box(20, 5, 10, 10)):
            hatch.paths.add_polyline_path(ring)
        footprint = read(document)
        assert (footprint.area_m2, footprint.courtyards) == (approx(1000), 2)


def test_a_layer_is_offered_though_its_hatch_lies_on_another(read):
    space = (document := plan()).modelspace()
    space.add_lwpolyline(box(0, 0, 9, 9), close=True, dxfattribs={"layer": "context"})
    space.add_hatch(dxfattribs={"layer": "hatch"}).paths.add_polyline_path(box(0, 0, 9, 9))
    assert read(document).layers == ["context", "hatch"]
    space.add_lwpolyline(box(20, 0, 9, 9), close=True, dxfattribs={"layer": "plot"})
    with pytest.raises(Refusal, match=r"'context' \(1\), 'hatch' \(1\), 'plot' \(1\)"):
        read(document)
    with pytest.raises(Refusal, match=r"it has 'context', 'hatch', 'plot'$"):
        read(document, select="contxt")


def test_a_round_hatch_and_its_circle_are_one_outline(read):
    space = (document := plan()).modelspace()
    space.add_hatch().paths.add_edge_path().add_arc((3, 4), 10, 30, 390)
    space.add_circle((3, 4), 10)
    assert read(document).area_m2 == approx(100 * pi, rel=1e-3)


@given(st.floats(0, 360), st.sampled_from([-2, 1, 3]), st.floats(0.5, 4), st.floats(0, 360))
def test_nested_blocks_land_where_the_matrices_put_them(read, turn, stretch, height, outer_turn):
    document = plan()
    document.blocks.new("inner", base_point=(1, 2)).add_lwpolyline([(1, 2), (11, 2), (1, 7)], close=True)
    document.blocks.new("outer").add_blockref("inner", (3, 0), {"rotation": turn, "xscale": stretch})
    document.modelspace().add_blockref("outer", (50, 60), {"rotation": outer_turn, "yscale": height})
    inner = translate(rotate(scale(shapely.Polygon([(0, 0), (10, 0), (0, 5)]), stretch, 1, 1, (0, 0)), turn, (0, 0)), 3)
    expected = translate(rotate(scale(inner, 1, height, 1, (0, 0)), outer_turn, (0, 0)), 50, 60)
    assert read(document).shape.hausdorff_distance(expected) < 1e-9


def test_an_array_of_blocks_is_several_buildings(read):
    (document := plan()).blocks.new("house").add_lwpolyline(box(0, 0, 8, 10), close=True)
    document.modelspace().add_blockref("house", (0, 0)).grid((2, 3), (20, 20))
    footprint = read(document)
    assert (footprint.buildings, footprint.area_m2, footprint.extent_m) == (6, 480, (48, 30))


def test_columns_in_blocks_are_no_courtyards(read):
    (document := plan(box(0, 0, 40, 30))).blocks.new("column").add_circle((0, 0), 0.3)
    document.blocks["column"].add_circle((0, 0), 0.2)
    document.modelspace().add_blockref("column", (5, 5)).grid((3, 3), (6, 6))
    footprint = read(document)
    assert footprint.area_m2 == 1200 and footprint.ignored == ["small blocks inside a building (18)"]


def test_houses_in_blocks_are_no_columns_of_their_plot(read):
    (document := plan(box(0, 0, 400, 300))).blocks.new("house").add_lwpolyline(box(0, 0, 8, 10), close=True)
    document.modelspace().add_blockref("house", (5, 5)).grid((1, 3), (20, 20))
    with pytest.raises(Refusal, match="holds"):
        read(document)
    assert read(document, select="house").area_m2 == 240


def test_blocks_that_multiply_or_hold_themselves_are_refused(read):
    (document := plan()).blocks.new("b0").add_line((0, 0), (1, 1))
    document.modelspace().add_blockref("b0", (0, 0)).grid((30000, 30000), (1, 1))
    with pytest.raises(Refusal, match="over 500,000 shapes"):
        read(document)
    (document := plan()).blocks.new("b0").add_line((0, 0), (1, 1))
    for i in range(1, 40):
        block = document.blocks.new(f"b{i}")
        for x in range(3):
            block.add_blockref(f"b{i - 1}", (x, 0))
    document.modelspace().add_blockref("b39", (0, 0))
    with pytest.raises(Refusal, match="over 500,000 shapes"):
        read(document)
    document.blocks["b0"].add_blockref("b2", (0, 0))
    with pytest.raises(Refusal, match="hold themselves"):
        read(document)


def test_layers_are_asked_for_and_chosen(read):
    document = plan(plot=[box(0, 0, 100, 100)], Gebäude=[box(10, 10, 20, 20), box(50, 10, 10, 10)])
    document.modelspace().add_text("north")
    with pytest.raises(Refusal, match=r"select: several layers have outlines: 'Gebäude' \(2\), 'plot' \(1\)"):
        read(document)
    footprint = read(document, select="gebäude")
    assert (footprint.area_m2, footprint.buildings) == (500, 2)
    assert footprint.ignored == ["TEXT entities (1)", "shapes that are not selected (1)"]
    with pytest.raises(Refusal, match=r"nothing in the file is named 'roof'; it has 'plot', 'Gebäude'"):
        read(document, select="plot,roof")


def test_a_layer_that_is_off_is_read_only_by_name(read):
    document = plan(box(0, 0, 10, 10), old=[box(20, 0, 5, 5)])
    document.layers.add("old").off()
    assert [read(document, select=select).area_m2 for select in (None, "all", "old")] == [100, 100, 25]


def test_a_plot_with_buildings_on_one_layer_is_asked_about(read):
    for inside in ([box(10, 10, 20, 20), box(50, 10, 10, 10)], [box(10, 10, 30, 30), box(20, 20, 10, 10)]):
        with pytest.raises(Refusal, match=r"select: '\w+' \(\d+ x \d+\) holds '\w+' \("):
            read(plan(box(0, 0, 100, 100), *inside))
    document = plan(box(0, 0, 100, 100), box(10, 10, 30, 30), box(20, 20, 10, 10))
    _, building, courtyard = (entity.dxf.handle for entity in document.modelspace())
    assert read(document, select=[building, courtyard]).area_m2 == 800
    assert read(document, select="all").area_m2 == 10_000 - 900 + 100
    assert read(document, courtyards="fill").area_m2 == 10_000


def test_a_room_on_the_outer_wall_is_no_courtyard(read):
    document = plan(box(0, 0, 40, 30), box(1e-9, 5, 10, 10))
    with pytest.raises(Refusal, match="holds"):
        read(document)
    assert read(document, select="all").area_m2 == 1200


def test_neighbours_that_touch_or_overlap_are_one_building(read):
    footprint = read(plan(box(0, 0, 10, 10), box(10, 0, 10, 10), box(18, 0, 10, 10), box(0, 0, 10, 10)))
    assert (footprint.area_m2, footprint.buildings, footprint.repairs) == (280, 1, ["merged outlines that overlap (1)"])


@given(st.randoms(use_true_random=False), st.sampled_from([0, 1e-12, 1e-6, 1e-2]))
def test_loose_lines_join_in_any_order_and_with_small_slips(read, random, slip):
    rings = [[(0, 0), (40, 0), (40, 10), (30, 33), (0, 30)], box(5, 5, 10, 10)]
    lines = [random.sample([ring[i - 1], ring[i]], 2) for ring in rings for i in range(len(ring))]
    space = (document := plan()).modelspace()
    for line in random.sample(lines, len(lines)):
        space.add_line(*[[x + random.uniform(-slip, slip) + 1000 for x in end] for end in line])
    assert read(document).area_m2 == approx(shapely.Polygon(rings[0], rings[1:]).area, rel=2e-3)


def test_inner_walls_and_stray_lines_leave_the_outline(read):
    space = (document := plan()).modelspace()
    first, *_ = walls(space, box(0, 0, 40, 30))
    space.add_line((20, -5), (20, 35))
    walls(space, box(100, 0, 10, 10))
    assert read(document).area_m2 == 1300
    assert read(document, select=first.dxf.handle).area_m2 == 1200


def test_an_outline_across_layers_joins_once_they_are_selected(read):
    space = (document := plan()).modelspace()
    space.add_arc((0, 0), 10, 0, 180, dxfattribs={"layer": "glass"})
    space.add_line((-10, 0), (10, 0), {"layer": "brick"})
    with pytest.raises(Refusal, match="not closed"):
        read(document)
    assert read(document, select="glass,brick").area_m2 == approx(50 * pi, rel=1e-3)


def test_a_building_with_a_gap_is_not_passed_over_for_a_shed(read):
    (document := plan(box(50, 0, 3, 3))).modelspace().add_lwpolyline([*box(0, 0, 40, 30), (0, 4)])
    with pytest.raises(Refusal, match=r"not closed: its ends at \(0, [04]\) and \(0, [04]\) are 4 apart"):
        read(document)
    assert "so it is left out" in read(document, select="all").warnings[0]


def test_a_national_grid_in_millimetres_keeps_them_unless_they_may_be_metres(read):
    document = plan(box(500_000e3, 5_600_000e3, 40e3, 30e3), units=4)
    assert "map coordinates" in read(document).warnings[0]
    with pytest.raises(Refusal, match="the file says mm, but EPSG:25832 counts in m"):
        read(plan(box(500_000, 5_600_000, 40, 30), units=4), crs="25832")
    footprint = read(document, crs="epsg:25832")
    assert footprint.frame == read(document, crs="epsg:25832", units="mm").frame
    assert footprint.area_m2 == approx(1200 / 0.9996**2) and footprint.frame.centre[0] == approx(9, abs=1e-3)


def test_binary_and_windows_files_read_alike(read):
    document = plan(version="R2000", Gebäude=[box(0, 0, 4, 3)], 建物=[box(9, 0, 1, 1)])
    document.write(binary := io.BytesIO(), "bin")
    text = document.encode(text_of(document))
    for data in (binary.getvalue(), text.replace(b"\n", b" \r\n"), b"\xef\xbb\xbf" + text + b"\n\n\x1a"):
        assert [read(data, select=layer).area_m2 for layer in ("Gebäude", "建物")] == [12, 1]


def test_damage_is_named(read):
    text = text_of(plan(box(0, 0, 77.5, 3)))
    faults = {
        "cut short": text[: len(text) // 2],
        "damaged: .*line": text.replace("77.5", "abc"),
        "not a number": text.replace("77.5", "nan"),
        "no closed outline": plan(),
        "a DWG; save it as DXF": b"AC1032\0\0\0",
    }
    for cause, content in faults.items():
        with pytest.raises(Refusal, match=cause):
            read(content, "plan.dxf")
