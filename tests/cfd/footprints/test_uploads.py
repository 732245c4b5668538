import io
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import shapely
from PIL import Image
from pytest import approx

from illumap.cfd.footprints import isolation, records
from illumap.context import Context
from illumap.contracts.footprints import FootprintOptions
from illumap.errors import Refusal
from illumap.settings import Settings
from support import ROOT, eventually, problem

SAMPLES = ROOT.parent / "shared/data/footprints"
MM, INCH = 1e-3, 0.0254
ANSWERS = [
    ("osm_milan_courtyard.geojson", {}, 1262.31, (53.07, 50.06)),
    ("osm_milan_courtyard.geojson", {"courtyards": "fill"}, 1262.31 + 306.26, None),
    ("prague_epsg3857.wkt", {"crs": "EPSG:3857"}, 876.41, None),
    ("prague_mask.png", {"pixel_size": 0.5}, 876.25, None),
    ("bulges.dxf", {"select": "4D"}, 1141.564 * MM**2, None),
    ("bulges.dxf", {"select": "4E"}, 435.216 * MM**2, None),
    ("bulges.dxf", {"select": "4F"}, 107147.571 * MM**2, None),
    ("bulges.dxf", {"select": ["4D", "4E"]}, (1141.564 + 435.216) * MM**2, None),
    ("courtyard_ring.dxf", {}, 16016 * MM**2, None),
    ("scaled_block.dxf", {}, 300 * MM**2, (20 * MM, 30 * MM)),
    ("nested_blocks_lines_arcs.dxf", {}, 7.8776 * INCH**2, (1.852 * INCH, 7.25 * INCH)),
    ("gear.svg", {}, 102019 * (INCH / 96) ** 2, None),
    ("gear.svg", {"pixel_size": 1}, 102019, None),
]
COURT = shapely.box(0, 0, 40, 30) - shapely.box(5, 5, 15, 15)
needs_samples = pytest.mark.skipif(not SAMPLES.exists(), reason="the outside footprints are not beside the repository")


def upload(server, content=COURT.wkt, name="court.wkt", headers=None, **options):
    return server.post("/v1/footprints", files={"file": (name, content)}, data=options, headers=headers)


@needs_samples
@pytest.mark.parametrize(("name", "options", "area", "extent"), ANSWERS)
def test_real_files_give_their_stated_areas(client, name, options, area, extent):
    footprint = client.upload_footprint(SAMPLES / name, **options)
    assert footprint.area_m2 == approx(area, rel=1e-3)
    assert sum(shapely.Polygon(p.outline, p.holes).area for p in footprint.polygons) == approx(area, rel=1e-3)
    assert extent is None or footprint.extent_m == approx(extent, rel=1e-3)


@needs_samples
def test_real_files_that_are_ambiguous_get_a_question(client):
    for name, field in {
        "bulges.dxf": "select",
        "prague_epsg3857.wkt": "units",
        "prague_mask.png": "pixel_size",
    }.items():
        with pytest.raises(Refusal) as refusal:
            client.upload_footprint(SAMPLES / name)
        assert refusal.value.field == field


@needs_samples
def test_the_mask_lies_as_the_map_that_it_was_drawn_from(read):
    mask = read((SAMPLES / "prague_mask.png").read_bytes(), pixel_size=0.5).shape
    map = read((SAMPLES / "prague_epsg3857.wkt").read_bytes(), crs="3857").shape
    moved = shapely.transform(mask, lambda points: points + np.subtract(map.centroid.coords, mask.centroid.coords))
    assert (moved ^ map).area < 0.04 * map.area


def test_a_footprint_is_kept_listed_and_deleted(server, client):
    reply = upload(server, name="plans/kept.wkt", units="m", crs="", select="")
    assert reply.status_code == 201
    footprint = client.footprint(reply.json()["id"])
    assert footprint.model_dump(mode="json") == reply.json()
    assert (footprint.name, footprint.format, footprint.area_m2, footprint.courtyards) == ("kept.wkt", "wkt", 1100, 1)
    assert upload(server, name="kept.wkt", units="m").json()["id"] == footprint.id
    assert upload(server, name="kept.wkt", units="ft").json()["id"] != footprint.id
    assert server.get("/v1/footprints?limit=1").json()["next"]
    assert [each.id for each in client.footprints()].count(footprint.id) == 1
    client.delete_footprint(footprint.id)
    for method in ("GET", "DELETE"):
        assert "there is no footprint" in problem(server.request(method, f"/v1/footprints/{footprint.id}"), 404)


