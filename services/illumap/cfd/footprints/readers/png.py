"""A PNG mask, traced along the edges of its pixels."""

import io

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from illumap.cfd.footprints.drawing import Drawing, Shape, refusal
from illumap.contracts.footprints import MAX_FILE_POINTS, MAX_PIXELS, FootprintOptions
from illumap.errors import Refusal

Mask = NDArray[np.bool_]


def read(data: bytes, options: FootprintOptions) -> Drawing:
    drawing = Drawing()
    mask = _mask(_load(data), options.solid, drawing)
    drawing.page = (0, 0, mask.shape[1], mask.shape[0])
    drawing.shapes = [Shape("solid", area, f"#{number}") for number, area in enumerate(_trace(mask), 1)]
    return drawing


def _load(data: bytes) -> Image.Image:
    try:
        image = PngImagePlugin.PngImageFile(io.BytesIO(data))
        if image.width * image.height > MAX_PIXELS:
            raise refusal(f"this picture has {image.width} x {image.height} pixels; reduce it to {MAX_PIXELS:,}")
        PngImagePlugin.PngImageFile(io.BytesIO(data)).verify()  # loading skips the checksums
        image.load()
    except (OSError, SyntaxError, ValueError) as error:
        raise refusal(f"this PNG is damaged: {error}") from None
    return image


def _mask(image: Image.Image, solid: str | None, drawing: Drawing) -> Mask:
    if image.has_transparency_data and not image.mode.startswith("I"):
        grey, alpha = map(np.asarray, image.convert("RGBA").convert("LA").split())
        opaque = alpha >= 128
        if opaque.any() and not opaque.all():
            tones = grey[opaque]
            if np.ptp(tones) < 128:
                return opaque
            if solid is None:
                raise Refusal("this picture is white, black and transparent; give white or black", field="solid")
            return opaque & ((grey >= 128) == (solid == "white"))
    grey = np.asarray(image if image.mode.startswith("I") else image.convert("L"))
    low, high = int(grey.min()), int(grey.max())
    if low == high:
        raise refusal("this picture is all one colour; draw the buildings white on black")
    light = grey > (low + high) // 2
    between = (grey > low + (high - low) // 5) & (grey < high - (high - low) // 5)
    # A smoothed edge is a pixel or two wide. Anything wider is a third colour.
    if (between[2:, 1:-1] & between[:-2, 1:-1] & between[1:-1, 2:] & between[1:-1, :-2]).mean() > 0.005 * light.mean():
        raise refusal("this picture has more than two tones, so it is no mask; draw the buildings white on black")
    drawing.report.repairs["rounded grey pixels to the nearer tone"] += int(between.sum())
    if solid is None and np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]]).mean() > 0.25:
        raise Refusal("white reaches this picture's edge, so it may be the ground; give white or black", field="solid")
    return ~light if solid == "black" else light


def _trace(mask: Mask) -> list[shapely.Polygon]:
    padded = np.pad(mask, 1).view(np.int8)
    edges = np.concatenate([_runs(padded), _runs(np.ascontiguousarray(padded.T))[..., ::-1]])
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(edges)))
    x, y = shapely.get_coordinates(shapely.point_on_surface(faces)).astype(int).T
    order = np.lexsort((x, y))
    return list(faces[order][mask[y, x][order]])


def _runs(padded: NDArray[np.int8]) -> NDArray[np.intp]:
    """The two ends of each straight stretch of edge between rows, (n, 2, 2)."""
    edge = np.diff(padded, axis=0)
    corner = edge[:, 1:] != edge[:, :-1]
    if np.count_nonzero(corner) > MAX_FILE_POINTS // 5:
        raise refusal(f"this picture's outlines have over {MAX_FILE_POINTS // 5:,} corners; clean or reduce it")
    y, x = np.nonzero(corner)
    starts = np.flatnonzero(edge[y, x + 1])
    corners = np.column_stack([x, y])
    return np.stack([corners[starts], corners[starts + 1]], axis=1)
