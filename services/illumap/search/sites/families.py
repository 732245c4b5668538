"""From a design's parameters to its footprint on the site.

The floor area is a parameter, so a strategy has it exactly and at no cost. The other parameters give a shape, which
grows until so much of it lies on the ground that may be built on, and is cut to that ground.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import shapely

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition, Designs
from illumap.outlines import GENE_NAMES, VERTICES
from illumap.regions import areas_of
from illumap.search.sites.cage import OCTAGON, SWING, Cage, corners
from illumap.search.sites.ground import OWN, Geometries, geometry_of, ground_of, margin_of, regions_of

RADII, OFFSETS = GENE_NAMES[:VERTICES], GENE_NAMES[VERTICES:]
SHORTEST = 0.2  # of a polygon's radii; needles are no buildings, and fall between the cells
EXACT = 1e-8  # the share by which an area may miss

Settings = Mapping[str, float]
Bounds = dict[str, tuple[float, float]]
Cut = Callable[[np.ndarray], np.ndarray]


class Family(ABC):
    STEP: float
    """The ratio between the scales that are tried."""

    def __init__(self, ground: shapely.MultiPolygon, designs: Designs) -> None:
        self._origin, self._designs = np.array(ground.bounds[:2]), designs  # a map's coordinates would cost digits
        self.ground = _shifted(ground, -self._origin)
        shapely.prepare(self.ground)

    @abstractmethod
    def bounds(self) -> Bounds:
        """Of every parameter but the area."""

    @abstractmethod
    def _shape(self, settings: Settings, area: float) -> shapely.MultiPolygon: ...

    def shape(self, settings: Settings) -> shapely.MultiPolygon:
        low, high = self._designs.area.low or 0, self._designs.area.high or math.inf
        area = min(max(settings.get("area", low), low * (1 + 2 * EXACT)), high * (1 - 2 * EXACT))
        return areas_of(_shifted(self._shape(settings, area), self._origin))

    def _grown(self, parts: np.ndarray, centre: Floats, area: float, most: float, cut: Cut) -> np.ndarray | None:
        """The parts at the scale, up to `most`, at which `cut` leaves `area` of them."""
        from scipy.optimize import brentq  # slow to import

        def at(scale: float) -> np.ndarray:
            return cut(shapely.transform(parts, lambda points: centre + scale * points))

        def excess(scale: float) -> float:
            return float(shapely.area(at(scale)).sum() / area - 1)

        low = high = math.sqrt(area / shapely.area(parts).sum())
        power = math.floor(math.log(low, self.STEP))
        # Every area tries the same scales, so whatever reaches a larger area reaches this one.
        while (over := excess(high)) < -EXACT / 2:
            low, high = high, self.STEP ** (power := power + 1)
            if low > most:
                return None
        scale = high if over <= EXACT / 2 else brentq(excess, low, high, xtol=EXACT / 100 * low, disp=False)
        grown = at(scale)
        return grown if abs(shapely.area(grown).sum() / area - 1) < EXACT else None

    def _filled(self, parts: np.ndarray, centre: Floats, area: float, most: float) -> shapely.MultiPolygon:
        """`_grown` with each part in one piece, or where that can't have the area, in several."""
        if (grown := self._grown(parts, centre, area, most, self._largest)) is None:
            grown = self._grown(parts, centre, area, most, self._pieces)
        assert grown is not None, "a study's areas are all within reach"
        return shapely.union_all(grown)

    def _pieces(self, parts: np.ndarray) -> np.ndarray:
        """All that lies on the ground. Its area follows the scale without a jump."""
        pieces, beyond = parts.copy(), ~shapely.covers(self.ground, parts)
        pieces[beyond] = shapely.intersection(parts[beyond], self.ground)
        return pieces

    def _largest(self, parts: np.ndarray) -> np.ndarray:
        """Each part without the crumbs that the ground cuts off."""
        kept = self._pieces(parts)
        for i in np.flatnonzero(shapely.get_type_id(kept) != shapely.GeometryType.POLYGON):
            kept[i] = max(areas_of(kept[i]).geoms, key=shapely.area, default=shapely.Polygon())
        return kept


class Polygons(Family):
    """Eight-point polygons. One is in several pieces only where the ground gives it no other way to have its area."""

    STEP = 1.25

    def __init__(self, ground: shapely.MultiPolygon, designs: Designs) -> None:
        super().__init__(ground, designs)
        ground = self.ground
        largest = max(ground.geoms, key=shapely.area)
        depth = shapely.maximum_inscribed_circle(largest).length
        inset = min(math.sqrt(designs.area.low or 0), depth) / 2
        self._core = ground.simplify(inset / 10).buffer(-inset, join_style="mitre")
        low, high = np.reshape(self._core.bounds, (2, 2))
        self._middle, self._reach = (low + high) / 2, (high - low) / 2
        self._covering = math.dist(ground.bounds[:2], ground.bounds[2:]) / (SHORTEST / 2)

    def bounds(self) -> Bounds:
        bounds = dict.fromkeys(RADII, (SHORTEST, 1.0)) | dict.fromkeys(OFFSETS, (-SWING, SWING))
        return bounds | (_shifts(self._reach) if self._designs.move else {})

    def _shape(self, settings: Settings, area: float) -> shapely.MultiPolygon:
        wished = shapely.Point(self._middle + _picked(settings, "xy"))
        centre = shapely.get_coordinates(shapely.shortest_line(self._core, wished))[0]
        polygon = shapely.polygons(corners(_picked(settings, RADII), _picked(settings, OFFSETS))[None])
        return self._filled(polygon, centre, area, self._covering)


