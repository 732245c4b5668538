"""How large a drawing's unit is, and where a map lies: from the file, the options, or a question to the user."""

from math import isclose

import numpy as np
import shapely

from illumap.arrays import Floats
from illumap.cfd.footprints.drawing import Drawing
from illumap.contracts.footprints import METRES, FootprintOptions, Frame
from illumap.errors import Refusal
from illumap.frames import DEGREES, grid_unit, local, project, to_metres

BEYOND = 5  # degrees that a site may lie outside its crs's area; countries stretch their zones


def frame_of(drawing: Drawing, options: FootprintOptions, bounds: shapely.Polygon) -> Frame:
    if drawing.page:
        return _picture(drawing, options)
    for option in ("pixel_size", "solid"):
        if getattr(options, option):
            raise Refusal("this is for pictures; give units or crs", field=option)
    crs = _known(options.crs or drawing.crs)
    if crs and not grid_unit(crs) and options.units:
        if options.crs:
            raise Refusal(f"{options.crs} is in degrees; give either it or units", field="units")
        _check_not_degrees(bounds)
        crs = None
    if options.crs and drawing.crs not in (None, DEGREES, options.crs):
        drawing.report.repairs[f"took {options.crs} in place of the file's {drawing.crs}"] += 1
    if crs:
        return _map(crs, drawing, options, bounds)
    unit = _unit(drawing, options)
    if unit is None:
        raise Refusal(
            "the file doesn't say what its coordinates are; give units (such as m, mm or ft) for a drawing, or crs "
            "(such as EPSG:4326 for degrees, EPSG:3857 for a web map) for a map",
            field="units",
        )
    return Frame(units=_name(unit), metres_per_unit=unit * (options.scale or 1))


def _unit(drawing: Drawing, options: FootprintOptions) -> float | None:
    stated = drawing.metres_per_unit
    if options.units and stated and not isclose(stated, METRES[options.units], rel_tol=1e-7):
        drawing.report.repairs[f"took {options.units} in place of the file's {_name(stated)}"] += 1
    return METRES[options.units] if options.units else stated


def _name(unit: float, otherwise: str = "units") -> str:
    return next((name for name, metres in METRES.items() if isclose(unit, metres, rel_tol=1e-7)), otherwise)


def _picture(drawing: Drawing, options: FootprintOptions) -> Frame:
    if options.crs:
        raise Refusal("a picture has no map coordinates; give pixel_size", field="crs")
    stated, pixels = drawing.metres_per_unit, drawing.pixels_per_unit
    if options.pixel_size:
        if options.scale:
            raise Refusal("give either scale or pixel_size", field="scale")
        unit = options.pixel_size * METRES[options.units or "m"] * pixels
    elif options.units == "px":
        unit = METRES["px"] * pixels
    elif options.units:
        unit = METRES[options.units]
        if stated and not isclose(pixels, 1, rel_tol=1e-3) and not isclose(stated, unit, rel_tol=1e-3):
            raise Refusal(
                f"this page has a size on paper, so {options.units} may mean a coordinate or a pixel; give "
                f"scale={unit / stated:.7g} for the first, or pixel_size={unit:.7g} for the second",
                field="units",
            )
    elif stated:
        unit = stated
    else:
        raise Refusal("the picture doesn't say how large it is; give the metres in a pixel", field="pixel_size")
    return Frame(
        units=_name(stated, "px") if stated and not options.pixel_size else options.units or "px",
        metres_per_unit=unit * (options.scale or 1),
        page=drawing.page,
        pixels_per_unit=pixels,
    )


def _known(crs: str | None) -> str | None:
    if crs is None:
        return None
    from pyproj import CRS, exceptions  # slow to import

    try:
        system = CRS(crs)
    except exceptions.CRSError:
        raise Refusal(f"there is no {crs}; give a code such as EPSG:25832", field="crs") from None
    if not (system.is_geographic or system.is_projected):
        raise Refusal(f"{crs} is {system.name}, which has no east and north; give that of the map", field="crs")
    return DEGREES if crs == "EPSG:4326" else crs


def _check_not_degrees(bounds: shapely.Polygon) -> None:
    left, bottom, right, top = bounds.bounds
    if max(right - left, top - bottom) < 0.05 and shapely.box(-180, -90, 180, 90).covers(bounds):
        raise Refusal("the file's coordinates are degrees; leave out units", field="units")


def _is_within(degrees: Floats, area: tuple[float, float, float, float]) -> bool:
    (west, south, east, north), (longitude, latitude) = area, degrees.T
    width = east - west + (360 if east < west else 0)
    return bool(
        (np.abs(degrees) <= (180, 90)).all()
        and ((south - BEYOND <= latitude) & (latitude <= north + BEYOND)).all()
        and ((longitude - west + BEYOND) % 360 <= width + 2 * BEYOND).all()
    )


def _map(crs: str, drawing: Drawing, options: FootprintOptions, bounds: shapely.Polygon) -> Frame:
    from pyproj import CRS

    if options.scale:
        raise Refusal(f"a map in {crs} has its scale already; leave this out", field="scale")
    native, system = grid_unit(crs), CRS(crs)
    area = system.area_of_use.bounds if system.area_of_use else (-180, -90, 180, 90)

    def in_degrees(factor: float) -> Floats:
        corners = shapely.transform(shapely.MultiPoint(bounds.exterior.coords[:4]), lambda points: points * factor)
        return shapely.get_coordinates(project(corners, crs, DEGREES))

    unit = native and (_unit(drawing, options) or native)
    if native and unit and not options.units:
        # Files often state a unit by mistake, so it stands only where the grid's own puts the site off the map.
        if not drawing.crs and not isclose(unit, native, rel_tol=1e-5) and _is_within(in_degrees(1), area):
            raise Refusal(
                f"the file says {_name(unit)}, but {crs} counts in {_name(native)}; give the one that is right",
                field="units",
            )
        unit = native if isclose(unit, native, rel_tol=1e-5) else unit  # a drawing's feet are its grid's kind of feet
    degrees = in_degrees(unit / native if unit and native else 1)
    if not _is_within(degrees, area):
        x, y = bounds.bounds[:2]
        where = f"lie outside {crs} ({system.name})" if native else "are not degrees of longitude and latitude"
        raise Refusal(
            f"coordinates such as ({x:.10g}, {y:.10g}) {where}; give the file's crs, or units for a drawing",
            field="crs",
        )
    frame = Frame(units=_name(unit) if unit else "degree", metres_per_unit=unit, crs=crs, centre=tuple(degrees[0]))
    # The middle is found in metres, since degrees jump at the date line.
    middle = project(to_metres(bounds, frame).envelope.centroid, local(frame), DEGREES)
    centre = (round(middle.x, 7), round(middle.y, 7)) if np.isfinite(middle.bounds).all() else frame.centre
    return frame.model_copy(update={"centre": centre})
