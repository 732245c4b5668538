"""For interfaces.py: simulations with their pictures and fields, and the files that a site comes from."""

import base64
import io
import warnings
from pathlib import Path

import ezdxf
import numpy as np
import pyogrio.raw
import rhino3dm as rhino
import shapely
from PIL import Image, ImageDraw

from illumap.cad import Design, export
from illumap.contracts.footprints import Frame
from interfaces_bench import shown, solving

YEAR = 8760  # hours
WEATHER = Path(__file__).parent.parent / "examples/corner/weather.epw"


def district(count):
    """Rings of 16 points, 40 m apart."""
    angles, side = np.arange(16) * np.pi / 8, int(np.ceil(count**0.5))
    radii = np.random.default_rng(0).uniform(8, 15, (count, 16, 1))
    centres = 40 * np.column_stack(np.divmod(np.arange(count), side)) + 20
    return centres[:, None] + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def simulations(bench, times):
    client, directions = bench.client, [360 * i / times for i in range(times)]
    settings = {"fidelity": "draft", "site": {"wind": [{"direction": each} for each in directions]}}

    def block():
        return np.array([(0, 0), (30, 0), (30, 20), (0, 20)]) + bench.rng.uniform(-0.5, 0.5, (4, 2))

    def in_hops(ring):
        ports = {"Footprint": [[_polyline(ring).Encode()]], "Wind": [directions], "Fidelity": [["draft"]]}
        assert b"done" in bench.hops(solving("simulate", **ports))

    def as_command(ring):
        (file := bench.folder / "block.wkt").write_text(shapely.Polygon(ring).wkt)
        winds = [f"--direction={each}" for each in directions]
        bench.command("simulate", file, "--units", "m", "--fidelity", "draft", *winds)

    wind = bench.umbridge("wind")
    bench.time(
        "A draft simulation",
        f"{times} wind direction",
        block,
        http=lambda ring: bench.finished("/v1/simulations", {"shape": {"outline": ring}, **settings}),
        client=lambda ring: client.simulate({"outline": ring}, **settings),
        hops=in_hops,
        umbridge=lambda ring: wind([ring.ravel().tolist()], settings),
        command=as_command,
    )

    shape, *others = ({"outline": ring} for ring in district(2 * times))
    site, size = {"fidelity": "draft", "site": {"neighbours": others}}, f"{2 * times} buildings"
    bench.time("Estimate a simulation", size, client=lambda: client.estimate_simulation(shape, **site))
    id, out = client.simulate(shape, **site, steps=3000).id, bench.folder / "download"
    bench.time("Its series", size, client=lambda: client.series(id))
    for name in client.simulation(id).files:
        bench.time(f"`{name}`", size, client=lambda name=name: client.download_simulation(id, name, out))


def files(bench, times):
    client, rings = bench.client, district(200 * times)
    size, read = f"{len(rings):,} buildings", []
    warnings.filterwarnings("ignore", module="pyogrio")

    def drop(page, path):
        page.goto(f"{client.url}/#/new")
        page.locator(".drop input").set_input_files(path)
        page.get_by_role("button", name="Show").click()
        page.get_by_text("m² ·").wait_for()
        shown(page, "main")

    for kind, name, data, options in _drawings(rings):
        (path := bench.folder / name).write_bytes(data)
        ways = {"client": lambda path=path, options=options: read.append(client.upload_footprint(path, **options))}
        if name == "polylines.dxf":
            ways["http"] = lambda path=path: bench.upload("/v1/footprints", path)
            ways["page"] = lambda page, path=path: drop(page, path)
        if name == "curves.3dm":
            curves = solving("site", Curves=[[_polyline(ring).Encode() for ring in rings]])
            ways["hops"] = lambda curves=curves: bench.hops(curves)
        if path.suffix in (".dxf", ".geojson"):  # it only parses them, and doesn't repair, merge, project or store
            ways["gdal"] = lambda path=path: pyogrio.raw.read(path)
        bench.time(f"Read {kind}", size, **ways)
    bench.time("A footprint's preview", size, client=lambda: client.footprint_preview(read[-1].id))

    lines = WEATHER.read_text().splitlines()
    (path := bench.folder / "years.epw").write_text("\n".join([*lines[:8], *np.resize(lines[8:], YEAR * times)]))
    bench.time("A wind rose", f"{YEAR * times:,} hours", client=lambda: client.wind_rose(path))


def _drawings(rings):
    designs = [Design(str(i), polygon) for i, polygon in enumerate(shapely.polygons(rings))]
    rows = "".join(f"{i},{x},{y}\n" for i, ring in enumerate(rings.tolist()) for x, y in ring)
    yield "a DXF of polylines", "polylines.dxf", _dxf(rings, loose=False), {}
    yield "a DXF of loose lines", "lines.dxf", _dxf(rings, loose=True), {}
    yield "GeoJSON in degrees", "map.geojson", export(designs, Frame(crs="OGC:CRS84", centre=(7, 50)), "geojson"), {}
    yield "WKT", "plan.wkt", "\n".join(design.geometry.wkt for design in designs).encode(), {"units": "m"}
    yield "SVG", "plan.svg", export(designs, Frame(), "svg"), {}
    yield "a PNG", "mask.png", _png(rings), {"pixel_size": 0.5}
    yield "CSV", "points.csv", f"building,x,y\n{rows}".encode(), {"units": "m"}
    yield "Rhino's curves", "curves.3dm", _model(rings), {}


def _dxf(rings, *, loose):
    space = (document := ezdxf.new(units=6)).modelspace()
    for ring in rings.tolist():
        if loose:
            for i, point in enumerate(ring):
                space.add_line(ring[i - 1], point)
        else:
            space.add_lwpolyline(ring, close=True)
    document.write(text := io.StringIO())
    return text.getvalue().encode()


def _polyline(ring):
    return rhino.PolylineCurve([rhino.Point3d(x, y, 0) for x, y in [*ring, ring[0]]])


def _model(rings):
    model = rhino.File3dm()
    model.Settings.ModelUnitSystem = rhino.UnitSystem.Meters
    for ring in rings:
        model.Objects.AddCurve(_polyline(ring))
    return base64.b64decode(model.Encode())


def _png(rings):
    draw = ImageDraw.Draw(image := Image.new("1", (int(2 * rings.max()) + 9,) * 2))
    for ring in rings:
        draw.polygon((2 * ring).ravel().tolist(), 1)
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()
