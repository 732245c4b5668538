"""Times uploads through the client, for one building and for a district, beside GDAL reading the same files.

GDAL only parses them: it doesn't repair, merge, project or store.
"""

import base64
import io
import tempfile
import time
import warnings
from pathlib import Path

import ezdxf
import numpy as np
import pyogrio.raw
import rhino3dm
import shapely
from PIL import Image, ImageDraw

from illumap.cad import Design, export
from illumap.contracts.footprints import Frame
from local import serving

SIZES = (1, 2000)


def district(count):
    """Rings of 16 points, 40 m apart."""
    angles, side = np.arange(16) * np.pi / 8, int(np.ceil(count**0.5))
    radii = np.random.default_rng(0).uniform(8, 15, (count, 16, 1))
    centres = 40 * np.column_stack(np.divmod(np.arange(count), side)) + 20
    return centres[:, None] + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def dxf(rings, *, loose):
    space = (document := ezdxf.new(units=6)).modelspace()
    for ring in rings.tolist():
        if loose:
            for i, point in enumerate(ring):
                space.add_line(ring[i - 1], point)
        else:
            space.add_lwpolyline(ring, close=True)
    document.write(text := io.StringIO())
    return text.getvalue().encode()


def rhino(rings):
    model = rhino3dm.File3dm()
    model.Settings.ModelUnitSystem = rhino3dm.UnitSystem.Meters
    for ring in rings.tolist():
        model.Objects.AddCurve(rhino3dm.PolylineCurve([rhino3dm.Point3d(x, y, 0) for x, y in [*ring, ring[0]]]))
    return base64.b64decode(model.Encode())


def png(rings):
    draw = ImageDraw.Draw(image := Image.new("1", (int(2 * rings.max()) + 9,) * 2))
    for ring in rings:
        draw.polygon((2 * ring).ravel().tolist(), 1)
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()


def files(rings):
    designs = [Design(str(i), polygon) for i, polygon in enumerate(shapely.polygons(rings))]
    rows = "".join(f"{i},{x},{y}\n" for i, ring in enumerate(rings.tolist()) for x, y in ring)
    yield "polylines.dxf", dxf(rings, loose=False), {}
    yield "lines.dxf", dxf(rings, loose=True), {}
    yield "degrees.geojson", export(designs, Frame(crs="OGC:CRS84", centre=(7, 50)), "geojson"), {}
    yield "plan.wkt", "\n".join(design.geometry.wkt for design in designs).encode(), {"units": "m"}
    yield "plan.svg", export(designs, Frame(), "svg"), {}
    yield "mask.png", png(rings), {"pixel_size": 0.5}
    yield "points.csv", f"building,x,y\n{rows}".encode(), {"units": "m"}
    yield "curves.3dm", rhino(rings), {}


def milliseconds(call, *arguments, repeats=3, **options):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call(*arguments, **options)
        times.append(time.perf_counter() - start)
    return f"{1000 * np.median(times):,.0f}"


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, serving("cfd", "--workers", "0") as (client, _):
        print("| File | Buildings | kB | First upload, ms | Later, ms | GDAL, ms |")
        for count in SIZES:
            rings = district(count)
            for name, data, options in files(rings):
                (path := Path(folder, name)).write_bytes(data)
                first, later = (milliseconds(client.upload_footprint, path, repeats=n, **options) for n in (1, 3))
                gdal = milliseconds(pyogrio.raw.read, path) if path.suffix in (".dxf", ".geojson") else ""
                print(f"| {name} | {count} | {len(data) / 1000:,.0f} | {first} | {later} | {gdal} |", flush=True)
            id = client.upload_footprint(path).id
            print("preview:", milliseconds(client.footprint_preview, id), "ms")
            designs = [Design(str(i), polygon) for i, polygon in enumerate(shapely.polygons(rings))]
            print("export:", {each: milliseconds(export, designs, Frame(), each) for each in ("dxf", "geojson", "svg")})


if __name__ == "__main__":
    main()
