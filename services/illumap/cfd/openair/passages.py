"""Smaller cells for a site with a zone in a narrow passage."""

import math
from dataclasses import replace

from illumap.cfd.openair.domain import GRADES, PASSAGE, Domain
from illumap.cfd.openair.scene import Scene
from illumap.contracts.simulations import MAX_REFINED_CELLS, Settings

STEPS = (28, 40, 56, 80)  # cells a width, up to fine fidelity's


def resolved(scene: Scene, settings: Settings) -> Scene:
    """With the fewest cells that resolve every zone's passage that can be resolved.

    A given width stands for one grid for all shapes, as in a study, so then the shape's own passages don't count.
    """
    assert settings.fidelity
    fidelity, usual = settings.fidelity, GRADES[settings.fidelity].cells
    standing = scene.as_it_stands() or replace(scene, shape=scene.neighbours)
    counted = [standing] if settings.width else [standing, scene]

    def unresolved(cells: int) -> int:
        return sum(len(each.zones_in_gaps(PASSAGE * scene.width / cells)) for each in counted)

    best, left = scene, unresolved(usual)
    for cells in (cells for cells in STEPS if cells > usual):
        finer = replace(scene, least_cells=cells)
        grids = (Domain(finer, direction, fidelity).extent.grid for direction, _ in scene.winds)
        if not left or max(map(math.prod, grids)) > MAX_REFINED_CELLS:
            break
        if (count := unresolved(cells)) < left:
            best, left = finer, count
    return best


def explanation(scene: Scene) -> list[str]:
    """Of an estimate that is higher than its fidelity's."""
    text = "A zone lies in a narrow passage, so the cells are smaller than usual at this fidelity, and take longer."
    return [text] if scene.least_cells else []
