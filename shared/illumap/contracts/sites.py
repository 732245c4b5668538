"""Where a building stands. Lengths are in metres, and angles in degrees."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from illumap.contracts.base import Id, Name, Request

MAX_COORDINATE = 1e8
MAX_OUTLINE_POINTS = 10_000
MAX_POLYGONS = 2_000
MAX_NEIGHBOURS = 100
MAX_ZONES = 16
MAX_DIRECTIONS = 36

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Ring = Annotated[list[tuple[Coordinate, Coordinate]], Field(max_length=MAX_OUTLINE_POINTS, fail_fast=True)]


class Polygon(Request):
    outline: Ring
    holes: list[Ring] = Field([], max_length=MAX_POLYGONS, fail_fast=True)


class Region(Request):
    """A piece of ground, in exactly one form."""

    outline: Ring | None = Field(None, description="A ring of x, y.")
    polygons: list[Polygon] | None = Field(None, min_length=1, max_length=MAX_POLYGONS, fail_fast=True)
    footprint: Id | None = Field(None, description="The id from POST /v1/footprints.")

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        forms = [name for name in type(self).model_fields if name != "name"]
        if sum(getattr(self, form) is not None for form in forms) != 1:
            raise ValueError(f"give exactly one of {', '.join(forms)}")
        return self


class Zone(Region):
    name: Name


class Wind(Request):
    direction: float = Field(ge=0, le=360, description="Where it comes from, clockwise from north.")
    weight: float = Field(1, ge=0, le=1e9, description="How often it blows, on any scale.")


class Site(Request):
    plot: Region | None = Field(None, description="Where a design may stand.")
    neighbours: list[Region] = Field([], max_length=MAX_NEIGHBOURS, description="Buildings that stay.")
    zones: list[Zone] = Field([], max_length=MAX_ZONES, description="Places that get results of their own.")
    baseline: Region | None = Field(None, description="The existing scheme.")
    north: float = Field(0, ge=-360, le=360, description="Clockwise from the drawing's +y.")
    wind: list[Wind] = Field([Wind(direction=180)], min_length=1, max_length=MAX_DIRECTIONS)

    @field_validator("wind", mode="before")
    @classmethod
    def _takes_bare_directions(cls, wind: Any) -> Any:
        winds = wind if isinstance(wind, list | tuple) else [wind]
        return [{"direction": each} if isinstance(each, int | float) else each for each in winds]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not any(wind.weight for wind in self.wind):
            raise ValueError("every wind has the weight 0; give one a weight above it")
        for name, count in Counter(zone.name for zone in self.zones).items():
            if count > 1:
                raise ValueError(f"zones has {name!r} {count} times; give each its own name")
        return self
