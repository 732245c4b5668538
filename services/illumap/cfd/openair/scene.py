"""A request's geometry in metres, with every footprint looked up. It is all that a worker needs of a site."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely

from illumap.cfd.masks import centred, expressed
from illumap.contracts.footprints import Footprint
from illumap.contracts.simulations import DISC_SHARE, MASK_CELLS, Shape, SimulationRequest
from illumap.contracts.sites import Region, Site
from illumap.errors import Refusal
from illumap.regions import areas_of, closed_in, enclosed, place

NOTHING = shapely.MultiPolygon()
GEOMETRIES = ("shape", "neighbours", "plot", "baseline")
BUILT_OVER = 1e-6  # of a region's area: no more than this is left of one that buildings cover
STRAY = 0.01  # of the shape's area


@dataclass(frozen=True)
class Scene:
    shape: shapely.MultiPolygon
    neighbours: shapely.MultiPolygon
    plot: shapely.MultiPolygon
    baseline: shapely.MultiPolygon
    zones: dict[str, shapely.MultiPolygon]
    north: float
    winds: list[tuple[float, float]]
    """Each direction once, with its share."""
    width: float
    disc: float
    least_cells: int = 0
    """A width, where a passage needs more than the fidelity's."""

    @classmethod
    def of(cls, request: SimulationRequest, footprint: Callable[[str], Footprint]) -> Self:
        site, drawn = request.site or Site(), _drawn(request.shape)
        neighbours = {f"site.neighbours.{i}": region for i, region in enumerate(site.neighbours)}
        zones = {f"site.zones.{i}": zone for i, zone in enumerate(site.zones)}
        regions: dict[str, Region | None] = {"site.plot": site.plot, "site.baseline": site.baseline, **neighbours}
        regions |= {**zones, "shape": request.shape if drawn is None else None}
        placed = place({field: region for field, region in regions.items() if region}, footprint).geometries
        shape, baseline = drawn or placed["shape"], placed.get("site.baseline", NOTHING)
        others = areas_of(shapely.union_all([NOTHING, *(placed[field] for field in neighbours)]))
        if (shape - others).area < BUILT_OVER * shape.area:
            raise Refusal("the shape lies wholly within the neighbours; leave it out of them", field="shape")
        width = request.width or max(map(width_of, (shape, others, baseline)))
        shares: dict[float, float] = {}
        for wind in site.wind:
            shares[wind.direction % 360] = shares.get(wind.direction % 360, 0) + wind.weight
        return cls(
            shape=shape,
            neighbours=others,
            plot=placed.get("site.plot", NOTHING),
            baseline=baseline,
            zones={zone.name: placed[field] for field, zone in zones.items()},
            north=site.north,
            winds=[(direction, weight / sum(shares.values())) for direction, weight in shares.items() if weight],
            width=width,
            disc=request.disc or DISC_SHARE * width,
        )

    @cached_property
    def buildings(self) -> shapely.Geometry:
        return self.shape | self.neighbours

    @cached_property
    def shelter(self) -> shapely.Geometry:
        """The buildings and what they close in, which no wind reaches."""
        return closed_in(self.buildings)

    def zones_in_gaps(self, gap: float) -> list[str]:
        """Those that lie mostly between walls which are less than so many metres apart."""
        reach = gap / 2 * (1 - 1e-6)  # gaps are often a round number of cells, and rounding must not choose

        def is_in_one(zone: shapely.MultiPolygon) -> bool:
            near = self.shelter & zone.envelope.buffer(2 * gap)
            closed = near.buffer(reach, join_style="mitre").buffer(-reach, join_style="mitre")
            return (free := zone - near).area > BUILT_OVER * zone.area and (free & closed).area > free.area / 2

        return [name for name, zone in self.zones.items() if is_in_one(zone)]

    def misplacements(self) -> list[str]:
        """Of a new scheme. What exists stands where it stands."""
        if self.shape.equals(self.baseline):
            return []
        strays = {
            "off the plot": NOTHING if self.plot.is_empty else self.shape - self.plot,
            "within the neighbours": self.shape & self.neighbours,
        }
        return [
            f"{share:.0%} of the shape lies {where}; check each file's units and origin."
            for where, stray in strays.items()
            if (share := stray.area / self.shape.area) >= STRAY
        ]

    def as_it_stands(self) -> Self | None:
        """With the baseline in the shape's place, if there is one."""
        return None if self.baseline.is_empty else replace(self, shape=self.baseline)

    def to_bytes(self) -> bytes:
        """The same for the same shapes, wherever their rings start."""
        fields = asdict(self) | {name: _text(getattr(self, name)) for name in GEOMETRIES}
        return json.dumps(fields | {"zones": {name: _text(zone) for name, zone in self.zones.items()}}).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields: dict[str, Any] = json.loads(data)
        fields |= {name: shapely.from_wkb(fields[name]) for name in GEOMETRIES}
        fields["zones"] = {name: shapely.from_wkb(zone) for name, zone in fields["zones"].items()}
        return cls(**fields)


def width_of(buildings: shapely.MultiPolygon) -> float:
    """The largest one's length along the narrowest strip that holds it: a square's side, a circle's diameter."""
    return max((_length(part) for part in buildings.geoms), default=0.0)


def _length(building: shapely.Polygon) -> float:
    hull = shapely.get_coordinates(building.convex_hull) @ [1, 1j]
    edges = np.diff(hull)[:: 1 + len(hull) // 256]
    turned = (hull - hull[0]) * (edges.conj() / np.abs(edges))[:, None]
    along, across = np.ptp(turned.real, axis=1), np.ptp(turned.imag, axis=1)
    # Among strips that are equally narrow, rounding must not choose.
    return float(along[across <= across.min() * (1 + 1e-6)].max())


def _text(geometry: shapely.Geometry) -> str:
    return shapely.to_wkb(shapely.normalize(geometry), hex=True, byte_order=1)


def _drawn(shape: Shape) -> shapely.MultiPolygon | None:
    if shape.genome is not None:
        if (drawn := enclosed(expressed(shape.genome))).is_empty:
            raise Refusal("its outline has no area; move the vertices off their line", field="shape.genome")
        return drawn
    if shape.mask is None:
        return None
    y, x = np.nonzero(centred(shape.mask)) - np.array(MASK_CELLS / 2)
    return areas_of(shapely.union_all(shapely.box(*np.array([x, y, x + 1, y + 1]) / MASK_CELLS)).simplify(0))
