"""Which format a file is in: by its content, since names mislead, and else by its name."""

import re
from pathlib import PurePosixPath

from illumap.cfd.footprints.drawing import refusal

READERS = {"dxf": "dxf", "geojson": "geojson", "wkt": "wkt", "svg": "svg", "png": "png", "csv": "csv", "3dm": "rhino"}
STARTS = {
    "png": rb"\x89PNG",
    "3dm": rb"3D Geometry File Format",
    "dxf": rb"AutoCAD Binary DXF|(999\s*\n.*\n\s*)*0\s+SECTION",
    "svg": rb"<",
    "geojson": rb'\[?\s*\{\s*"',
    "wkt": rb"(?i)[\"']?(SRID=|(MULTI)?(POLYGON|LINESTRING|POINT)\b[ ZM]*\s*\(|GEOMETRYCOLLECTION)",
}
OTHERS = {
    rb"AC10\d\d": "a DWG; save it as DXF",
    rb"%PDF": "a PDF; export DXF or SVG",
    rb"\xff\xd8\xff|GIF8|II\*\x00|MM\x00\*": "a picture, but no PNG; save it as PNG",
    rb"PK\x03\x04|\x1f\x8b": "an archive or a workbook; unpack it, or save it as CSV",
    rb"\x00\x00\x27\x0a|SQLite format 3": "a shapefile or GeoPackage; export GeoJSON",
    rb"ISO-10303-21": "IFC or STEP; export the plan as DXF",
    rb"\xff\xfe[^<]|\xfe\xff\x00[^<]": "UTF-16 text; save it as UTF-8",
}
SUFFIXES = {"json": "geojson", "txt": "csv", "tsv": "csv", "xyz": "csv", "": "csv"}


def format_of(data: bytes, name: str) -> str:
    start = data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start:
        raise refusal("this file is empty")
    for format, pattern in STARTS.items():
        if re.match(pattern, start):
            return format
    for pattern, what in OTHERS.items():
        if re.match(pattern, start):
            raise refusal(f"this is {what}")
    suffix = PurePosixPath(name).suffix.lstrip(".").lower()
    if (format := SUFFIXES.get(suffix, suffix)) not in READERS:
        raise refusal(f"this is not in a format that illumap reads: {', '.join(READERS)}")
    return format