def test_a_key_is_bound_to_its_file(server):
    headers = {"Idempotency-Key": "one footprint"}
    assert [upload(server, headers=headers, units="m").status_code for _ in range(2)] == [201, 201]
    assert "another body" in problem(upload(server, headers=headers, units="ft"), 422)


def test_the_preview_shows_the_courtyard_where_it_is(server, client):
    id = upload(server, name="$x^$ <b>.wkt", units="m").json()["id"]
    pixels = np.asarray(Image.open(io.BytesIO(client.footprint_preview(id))).convert("RGB")).astype(int)
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 30)
    assert len(rows) / (np.ptp(rows) * np.ptp(columns)) == approx(1100 / 1200, abs=0.01)
    assert rows.mean() < (rows.min() + rows.max()) / 2 and columns.mean() > (columns.min() + columns.max()) / 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"units": "cubits"}, "units: give one of mm"),
        ({"crs": "+proj=longlat +nadgrids=grid.gsb"}, "crs: give a code"),
        ({"unit": "m"}, "unit: there is no such field"),
        ({"units": "m", "scale": "nan"}, "scale: "),
        ({"pixel_size": 1}, "pixel_size: this is for pictures"),
        ({"units": "m", "crs": "4326"}, "give either"),
    ],
)
def test_bad_options_are_named(server, options, cause):
    assert cause in problem(upload(server, **options), 422)


def test_a_request_without_a_file_is_told_so(server):
    for path in ("/v1/footprints", "/v1/wind-roses"):
        assert problem(server.post(path, {}), 422).startswith("file: this is required")
        assert problem(server.post(path, data={"file": "plan.dxf"}), 422).startswith("file: ")


def test_uploads_at_once_each_get_their_own_answer(server):
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda n: upload(server, shapely.box(0, 0, n, 10).wkt, units="m"), range(1, 13))
    assert [reply.json()["area_m2"] for reply in replies] == list(range(10, 130, 10))


@needs_samples
def test_damaged_files_are_read_or_refused_but_never_fail_the_server(server):
    chance = random.Random(0)
    for name, options, *_ in ANSWERS:
        for _ in range(4):
            data = bytearray((SAMPLES / name).read_bytes())
            start = chance.randrange(len(data))
            data[start : start + chance.choice([1, 30, len(data)])] = chance.randbytes(chance.randrange(3))
            assert upload(server, bytes(data), name, **options).status_code in (201, 422)


def test_a_reader_that_hangs_swells_or_dies_is_replaced():
    def read(text=COURT.wkt, **limits):
        return isolation.read_apart(text.encode(), "a.wkt", FootprintOptions(units="m"), **limits)[0]["area_m2"]

    tangle = shapely.LineString(np.random.default_rng(0).random((20_000, 2))).wkt  # crosses itself 40 million times
    with pytest.raises(Refusal, match=r"takes over 0\.2 s"):
        read(tangle, seconds=0.2)
    with pytest.raises(Refusal, match=r"takes over 0\.125 GiB"):
        read(tangle, memory=2**27)
    assert read() == 1100
    child = psutil.Process(isolation.reader.idle[-1][1].pid)
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read, tangle)
        eventually(lambda: not isolation.reader.idle)
        child.kill()
    assert "crashed its reader" in str(reading.exception())
    assert read() == 1100


def test_both_databases_keep_a_footprint(database_url, read):
    store = Context(Settings(database_url=database_url)).store
    summary = read(COURT.wkt, units="m").model_dump(exclude={"id", "preview", "shape"})
    with store.begin() as connection:
        for _ in range(2):
            records.save_footprint(connection, "a", summary, COURT.wkb)
    (polygon,) = records.read_footprint(store, "a").polygons
    assert shapely.Polygon(polygon.outline, polygon.holes).equals(COURT)
    store.dispose()
