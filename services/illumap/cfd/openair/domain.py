"""A scene on the solver's grid, turned so that one of its winds blows along +x."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from illumap.arrays import Bools, Floats
from illumap.cfd.openair.scene import BUILT_OVER, Scene
from illumap.cfd.solver.nest import RIM, OpenFlow
from illumap.cfd.solver.open_air import SPEED, Extent, open_flow
from illumap.contracts.simulations import MAX_GRID_CELLS, Fidelity
from illumap.errors import Refusal
from illumap.frames import heading
from illumap.regions import is_sealed

INNER = np.s_[..., RIM:-RIM, RIM:-RIM]  # the finest grid without its rim
# Of the region in which turbulence counts, as `open_air.MARGINS`.
WAKE = np.array([(0.5, 1.0), (2.5, 1.0)])
PASSAGE = 3.5  # cells that a gap needs across it, for its wind to be within about a tenth of a fine grid's


class Grade(NamedTuple):
    """What a fidelity stands for. Times are in passes: the time that the wind takes to go the site's frontal width."""

    cells: int  # a width
    aim: float  # for the standard error of a speed-up
    passes: int  # to average over, at most


GRADES: dict[Fidelity, Grade] = {
    "draft": Grade(20, 0.01, 270),
    "standard": Grade(40, 0.01, 420),
    "fine": Grade(80, 0.005, 720),
}


