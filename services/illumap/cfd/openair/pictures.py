"""Pictures of one direction's flow."""

import io

import numpy as np
import shapely
from matplotlib.colors import CenteredNorm, TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from PIL import Image
from scipy.ndimage import map_coordinates, maximum_filter

from illumap.cfd.openair.domain import centres
from illumap.cfd.openair.plan import OUTLINE, draw_field, draw_site, patch, sign
from illumap.cfd.openair.view import View
from illumap.pictures import drawing, png

INCHES = (8, 8)
SWIRL = {"cmap": "RdBu_r", "vmin": -8, "vmax": 8}
FRAME_MILLISECONDS = 70
TITLED_ZONES = 4


def speedup(view: View) -> bytes:
    fields, wind, threshold = view.fields, view.wind, view.result.threshold
    error = "" if wind.speedup_se is None else f" ± {wind.speedup_se:.3f}"

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        norm = TwoSlopeNorm(1, 0, max(1.6, wind.speedup))
        image = draw_field(axes, _continued(fields.speedup, view), fields.placement, cmap="RdYlBu_r", norm=norm)
        bar = figure.colorbar(
            image, label=f"Mean speed over the free wind's, across {view.result.disc_m:.3g} m", shrink=0.8
        )
        x, y = centres(fields.placement, fields.speedup.shape)
        above = ""
        if threshold and threshold < wind.speedup:
            axes.contour(x, y, fields.speedup, [threshold], colors="black", linewidths=0.8)
            bar.ax.axhline(threshold, color="black", linewidth=0.8)
            above = f"\nInside the black line, {wind.area_above:,.4g} m² have over {threshold:.3g}"
        peak = fields.speedup.argmax()
        axes.plot(x.flat[peak], y.flat[peak], "w+", markersize=9, zorder=4)
        draw_site(axes, view)
        where = "at the cross" if axes.viewLim.contains(x.flat[peak], y.flat[peak]) else "beyond this view"
        lines = _zone_lines({name: f"{zone.speedup:.2f}" for name, zone in wind.zones.items()})
        axes.set_title("\n".join([*lines, f"Highest speed-up anywhere: {wind.speedup:.3f}{error}, {where}{above}"]))
        sign(figure, view)

    return png(draw, inches=INCHES)


def vorticity(view: View) -> bytes:
    return png(lambda figure: _draw_vorticity(figure, view, "Vorticity at the last step"), inches=INCHES)


def animation(view: View) -> bytes:
    with drawing(INCHES, dpi=80) as (figure, canvas):
        image = _draw_vorticity(figure, view, "Vorticity")
        axes, frames = image.axes, []
        canvas.draw()
        for frame in view.fields.film:
            image.set_data(frame.T)
            for artist in (axes.patch, image, *axes.patches, *axes.texts, *axes.spines.values()):
                axes.draw_artist(artist)
            frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    palette = frames[0].quantize()
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        file := io.BytesIO(),
        "GIF",
        save_all=True,
        append_images=rest,
        duration=FRAME_MILLISECONDS,
        loop=0,
        optimize=False,
    )
    return file.getvalue()


def difference(view: View, baseline: View) -> bytes:
    """The baseline's grid may lie elsewhere, so its field is read at our cells' places."""
    fields, theirs = view.fields, baseline.fields
    points = centres(fields.placement, fields.speedup.shape)
    cells = np.tensordot(np.linalg.inv(theirs.placement[:2]).T, points - theirs.placement[2, :, None, None], 1)
    before = map_coordinates(_continued(theirs.speedup, baseline), cells.round(6), order=1, cval=np.nan)
    change = _continued(fields.speedup, view) - before
    change[shapely.intersects_xy(baseline.scene.shape - view.scene.shape, *points)] = np.nan

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        norm = CenteredNorm(0, max(0.1, np.nanpercentile(np.abs(change), 99)))
        image = draw_field(axes, change, fields.placement, cmap="RdBu_r", norm=norm)
        figure.colorbar(image, label="Change in speed-up: red is windier than before", shrink=0.8, extend="both")
        patch(axes, baseline.scene.shape - view.scene.shape, **OUTLINE, hatch="///")
        draw_site(axes, view)
        old, new = baseline.wind, view.wind
        both = [name for name in new.zones if name in old.zones]
        lines = _zone_lines({name: f"{old.zones[name].speedup:.2f} to {new.zones[name].speedup:.2f}" for name in both})
        lines.append(f"Highest speed-up anywhere: {old.speedup:.3f} to {new.speedup:.3f}")
        axes.set_title("\n".join(["From the hatched baseline to this scheme", *lines]))
        sign(figure, view)

    return png(draw, inches=INCHES)


def _zone_lines(values: dict[str, str]) -> list[str]:
    return [f"Speed-up at {name[:30]}: {value}" for name, value in values.items()][:TITLED_ZONES]


def _draw_vorticity(figure: Figure, view: View, title: str) -> AxesImage:
    axes = figure.subplots()
    image = draw_field(axes, view.fields.film[-1], view.fields.film_placement, **SWIRL)
    figure.colorbar(image, label="Vorticity x width / free wind: red turns anticlockwise", shrink=0.8, extend="both")
    draw_site(axes, view)
    axes.set_title(title)
    sign(figure, view)
    return image


def _continued(field: np.ndarray, view: View) -> np.ndarray:
    """With the air's values carried one cell into the walls, so that no staircase shows beside them."""
    inside = shapely.intersects_xy(view.scene.buildings, *centres(view.fields.placement, field.shape))
    return np.where(inside, maximum_filter(field, 3), field)
