"""A wind study on a site: its baseline first, then its designs' footprints."""

from typing import Any

import numpy as np
import shapely

from illumap.arrays import Floats
from illumap.context import Context
from illumap.contracts.simulations import OpenResult, Result
from illumap.errors import Refusal
from illumap.jobs.job import Job
from illumap.regions import is_sealed, polygons_of
from illumap.search.records import studies
from illumap.search.runners.simulated import Simulated
from illumap.search.sites.families import family_of
from illumap.search.sites.ground import BASELINE, geometry_of
from illumap.search.sites.measures import EARLIER, values_of
from illumap.store.database import Row

SEALED = 0.02  # of the width: a narrower gap is under half a cell at draft


class Sited(Simulated):
    def __init__(self, context: Context, study: Row) -> None:
        super().__init__(context, study)
        self._family = family_of(self.definition)
        self._baseline = self.settings.site and self.settings.site.baseline
        self._baseline_id: str | None = None
        assert self.settings.site and self.definition.designs
        self._neighbours = shapely.union_all([geometry_of(region) for region in self.settings.site.neighbours])
        self._zones = {zone.name: geometry_of(zone) for zone in self.settings.site.zones}
        own = self.definition.designs.footprint
        for name in self._sealed(geometry_of(own) if own else shapely.MultiPolygon()):  # a courtyard that is meant
            del self._zones[name]

    def step(self, job: Job, study: Row) -> bool:
        if self._baseline and not (study.definition["reference"]["baseline"] or {}).get("values"):
            self._run_baseline(job, study)
            return True
        return super().step(job, study)

    def _run_baseline(self, job: Job, study: Row) -> None:
        """Alone, since the workers of the first designs would each simulate it for their threshold."""
        assert self._baseline
        if self._baseline_id is None:
            self._baseline_id = self.start({"polygons": self._baseline.polygons})
            self._note(job, study, {})
        simulation = self.context.cfd.simulation(self._baseline_id, wait=2)
        if isinstance(simulation.result, OpenResult):
            self._note(job, study, _geometry(geometry_of(self._baseline)) | values_of(simulation.result))
        elif simulation.state == "failed":
            raise Refusal(f"it could not be simulated: {simulation.reason}", field=BASELINE)
        elif simulation.state == "cancelled":
            self._baseline_id = None

    def _note(self, job: Job, study: Row, values: dict[str, float | None]) -> None:
        baseline = {"simulation": self._baseline_id, "values": values}
        with self.writing(job, study) as (connection, latest):
            studies.revise(connection, latest, reference=latest.definition["reference"] | {"baseline": baseline})

    def shape(self, design: Floats) -> dict[str, Any]:
        footprint, needed = self._footprint(design), {name.rpartition(".")[0] for name in self.definition.needed}
        if sealed := needed & self._sealed(footprint):
            raise Refusal(f"the design encloses the zone {min(sealed)!r}, so no wind could reach it", field="shape")
        return {"polygons": polygons_of(footprint)}

    def values(self, design: Floats, result: Result) -> dict[str, float | None]:
        assert isinstance(result, OpenResult)
        geometry, sealed = _geometry(footprint := self._footprint(design)), self._sealed(footprint)
        measured = {name: v for name, v in values_of(result).items() if name.rpartition(".")[0] not in sealed}
        if "area" in self.ledger.space.names:
            del geometry["area"]
        elif self.definition.designs:
            geometry["area"] = self.definition.designs.area.low  # as it was asked for, without rounding errors
        built_over = dict.fromkeys(name for name in self.definition.needed if name not in self.ledger.space.names)
        return built_over | measured | geometry | self._earlier(design)

    def must_be_run(self, design: Floats) -> bool:
        return bool(self._earlier(design))

    def _footprint(self, design: Floats) -> shapely.MultiPolygon:
        return self._family.shape(dict(zip(self.ledger.space.names, design.tolist(), strict=True)))

    def _sealed(self, footprint: shapely.MultiPolygon) -> set[str]:
        """The zones that it encloses, with the neighbours' help or without."""
        buildings, gap = footprint | self._neighbours, SEALED * (self.settings.width or 0)
        return {name for name, zone in self._zones.items() if is_sealed(zone, buildings, gap)}

    def _earlier(self, design: Floats) -> dict[str, float | None]:
        """Found by the design, as one whose simulation was lost comes back as another trial."""
        originals = origin.samples if (origin := self.definition.reference.origin) else []
        same = np.flatnonzero((self.ledger.history().designs[: len(originals)] == design).all(axis=1))
        values = {"id": float(originals[same[0]].id), **originals[same[0]].values} if len(same) else {}
        return {EARLIER + name: value for name, value in values.items()}


def _geometry(shape: shapely.MultiPolygon) -> dict[str, float | None]:
    return {"area": shape.area, "perimeter": shape.length}
