"""A folder for Design Explorer: data.csv, and a picture of each design."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import shapely
from PIL import Image, ImageDraw

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition
from illumap.contracts.simulations import CAVEAT
from illumap.contracts.studies import Sample
from illumap.search.sites.shapes import shapes_of, surroundings
from illumap.space import Space
from illumap.tabular import as_text

PIXELS, MARGIN = 512, 24
PALETTE = [(255, 255, 255), (232, 232, 232), (170, 170, 170), (31, 78, 121)]
PAPER, GROUND, NEIGHBOUR, DESIGN = range(4)


def folder(definition: Definition, names: Sequence[str], samples: Sequence[Sample]) -> bytes:
    """As a zip file. `names` are those of the recorded values."""
    shapes = shapes_of(definition, [sample.parameters for sample in samples])
    pictures = _plans(definition, shapes) if shapes else _bars(Space(definition.parameters), samples)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", _sheet(definition, names, samples))
        if definition.simulation:
            archive.writestr("README.txt", CAVEAT + "\n")
        for sample, picture in zip(samples, pictures, strict=True):
            picture.save(png := io.BytesIO(), "png", compress_level=1)
            archive.writestr(_picture_name(sample), png.getvalue())
    return file.getvalue()


def _picture_name(sample: Sample) -> str:
    return f"design-{sample.id}.png"


def _sheet(definition: Definition, names: Sequence[str], samples: Sequence[Sample]) -> str:
    inputs = [p.name for p in definition.parameters]
    outputs = [
        name
        for name in dict.fromkeys([*definition.needed, *names])
        if not (name in inputs and name in definition.needed) and any(s.values.get(name) is not None for s in samples)
    ]
    headers = _headers([*inputs, *outputs])
    writer = csv.writer(file := io.StringIO())
    writer.writerow([*(("in:" if i < len(inputs) else "out:") + name for i, name in enumerate(headers)), "img"])
    for sample in samples:
        settings = (as_text(s) if isinstance(s, str) else s for s in sample.parameters.values())
        writer.writerow([*settings, *map(sample.values.get, outputs), _picture_name(sample)])
    return file.getvalue()


def _headers(names: Iterable[str]) -> list[str]:
    """Design Explorer takes no dot in a name, and knows a column by its name without `in:` or `out:`."""
    headers = dict.fromkeys(["img"])
    for name in names:
        header = re.sub(r"[^\w -]", "_", name)
        while header in headers:
            header += "_"
        headers[header] = None
    return list(headers)[1:]


def _page() -> Image.Image:
    page = Image.new("P", (PIXELS, PIXELS), PAPER)
    page.putpalette([channel for colour in PALETTE for channel in colour])
    return page


def _plans(definition: Definition, shapes: Sequence[shapely.MultiPolygon]) -> Iterator[Image.Image]:
    """Each design in its place on the plot, all at one scale."""
    around = surroundings(definition)
    corners = shapely.total_bounds([*shapes, around.get("plot")]).reshape(2, 2)
    centre, scale = corners.mean(axis=0), (PIXELS - 2 * MARGIN) / np.ptp(corners, axis=0).max()

    def pixels(ring: shapely.LinearRing) -> list[float]:
        points: Floats = (shapely.get_coordinates(ring) - centre) * [scale, -scale] + PIXELS / 2
        return points.ravel().tolist()

    def paint(page: Image.Image, shape: shapely.MultiPolygon, colour: int) -> None:
        pen = ImageDraw.Draw(mask := Image.new("1", page.size))
        for part in sorted(shape.geoms, key=lambda part: -part.envelope.area):  # one may stand in another's courtyard
            pen.polygon(pixels(part.exterior), 1)
            for hole in part.interiors:
                pen.polygon(pixels(hole), 0)
        page.paste(colour, mask=mask)

    site = _page()
    for name, shape in around.items():
        if name == "plot" or name.startswith("neighbour"):
            paint(site, shape, GROUND if name == "plot" else NEIGHBOUR)
    for shape in shapes:
        paint(page := site.copy(), shape, DESIGN)
        yield page


def _bars(space: Space, samples: Sequence[Sample]) -> Iterator[Image.Image]:
    """A design without a shape: a bar for each parameter, from the top, as long as its share of its range."""
    length = PIXELS - 2 * MARGIN
    step = length / len(space)
    for sample in samples:
        pen = ImageDraw.Draw(page := _page())
        for i, share in enumerate(space.points(np.array(space.read(sample.parameters, field="samples"))).tolist()):
            top, bottom = MARGIN + (i + 0.1) * step, MARGIN + (i + 0.9) * step
            pen.rectangle((MARGIN, top, MARGIN + length, bottom), GROUND)
            pen.rectangle((MARGIN, top, MARGIN + max(share, 0) * length, bottom), DESIGN)
        yield page