class Variations(Family):
    """The user's footprint, bent, turned and moved. Where that would cost a courtyard or a part, it changes less."""

    STEP = 1.03
    STRENGTHS = (1, 0.7, 0.4, 0.2)
    TRIMMED = 1.06  # the growth that may make up for what the ground cuts off
    TURN = 60  # degrees, at a variation of 1

    def __init__(self, ground: shapely.MultiPolygon, designs: Designs, own: shapely.MultiPolygon) -> None:
        super().__init__(ground, designs)
        self.own = own
        self._cage, self._centre = Cage.around(_shifted(own, -self._origin))
        self._plain = self._cage.bent(OCTAGON)
        self._covering = 1.5 * math.sqrt(ground.area / own.area)
        self._courtyards = self._enclosed(self._plain, own.area)

    def bounds(self) -> Bounds:
        share = self._designs.variation
        bounds = dict.fromkeys(RADII, (1 - share, 1 + share)) | dict.fromkeys(OFFSETS, _about(2 * share * SWING))
        moves = {**_shifts(np.full(2, share * math.sqrt(self.own.area))), "turn": _about(share * self.TURN)}
        return bounds | (moves if self._designs.move else {})

    def reaches(self, area: float) -> bool:
        """Whether the footprint can be scaled to this area and stay whole."""
        return self._is_whole(self._grown(self._plain, self._centre, area, self._covering, self._largest), area)

    def _shape(self, settings: Settings, area: float) -> shapely.MultiPolygon:
        radii, offsets, shift = _picked(settings, RADII), _picked(settings, OFFSETS), _picked(settings, "xy")
        for strength in self.STRENGTHS:
            turn = strength * math.radians(settings.get("turn", 0))
            bent = self._cage.bent(corners(1 + strength * (radii - 1), strength * offsets), turn)
            if not shapely.multipolygons(bent).is_valid:  # a hair's gap may close by rounding
                continue
            most = self.TRIMMED * math.sqrt(area / shapely.area(bent).sum())
            parts = self._grown(bent, self._centre + strength * shift, area, most, self._largest)
            if self._is_whole(parts, area):
                return shapely.union_all(parts)
        return self._filled(self._plain, self._centre, area, self._covering)

    def _is_whole(self, parts: np.ndarray | None, area: float) -> bool:
        if parts is None or shapely.is_empty(parts).any():
            return False
        holes = shapely.get_num_interior_rings
        return bool((holes(parts) >= holes(self._plain)).all()) and self._enclosed(parts, area) >= self._courtyards

    def _enclosed(self, parts: np.ndarray, area: float) -> int:
        """The courtyards with walls at least half as thick as the footprint's are on average."""
        if not shapely.get_num_interior_rings(parts).any():
            return 0
        inset = math.sqrt(area * self.own.area) / self.own.length / 2
        cores = shapely.buffer(shapely.simplify(parts, inset / 10), -inset, quad_segs=2)
        return int(shapely.get_num_interior_rings(shapely.get_parts(cores)).sum())


def family_on(geometries: Geometries, designs: Designs) -> Family:
    ground = ground_of(geometries, designs)
    if OWN not in geometries:
        return Polygons(ground, designs)
    return Variations(ground, designs, own_on(ground, geometries))


def own_on(ground: shapely.MultiPolygon, geometries: Geometries) -> shapely.MultiPolygon:
    """What lies on the ground of the user's footprint."""
    margin = margin_of(geometries)
    own = areas_of(areas_of(geometries[OWN].simplify(margin / 2)) & ground)
    if own.is_empty or shapely.minimum_clearance(own) > margin / 100:
        return own
    # Rings that touch would cross by rounding, which opens a courtyard or joins two parts.
    inset = partial(shapely.buffer, join_style="mitre")
    parts = (
        inset(shapely.Polygon(part.exterior), -margin / 4)
        - shapely.union_all(inset([shapely.Polygon(hole) for hole in part.interiors], -margin / 2))
        for part in own.geoms
    )
    return areas_of(shapely.union_all(list(parts)))


def family_of(definition: Definition) -> Family:
    assert definition.site and definition.designs
    regions = regions_of(definition.site, definition.designs)
    return family_on({field: geometry_of(region) for field, region in regions.items()}, definition.designs)


def _shifted(shape: shapely.MultiPolygon, by: Floats) -> shapely.MultiPolygon:
    return shapely.transform(shape, lambda points: points + by)


def _picked(settings: Settings, names: list[str] | str) -> Floats:
    return np.array([settings.get(name, 0) for name in names], dtype=float)


def _about(reach: float) -> tuple[float, float]:
    reach = float(f"{reach:.3g}")
    return -reach, reach


def _shifts(reach: Floats) -> Bounds:
    return {"x": _about(reach[0]), "y": _about(reach[1])}
