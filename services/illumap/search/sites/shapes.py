"""The footprints of a study's designs, and their way back to CAD."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from illumap import cad
from illumap.contracts.definitions import Definition
from illumap.contracts.footprints import Frame
from illumap.contracts.simulations import CAVEAT
from illumap.contracts.studies import Sample
from illumap.errors import Refusal
from illumap.regions import enclosed
from illumap.search.problems import PROBLEMS
from illumap.search.sites.families import family_of
from illumap.search.sites.ground import geometry_of
from illumap.search.sites.measures import EARLIER
from illumap.space import Setting


def shapes_of(definition: Definition, designs: Sequence[Mapping[str, Setting]]) -> list[shapely.MultiPolygon] | None:
    """In the site's metres. None if the study's designs have no shape."""
    if definition.designs:
        family = family_of(definition)
        return [family.shape({name: float(setting) for name, setting in design.items()}) for design in designs]
    problem = PROBLEMS.get(definition.problem or "")
    if problem is None or problem.outlines is None:
        return None
    genomes = np.reshape([list(design.values()) for design in designs], (len(designs), len(definition.parameters)))
    return [enclosed(outline) for outline in problem.outlines(genomes)]


def surroundings(definition: Definition) -> dict[str, shapely.MultiPolygon]:
    """By the names of their layers."""
    if not (site := definition.site):
        return {}
    regions = {"plot": site.plot, "baseline": site.baseline}
    regions |= {f"neighbour-{i}": region for i, region in enumerate(site.neighbours, 1)}
    regions |= {f"zone-{zone.name}": zone for zone in site.zones}
    return {name: geometry_of(region) for name, region in regions.items() if region}


def drawing(definition: Definition, samples: Sequence[Sample], format: cad.Format, *, site: bool) -> bytes:
    if (shapes := shapes_of(definition, [sample.parameters for sample in samples])) is None:
        raise Refusal("this study's designs have no footprint; download designs.csv", status=409)
    notes: dict[str, str | None] = {"source": "evaluated"}
    if simulation := definition.simulation:
        notes |= {"fidelity": simulation.fidelity or simulation.preset, "caveat": CAVEAT}
    designs = []
    for sample, shape in zip(samples, shapes, strict=True):
        values = {"area": shape.area, **sample.values, "sample": sample.id}
        # A design that ran again keeps its number, so that drawings can be laid over each other.
        number = sample.values.get(EARLIER + "id", sample.id)
        name, shown = f"design-{number:.0f}", dict.fromkeys([*definition.needed, "area"])
        caption = ", ".join(f"{key} {values[key]:.4g}" for key in shown if values.get(key) is not None)
        designs.append(cad.Design(name, shape, {**values, **notes}, f"{name}: {caption}"))
    frame = (definition.designs and definition.designs.frame) or Frame()
    return cad.export(designs, frame, format, context=surroundings(definition) if site else None)
