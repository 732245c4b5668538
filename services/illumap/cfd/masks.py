"""From a request's shape to the cells that the solver treats as solid."""

import numpy as np
import shapely

from illumap.arrays import Bools, Floats
from illumap.contracts.simulations import MASK_CELLS, Shape
from illumap.errors import Refusal
from illumap.outlines import GENE_HIGH, GENE_LOW, GENE_NAMES, express

SLACK = 1e-4  # lets π/4 be typed as 0.7854


def mask_of(shape: Shape) -> Bools:
    """(64, 64), with the row index along the wind."""
    if shape.mask is not None:
        return centred(shape.mask)
    if shape.genome is not None:
        return _rasterised(expressed(shape.genome), field="shape.genome")
    if shape.outline is None:
        raise Refusal("the thesis preset takes a mask, a genome or an outline; use the open preset", field="shape")
    return _rasterised(np.array(shape.outline).reshape(-1, 2), field="shape.outline")


def pack_mask(mask: Bools) -> bytes:
    return np.packbits(mask).tobytes()


def unpack_mask(data: bytes) -> Bools:
    return np.unpackbits(np.frombuffer(data, np.uint8)).reshape(MASK_CELLS, MASK_CELLS).astype(bool)


def centred(rows: list[list[int]]) -> Bools:
    for i, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise Refusal(
                f"row {i} has {len(row)} cells but row 0 has {len(rows[0])}; give all rows one length",
                field="shape.mask",
            )
    if not (cells := np.array(rows, dtype=bool)).any():
        raise Refusal("the mask is empty; set the building's cells to 1", field="shape.mask")
    return np.pad(cells, [((MASK_CELLS - n) // 2, (MASK_CELLS - n + 1) // 2) for n in cells.shape])


def expressed(genome: list[float]) -> Floats:
    if len(genome) != len(GENE_NAMES):
        raise Refusal(
            f"the length is {len(genome)}; give {len(GENE_NAMES)} numbers, eight radii then eight angle offsets",
            field="shape.genome",
        )
    for i, (gene, name, low, high) in enumerate(zip(genome, GENE_NAMES, GENE_LOW, GENE_HIGH, strict=True)):
        if not low - SLACK <= gene <= high + SLACK:
            raise Refusal(f"{name} is {gene:g}; give a value from {low:.4g} to {high:.4g}", field=f"shape.genome.{i}")
    return express(np.clip([genome], GENE_LOW, GENE_HIGH))[0]


def _rasterised(outline: Floats, *, field: str) -> Bools:
    """The cells whose centres lie inside, by the even-odd rule, so that a ring may cross itself."""
    if len(outline) < 3:
        raise Refusal(f"the outline is empty or too short: it has {len(outline)} points and needs 3", field=field)
    low, high = outline.min(axis=0), outline.max(axis=0)
    if (size := high - low).max() > 1 + SLACK:
        raise Refusal(
            f"the outline is {size[0]:g} x {size[1]:g} m, too large for the domain: the thesis preset holds 1 x 1 m; "
            f"divide the coordinates by {size.max():g}",
            field=field,
        )
    middle = (low + high) / 2
    # Moving a shape that is centred to within a cell would only change its staircase, which the results feel.
    if np.abs(middle).max() < 1 / MASK_CELLS and np.abs(outline).max() <= 0.5:
        middle = np.zeros(2)
    centres = (np.arange(MASK_CELLS) + 0.5) / MASK_CELLS - 0.5
    mask = shapely.contains_xy(shapely.Polygon(outline - middle), centres, centres[:, None])
    if not mask.any():
        raise Refusal(
            f"the shape covers the centre of no cell, so its mask is empty; make it wider than 1/{MASK_CELLS} m",
            field=field,
        )
    return mask
