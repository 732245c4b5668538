"""A table of points, or of WKT."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from unicodedata import normalize

import numpy as np

from illumap.arrays import Floats
from illumap.cfd.footprints.drawing import Drawing, Shape, checked, refusal, text_of, traced
from illumap.cfd.footprints.readers import wkt
from illumap.contracts.footprints import MAX_FILE_BYTES, MAX_FILE_SHAPES, METRES, FootprintOptions, unit_named
from illumap.frames import DEGREES
from illumap.tabular import HEADER_WITHIN, Table, read_table

AXES = {
    "grid": (r"(?:point_)?x|xcoord|east(?:ing)?", r"(?:point_)?y|ycoord|north(?:ing)?"),
    "degrees": (r"lon|lng|long|longitude", r"lat|latitude"),
}
UNIT = r"(?:[ _]*[(\[]?(?<=[ _(\[])([^\W\d_]+|°|us-ft)[)\]]?)?"
WKT = r"wkt|wkt_geom|geometry|geom|the_geom"
GROUPS = (
    r"(?:building|polygon|ring|part|shape|outline|feature)(?:[ _]?(?:id|index|no))?|id|fid|name|vertex_part(?:_ring)?"
)


def read(data: bytes, _: FootprintOptions) -> Drawing:
    csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold a whole outline
    lines = text_of(data).splitlines()
    for line in lines[:HEADER_WITHIN]:
        cells = [cell.strip(" \"'") for cell in re.split(r"[,;\t|]", line)]
        if column := _named(cells, WKT):
            return _of_wkt(read_table(data, [column[0]], max_rows=MAX_FILE_SHAPES), column[0])
        for axes, patterns in AXES.items():
            x, y = (_named(cells, f"(?:{pattern}){UNIT}") for pattern in patterns)
            if x and y:
                drawing = _of_points(read_table(data, [x[0], y[0]], max_rows=MAX_FILE_SHAPES), x[0], y[0], lines)
                drawing.crs = DEGREES if axes == "degrees" else None
                units = {unit_named(axis[1] or "") for axis in (x, y)}
                drawing.metres_per_unit = METRES.get(units.pop() or "") if len(units) == 1 else None
                return drawing
    return _of_points(_without_header(lines), "x", "y", lines)


def _named(cells: list[str], pattern: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells)), None)


def _without_header(lines: list[str]) -> Table:
    """x, y and perhaps z, also in the braces of a Grasshopper panel."""
    rows = [re.sub(r"^\s*(?:\d+\. )?[{(\[]|[})\]],?\s*$", "", line).strip() for line in lines]
    first = next((row for row in rows if row), "")
    separator = next((mark for mark in ";\t," if mark in first), None)
    cells = first.split(separator)
    if len(cells) not in (2, 3) or not all(
        re.fullmatch(r'[\s"]*[+\-−]?[\d.,]+([eE][+-]?\d+)?[\s"]*', c) for c in cells
    ):
        raise refusal("this table has no columns named x and y, lon and lat, or wkt; add such a header")
    body = "\n".join(rows if separator else [";".join(row.split()) for row in rows])
    header = (separator or ";").join("xyz"[: len(cells)])
    table = read_table(f"{header}\n{body}".encode(), ["x", "y"], max_rows=MAX_FILE_SHAPES)
    table = Table(table.columns, [line - 1 for line in table.lines], table.separator)
    if "z" in table.columns and len(set(table.columns["z"])) > 1:
        raise refusal("this table's three columns may be x, y, z or id, x, y; add a header that names them")
    return table


def _of_wkt(table: Table, column: str) -> Drawing:
    drawing = Drawing()
    for row, text in enumerate(table.columns[column]):
        wkt.add(drawing, text, tuple(f"{key}={cells[row]}" for key, cells in table.columns.items() if key != column))
    return drawing


def _of_points(table: Table, x: str, y: str, lines: list[str]) -> Drawing:
    pairs = list(zip(*table.numbers([x, y]).values(), strict=True))
    for line, pair in zip(table.lines, pairs, strict=True):
        if None in pair:
            raise refusal(f"line {line} lacks its {x if pair[0] is None else y}; fill it in or remove the line")
    points = checked(pairs, "a point")
    # An id that changes on every line numbers points, not rings.
    groups = [
        key for key, cells in table.columns.items() if _named([key], GROUPS) and any(a == b for a, b in pairwise(cells))
    ]
    drawing = Drawing()
    drawing.report.ignored.update(f"the column {key[:80]!r}" for key in table.columns if key not in (x, y, *groups))
    labels = zip(*(_filled(table.columns[key]) for key in groups), strict=True) if groups else [()] * len(points)
    for label, members in groupby(enumerate(labels), lambda member: member[1]):
        aliases = (*label, *(f"{key}={cell}" for key, cell in zip(groups, label, strict=True)))
        for ring in _rings(points, [row for row, _ in members]):
            _check_ring(points[ring], [table.lines[row] for row in ring], lines, label)
            shape = Shape(*traced(points[ring], closed=True), f"#{len(drawing.shapes) + 1}", aliases=aliases)
            drawing.shapes.append(shape)
    return drawing


def _filled(cells: list[str]) -> Iterator[str]:
    """People name a ring on its first line only."""
    last = ""
    for cell in cells:
        yield (last := normalize("NFKC", cell).casefold() or last)


def _rings(points: Floats, rows: list[int]) -> Iterator[list[int]]:
    """A ring ends where it comes back to its first point."""
    ring: list[int] = []
    last = None
    for row, point in zip(rows, points[rows].tolist(), strict=True):
        if point == last and len(ring) < 2:
            continue
        if not ring:
            first = point
        ring.append(row)
        last = point
        if len(ring) > 3 and point == first:
            yield ring
            ring = []
    if ring:
        yield ring


def _check_ring(points: Floats, numbers: list[int], lines: list[str], label: tuple[str, ...]) -> None:
    if len(np.unique(points, axis=0)) < 3:
        named = f", named {' '.join(label)[:80]!r}," if label else ""
        raise refusal(f"the ring from line {numbers[0]}{named} has fewer than 3 different points")
    breaks = [i for i, (a, b) in enumerate(pairwise(numbers), 1) if b > a + 1 and not lines[a].strip(" ,;\t")]
    if breaks and np.diff([0, *breaks, len(points)]).min() >= 3 and (points[0] != points[-1]).any():
        raise refusal(
            f"the empty line before line {numbers[breaks[0]]} may part two rings; "
            "end each ring with its first point, or number the rings in a column named ring"
        )
