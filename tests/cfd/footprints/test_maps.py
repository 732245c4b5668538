"""GeoJSON, WKT and CSV."""

import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from pytest import approx

from illumap.errors import Refusal

EARTH = Geod(ellps="WGS84")
SQUARE = [[0, 0], [40, 0], [40, 30], [0, 30], [0, 0]]


def feature(geometry, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry and geometry.__geo_interface__}


def collection(*features, **members):
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


@given(st.floats(-180, 180) | st.just(179.9999), st.floats(-85, 85))
def test_degrees_anywhere_give_geodesic_areas_and_true_north(read, longitude, latitude):
    corners = [EARTH.fwd(longitude, latitude, bearing, far)[:2] for bearing, far in [(0, 80), (240, 30), (120, 30)]]
    if np.ptp([x for x, _ in corners]) > 180:  # cut at the date line, as RFC 7946 asks
        whole = shapely.Polygon([(x % 360, y) for x, y in corners])
        west, east = whole & shapely.box(0, -90, 180, 90), whole & shapely.box(180, -90, 360, 90)
        parts = [west, shapely.transform(east, lambda points: points - (360, 0))]
    else:
        parts = [shapely.Polygon(corners)]
    footprint = read(collection(*map(feature, parts)))
    assert footprint.area_m2 == approx(abs(EARTH.geometry_area_perimeter(shapely.Polygon(corners))[0]), rel=1e-4)
    assert footprint.extent_m == approx((30 * 3**0.5, 95), abs=0.02)


@pytest.mark.parametrize(
    "name", ["urn:ogc:def:crs:EPSG::3857", "EPSG:25832", "http://www.opengis.net/def/crs/EPSG/0/31467"]
)
def test_an_old_crs_member_is_honoured(read, name):
    degrees = shapely.box(7, 50, 7.001, 50.001)
    moved = shapely.transform(degrees, Transformer.from_crs(4326, name, always_xy=True).transform, interleaved=False)
    footprint = read(collection(feature(moved), crs={"type": "name", "properties": {"name": name}}))
    assert footprint.area_m2 == approx(abs(EARTH.geometry_area_perimeter(degrees)[0]), rel=1e-5)
    assert footprint.frame.centre == approx((7.0005, 50.0005))


def test_metres_are_not_taken_for_degrees_nor_degrees_for_metres(read):
    with pytest.raises(Refusal, match=r"crs: .*\(500000, 5600000\) are not degrees"):
        read(collection(feature(shapely.box(500_000, 5_600_000, 500_040, 5_600_030))))
    with pytest.raises(Refusal, match=r"over 50 km across; give the right crs, or units"):
        read(collection(feature(shapely.Polygon(SQUARE))))
    assert read(collection(feature(shapely.Polygon(SQUARE))), units="m").area_m2 == 1200
    for options, cause in [({"units": "m"}, "are degrees"), ({"crs": "EPSG:3857"}, "is only 0.001 m across")]:
        with pytest.raises(Refusal, match=cause):
            read(collection(feature(shapely.box(7, 0, 7.001, 0.001))), **options)


@pytest.mark.parametrize(
    ("crs", "cause"),
    [("EPSG:999999", "there is no EPSG:999999"), ("EPSG:5703", "no east and north"), ("EPSG:27700", "lie outside")],
)
def test_a_wrong_crs_is_named(read, crs, cause):
    with pytest.raises(Refusal, match=cause):
        read(shapely.box(500_000, 5_600_000, 500_040, 5_600_030).wkt, crs=crs)


def test_many_features_are_all_read_or_chosen_by_id_or_property(read):
    houses = [feature(shapely.box(20 * i, 0, 20 * i + 10, 10), building="house", name=f"No, {i}") for i in range(5)]
    others = [feature(shapely.Point(0, 0)), feature(None), feature(shapely.LineString([(0, -5), (99, -5)]))]
    footprint = read(collection(*houses, *others), units="m")
    assert (footprint.buildings, footprint.area_m2) == (5, 500)
    assert footprint.ignored == ["points (1)", "features without a geometry (1)", "open lines (1)"]
    site = collection(*houses, feature(shapely.box(-5, -5, 100, 20), name="plot"))
    with pytest.raises(Refusal, match=r"'building' \(5\), 'other' \(1\)"):
        read(site, units="m")
    with pytest.raises(Refusal, match=r"'plot' \(105 x 25\) holds 'No, 0'"):
        read(site.replace("building", "use"), units="m")
    areas = {"building": 500, "name=*": 2625, "building=house": 500, "No, 3": 100, "#1,#2": 200, "plot": 2625}
    assert {select: read(site, units="m", select=select).area_m2 for select in areas} == areas


def test_rings_that_cross_or_stay_open_are_repaired_and_reported(read):
    for content in (
        '{"type": "Polygon", "coordinates": [[[0,0,9],[20,20,9],[20,0,9],[0,20,9]]]}',
        "POLYGON ((0 0, 20 20, 20 0, 0 20))",
    ):
        footprint = read(content, units="m")
        assert footprint.area_m2 == 200 and "cross themselves" in footprint.said and "closed rings" in footprint.said


