"""Footprints and wind roses, read from the user's files."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from illumap.contracts.base import Page, Reply, Request
from illumap.contracts.sites import MAX_DIRECTIONS, Polygon, Wind

MAX_FILE_BYTES = 128 * 2**20
MAX_FILE_POINTS = 5_000_000  # with blocks expanded and curves divided
MAX_FILE_SHAPES = 500_000
MAX_FOOTPRINT_POINTS = 500_000
MAX_NESTING = 64
MAX_PIXELS = 100_000_000
MAX_READ_SECONDS = 120
MAX_READ_BYTES = 2 * 2**30
MAX_READERS = 2
MAX_SPAN = 50_000  # metres across; a local projection is true to 0.01% within it
MAX_WEATHER_RECORDS = 600_000  # a year by the minute

METRES = {
    "mm": 0.001,
    "cm": 0.01,
    "dm": 0.1,
    "m": 1.0,
    "km": 1000.0,
    "in": 0.0254,
    "ft": 0.3048,
    "us-ft": 1200 / 3937,
    "yd": 0.9144,
    "pt": 0.0254 / 72,
    "px": 0.0254 / 96,
}
SPELLINGS = {
    **{f"{p}met{e}": f"{p[:1]}m" for p in ("milli", "centi", "deci", "", "kilo") for e in ("re", "er", "res", "ers")},
    **{"inch": "in", "inches": "in", "foot": "ft", "feet": "ft", "yard": "yd", "yards": "yd"},
    **{"pixel": "px", "pixels": "px"},
}


def unit_named(text: str) -> str | None:
    """The key of `METRES`."""
    name = text.strip().casefold()
    return name if name in METRES else SPELLINGS.get(name)


def crs_named(text: str) -> str | None:
    """AUTHORITY:CODE. Nothing else reaches PROJ, whose own strings can name files."""
    if text.strip().isdigit():
        return f"EPSG:{text.strip()}"
    found = re.search(r"\b(EPSG|ESRI|OGC|IGNF)(?:\s*:|/| )(?:[\d.]*[:/])?\s*(\w{1,20})\s*$", text[:200].upper())
    return found and f"{found[1]}:{found[2]}"


class Form(Request):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A web form sends its empty fields too."""
        return {name: value for name, value in fields.items() if value is not None and value != ""}


class FootprintOptions(Form):
    units: str | None = Field(None, description=f"Of the coordinates, in place of the file's own: {', '.join(METRES)}.")
    crs: str | None = Field(None, description="The coordinate reference system, such as EPSG:25832.")
    scale: float | None = Field(None, ge=1e-9, le=1e9, description="500 for a drawing at 1:500.")
    pixel_size: float | None = Field(
        None, ge=1e-9, le=1e9, description="The side of a picture's pixel on the ground, in `units` or else metres."
    )
    solid: Literal["white", "black"] | None = Field(None, description="The buildings' colour in a PNG.")
    select: list[str] = Field([], description="Layers, handles, ids or KEY=VALUE, with commas between; or `all`.")
    courtyards: Literal["keep", "fill"] = "keep"

    @field_validator("units")
    @classmethod
    def _unit(cls, text: str) -> str:
        if not (unit := unit_named(text)):
            raise ValueError(f"give one of {', '.join(METRES)}; for degrees, give crs=EPSG:4326 instead")
        return unit

    @field_validator("crs")
    @classmethod
    def _crs(cls, text: str) -> str:
        if not (crs := crs_named(text)):
            raise ValueError("give a code such as EPSG:25832")
        return crs

    @field_validator("select", mode="before")
    @classmethod
    def _listed(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names


class RoseOptions(Form):
    sectors: int = Field(
        8, ge=1, le=MAX_DIRECTIONS, description="The first is centred on north, or of under 4 on the prevailing wind."
    )


class Frame(Reply):
    """How metres map back to the user's file. The default is a drawing in metres.

    A drawing's metres count from its own origin. A map's count east and north from `centre`.
    """

    units: str = Field("m", description="Those of the file's coordinates.")
    metres_per_unit: float | None = Field(1.0, description="With the drawing's scale. Null for degrees.")
    page: tuple[float, float, float, float] | None = Field(
        None, description="A picture's left, top, width and height. Its y runs down."
    )
    pixels_per_unit: float = Field(1.0, description="How large a picture's page is.")
    crs: str | None = Field(None, description="A map's coordinate reference system.")
    centre: tuple[float, float] | None = Field(
        None, description="Longitude and latitude of the origin of a map's local transverse Mercator projection."
    )


class FootprintSummary(Reply):
    id: str
    name: str = Field(description="The file's.")
    format: str
    area_m2: float = Field(description="Without courtyards.")
    extent_m: tuple[float, float] = Field(description="Along x and y; on a map, east and north.")
    buildings: int
    courtyards: int
    units: str
    layers: list[str] = Field([], description="Those that were read, as `select` takes them; the first 100.")
    repairs: list[str]
    ignored: list[str]
    warnings: list[str]
    frame: Frame
    preview: str = Field(description="The path of a picture.")


class Footprint(FootprintSummary):
    polygons: list[Polygon] = Field(description="In true metres, in `frame`.")


class Footprints(Page):
    footprints: list[FootprintSummary]


class WindRose(Reply):
    station: str
    wind: list[Wind] = Field(description="For a site. The weights are shares of the records with wind.")
    mean_speeds: list[float] = Field(description="In m/s, for each entry of `wind`.")
    records: int = Field(description="Usually hours.")
    calm: int = Field(description="Records without wind, or without a direction. They are in no sector.")
    missing: int = Field(description="Records without a measurement. They are in no sector.")