class Domain:
    def __init__(self, scene: Scene, direction: float, fidelity: Fidelity) -> None:
        self.scene, grade = scene, GRADES[fidelity]
        self.grade = grade._replace(cells=max(grade.cells, scene.least_cells))
        self.cell = scene.width / self.grade.cells
        x, y = heading(direction + 180 + scene.north)
        self._axes = np.array([(x, y), (-y, x)])
        self._site = self._turned(
            shapely.GeometryCollection([scene.shape, scene.neighbours, scene.plot, scene.baseline])
        )
        front = room = self._front(scene.shape, scene.neighbours)
        if scene.plot.buffer(self.cell).covers(scene.shape):  # every design on a plot gets the same grid
            room = min(self._front(scene.plot, scene.neighbours), self._front(scene.neighbours) + 2 * self.grade.cells)
        zones = self._turned([*scene.zones.values()])
        self.extent = Extent.around(self._site, self.grade.cells, front=room, also=zones)
        self.pass_steps = max(self.grade.cells, front) / SPEED  # the slowest eddies are as large as the front

    def check(self) -> None:
        """Refuses a scene that this grid can't hold or can't see."""
        if math.prod(self.extent.grid) > MAX_GRID_CELLS:
            along, across = np.array(self.extent.grid) * self.cell
            raise Refusal(
                f"the site is too large for the domain: {along:,.0f} x {across:,.0f} m in cells of {self.cell:.3g} m "
                f"exceed {MAX_GRID_CELLS:,} cells; check that all its parts have the same origin and units, "
                "leave out far ones, or give a lower fidelity or a larger width",
                field="site",
            )
        if np.ptp(self._turned(self.scene.shape), axis=0).max() < 1:
            raise Refusal(
                f"the shape is smaller than a cell of {self.cell:.3g} m; check its units, or give a smaller width",
                field="shape",
            )
        if not 2 * self.cell <= self.scene.disc <= 2 * self.scene.width:
            raise Refusal(
                f"give {2 * self.cell:.3g} to {2 * self.scene.width:.3g} m: from two cells to two widths", field="disc"
            )

    def warnings(self) -> list[str]:
        gap = PASSAGE * self.cell
        calm = [
            f"The zone {name!r} is closed in by buildings. A two-dimensional wind can't get there, but a real one does."
            for name, zone in self.scene.zones.items()
            if is_sealed(zone, self.scene.buildings)
        ]
        narrow = [
            f"The zone {name!r} lies in a gap under {gap:.3g} m wide, which these cells can't resolve. "
            "Give a finer fidelity or a smaller width."
            for name in self.scene.zones_in_gaps(gap)
        ]
        return [*self.scene.misplacements(), *calm, *narrow]

    def flow(self) -> OpenFlow:
        shape, neighbours = (self._outlines(part) for part in (self.scene.shape, self.scene.neighbours))
        return open_flow(shape, neighbours, self.extent, width=self.grade.cells)

    @property
    def placement(self) -> Floats:
        """Takes (i, j, 1) of a cell inside the rim to its centre in metres: (3, 2)."""
        return np.vstack([np.eye(2), RIM - self.extent.offset]) @ self._axes * self.cell

    @cached_property
    def air(self) -> Bools:
        return ~self.cells_in(self.scene.shelter)

    @cached_property
    def zones(self) -> dict[str, Bools]:
        """Their cells, but for a zone that is built over. One that lies between cells gets the nearest."""
        buildings, zones = self.scene.buildings, {}
        outside = ~self.cells_in(buildings)
        for name, zone in self.scene.zones.items():
            if (free := zone - buildings).area > BUILT_OVER * zone.area:
                near = (self.cells_in(free.buffer(reach * self.cell)) & outside for reach in (0, 0.75, 1.5, 3))
                zones[name] = next(filter(np.any, near), self.cells_in(free.buffer(self.cell)))
        return zones

    @cached_property
    def clearance(self) -> Floats:
        """Each cell's distance in cells from the nearest wall: 0 where there is no wind, and endless beyond a disc.

        Cells are weighted by it, since counting them in or out would make results jump as a wall moves.
        """
        buildings, distance = self.scene.buildings, np.where(self.air, np.inf, 0)
        near = self.air & self.cells_in(buildings.buffer(self.scene.disc / 2 + self.cell))
        walls = shapely.STRtree(shapely.get_parts(buildings))
        found = walls.query_nearest(shapely.points(*self._centres[:, near]), return_distance=True, all_matches=False)
        distance[near] = found[1] / self.cell
        return distance

    @cached_property
    def wake(self) -> tuple[Floats, float]:
        """How far each cell counts for turbulence, and the area in cells that it is averaged over, buildings included.

        Beside a wall, vorticity grows as cells shrink, so half a disc around each building is left out.
        """
        reach = WAKE * self.grade.cells
        low, high = self._site.min(axis=0) - reach[0], self._site.max(axis=0) + reach[1]
        cells = np.moveaxis(np.indices(self.air.shape), 0, -1) + RIM - self.extent.offset
        depth = np.minimum(cells - low, high - cells).min(axis=-1)
        depth = np.minimum(depth, self.clearance - self.scene.disc / self.cell / 2)
        return np.clip(depth + 0.5, 0, 1), float(np.prod(high - low))

    def cells_in(self, region: shapely.Geometry) -> Bools:
        return shapely.intersects_xy(region, *self._centres)

    @cached_property
    def _centres(self) -> Floats:
        return centres(self.placement, (self.extent.grid[0] - 2 * RIM, self.extent.grid[1] - 2 * RIM))

    def _turned(self, geometry: shapely.Geometry | list[shapely.Geometry]) -> Floats:
        return shapely.get_coordinates(geometry) @ self._axes.T / self.cell

    def _front(self, *regions: shapely.MultiPolygon) -> float:
        """The width in cells that the wind meets."""
        across = [ring[:, 1] for region in regions for ring in self._outlines(region)]
        return shapely.union_all([shapely.box(0, ys.min(), 1, ys.max()) for ys in across]).area

    def _outlines(self, buildings: shapely.MultiPolygon) -> list[Floats]:
        """No wind gets into a courtyard in two dimensions, so its walls are not needed."""
        return [self._turned(part.exterior) for part in buildings.geoms]


def centres(placement: Floats, grid: tuple[int, ...]) -> Floats:
    """x and y of each cell: (2, nx, ny)."""
    return np.tensordot(placement.T, [*np.indices(grid), np.ones(grid)], 1)
