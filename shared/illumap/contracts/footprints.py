"""Footprints and wind roses, read from the user's files."""

from pydantic import Field

from illumap.contracts.base import Page, Reply
from illumap.contracts.sites import Polygon, Wind

MAX_SPAN = 50_000  # metres across; a local projection is true to 0.01% within it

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
    "px": 0.0254 / 96,
}


class Frame(Reply):
    """How metres map back to the user's file. The default is a drawing in metres.

    A drawing's metres count from its own origin. A map's count east and north from `centre`.
    """

    units: str = Field("m", description="Those of the file's coordinates.")
    metres_per_unit: float | None = Field(1.0, description="With the drawing's scale. Null for a map.")
    page: tuple[float, float, float, float] | None = Field(
        None, description="A picture's left, top, width and height. Its y runs down."
    )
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
    repairs: list[str]
    ignored: list[str]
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