def test_wkt_takes_several_geometries_heights_and_an_srid(read):
    text = "POLYGON Z ((0 0 1, 4 0 1, 4 3 1, 0 3 1, 0 0 1))\nmultipolygon(((9 0,\n 11 0, 11 2, 9 0)));"
    text += "\nPOINT(1 1) POLYGON EMPTY"
    assert read(text, units="m").area_m2 == 14
    assert read("SRID=32632;" + shapely.box(500_000, 5e6, 500_010, 5e6 + 10).wkt).area_m2 == approx(100 / 0.9996**2)


TABLES = {
    "plain": "x,y\n0,0\n40,0\n40,30\n0,30\n",
    "closed, with a title and point ids": "Site plan\n\nid,X,Y,Z\n1,0,0,5\n2,40,0,5\n3,40,30,5\n4,0,30,5\n5,0,0,5\n",
    "decimal commas": "\ufeffEasting;Northing\r\n0,5;0\r\n40,5;0\r\n40,5;30\r\n0,5;30\r\n",
    "no header": "0,0\n40,0\n40,30\n0,30",
    "spaces": " 0.0  0.0 2\n40.0  0.0 2\n40.0 30.0 2\n 0.0 30.0 2\n",
    "Grasshopper": "{0, 0, 0}\n{40, 0, 0}\n{40, 30, 0}\n{0, 30, 0}\n",
    "named rings": "building,x,y\na,0,0\nA,20,0\na,20,30\na,0,30\nb,50,0\n,70,0\n,70,30\n,50,30\n",
    "a courtyard": "x,y\n0,0\n40,0\n40,40\n0,40\n0,0\n0,0\n\n9,9\n29,9\n29,29\n9,29\n9,9\n",
    "wkt": 'WKT,name\n"POLYGON ((0 0,40 0,40 30,0 30,0 0))",a\n',
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_people_write_them(read, name):
    assert read(TABLES[name], "plan.csv", units="m").area_m2 == 1200


def test_a_header_may_give_units_or_degrees(read):
    assert read("x (mm),y (mm)\n0,0\n4000,0\n4000,3000\n").area_m2 == 6
    expected = abs(EARTH.polygon_area_perimeter([7, 7.001, 7.001], [50, 50, 50.001])[0])
    assert read("Latitude,Longitude\n50,7\n50,7.001\n50.001,7.001\n").area_m2 == approx(expected)


def test_an_outline_of_too_many_points_is_thinned(read):
    footprint = read(shapely.Point(0, 0).buffer(10, 5000).wkt, units="m")
    assert shapely.get_num_coordinates(footprint.shape) <= 10_000 and "dropped points" in footprint.said
    assert footprint.area_m2 == approx(100 * np.pi, rel=1e-4)


FAULTS = {
    "empty": ("a.csv", " \n"),
    "not in a format that illumap reads": ("a.skp", "hello"),
    "not valid JSON: EOF": ("a.geojson", '{"type": "Polygon", "coordinates": [[[0,'),
    "not GeoJSON": ("a.json", '{"rings": []}'),
    "not those of a Polygon": ("a.json", json.dumps({"type": "Polygon", "coordinates": SQUARE})),
    "'Topology', which is no GeoJSON geometry": ("a.json", '{"type": "Topology"}'),
    "not a number": ("a.json", '{"type": "Polygon", "coordinates": [[[0,0],[1,null],[1,1],[0,0]]]}'),
    r"no closed outline, only points \(1\)": ("a.json", '{"type": "Point", "coordinates": [0, 0]}'),
    "lacks a closing bracket": ("a.wkt", "POLYGON ((0 0, 1 0, 1"),
    "not WKT of straight lines": ("a.wkt", "POLYGON ((0 0, 1 x, 1 1, 0 0))"),
    "only shapes without an area": ("a.wkt", "POLYGON ((0 0, 1 1, 2 2, 0 0))"),
    "no columns named x and y": ("a.csv", "a,b\n1,2\n"),
    "line 3: 'y' is 'abc'": ("a.csv", "x,y\n0,0\n1,abc\n1,1\n"),
    "line 3 lacks its y": ("a.csv", "x,y\n0,0\n1,\n1,1\n"),
    "fewer than 3": ("a.csv", "x,y\n0,0\n1,1\n"),
    "x, y, z or id, x, y": ("a.csv", "1,0,0\n2,4,0\n3,4,3\n"),
    "before line 6 may part two rings": ("a.csv", "x,y\n0,0\n4,0\n4,3\n\n9,0\n12,0\n12,3\n"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_damage_and_doubt_are_named(read, cause):
    name, content = FAULTS[cause]
    with pytest.raises(Refusal, match=cause):
        read(content, name, units="m")
