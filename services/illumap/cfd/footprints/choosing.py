"""Which of a drawing's shapes are the footprint. Where that is not plain, the user is asked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from illumap.cfd.footprints.drawing import Report, Shape, refusal
from illumap.cfd.footprints.linework import join
from illumap.errors import Refusal
from illumap.regions import areas_of

LISTED = 20
ALIKE = 2e-3  # of an outline's area: what two divisions of one curve may differ by


def choose(shapes: Sequence[Shape], select: Sequence[str], report: Report) -> list[Shape]:
    """Valid outlines, each once."""
    names = _names(shapes, select)

    def is_wanted(shape: Shape) -> bool:
        return bool(names and names & shape.names) or (not shape.hidden and (not names or "all" in names))

    # A name may be that of one line in an outline, so a wanted line brings its layer's other lines along.
    layers: dict[str, list[Shape]] = {shape.layer: [] for shape in shapes if shape.kind == "line" and is_wanted(shape)}
    closed: list[Shape] = []
    left_open: list[Shape] = []
    for shape in shapes:
        if shape.kind == "line" and shape.layer in layers and (is_wanted(shape) or not shape.hidden):
            layers[shape.layer] += [shape] if shape.geometry.length else []
        else:
            closed.append(shape)
    for lines in filter(None, layers.values()):
        rings, chains = join(lines, report)
        closed += rings
        left_open += filter(is_wanted, chains)
    if names and len({chain.layer for chain in left_open}) > 1:
        rings, left_open = join(left_open, report)
        closed += rings

    report.ignored.update(shape.hidden or "shapes that are not selected" for shape in closed if not is_wanted(shape))
    repaired = _repaired([shape for shape in closed if is_wanted(shape)], report)
    report.layers.update(outline.layer for outline in repaired)
    outlines = _distinct(repaired, report)
    if not names and len({outline.layer for outline in outlines}) > 1:
        found = listing([f"{layer[:80]!r} ({count})" for layer, count in report.layers.most_common()])
        raise Refusal(f"several layers have outlines: {found}; select those with the buildings, or all", field="select")
    _check_closed(outlines, left_open, report, asked=bool(names))
    return outlines


def listing(items: Sequence[str]) -> str:
    return ", ".join(items[:LISTED]) + (f" and {len(items) - LISTED:,} more" if len(items) > LISTED else "")


def _names(shapes: Sequence[Shape], select: Sequence[str]) -> set[str]:
    if not select:
        return set()
    known = {"all"}.union(*(shape.names for shape in shapes))
    texts = [text.strip().casefold() for text in select]
    names = {name.strip() for text in texts for name in ([text] if text in known else text.split(","))} - {""}
    if unknown := sorted(names - known):
        choices = dict.fromkeys([shape.layer for shape in shapes if shape.layer] or [shape.name for shape in shapes])
        found = listing([repr(choice[:80]) for choice in choices])
        raise Refusal(
            f"nothing in the file is named {unknown[0][:80]!r}; it has {found or 'no shapes'}", field="select"
        )
    return names


def _repaired(shapes: Sequence[Shape], report: Report) -> list[Shape]:
    outlines = []
    for shape in shapes:
        if (area := areas_of(shape.geometry)).is_empty:
            report.ignored["shapes without an area"] += 1
            continue
        if shape.repair:
            report.repairs[shape.repair] += 1
        if not shape.geometry.is_valid:
            fault = shapely.is_valid_reason(shape.geometry).partition("[")[0].lower()
            crosses = "self-intersection" in fault
            report.repairs[
                "added up the lobes of outlines that cross themselves" if crosses else f"mended: {fault}"
            ] += 1
        outlines.append(replace(shape, geometry=area))
    return outlines


def _distinct(outlines: list[Shape], report: Report) -> list[Shape]:
    """Without those drawn twice, and without the rings that bound a hatch."""
    outlines = sorted(outlines, key=lambda outline: outline.kind != "solid")
    whole = np.array([outline.geometry for outline in outlines], dtype=object)
    parts, owners = shapely.get_parts(whole[: sum(each.kind == "solid" for each in outlines)], return_index=True)
    rings, of_part = shapely.get_rings(parts, return_index=True)
    originals = np.concatenate([whole, shapely.polygons(rings)])
    owners = np.concatenate([np.arange(len(whole)), owners[of_part]])
    copy, original = shapely.STRtree(originals).query(whole)
    is_ring = np.array([outline.kind == "ring" for outline in outlines], dtype=bool)
    area = shapely.area(originals)
    alike = (owners[original] < copy) & ((original < len(whole)) | is_ring[copy])
    alike &= np.abs(area[copy] - area[original]) <= ALIKE * area[copy]
    copy, original = copy[alike], original[alike]
    copies = set(
        copy[shapely.area(shapely.symmetric_difference(whole[copy], originals[original])) <= ALIKE * area[copy]]
    )
    report.ignored["outlines that repeat another"] += len(copies)
    return [outline for i, outline in enumerate(outlines) if i not in copies]


def _check_closed(outlines: Sequence[Shape], chains: Sequence[Shape], report: Report, *, asked: bool) -> None:
    """A building with a gap in its wall must not vanish among the open lines."""
    report.ignored["open lines"] += len(chains)
    areas = [outline.geometry for outline in outlines]
    total, typical = (shapely.area(areas).sum(), np.median(shapely.area(areas))) if areas else (0, 0)
    tree = shapely.STRtree(areas)
    for chain in sorted(chains, key=lambda chain: -chain.geometry.length):
        line = chain.geometry
        (x0, y0), (x1, y1) = line.coords[0], line.coords[-1]
        gap, spans = np.hypot(x1 - x0, y1 - y0), line.convex_hull.area
        least = typical / 10 if gap < line.length / 2 else total / 2
        if spans > least and not len(tree.query(line, "covered_by")):
            fault = f"{chain.name[:80]} is not closed: its ends at ({x0:.10g}, {y0:.10g}) and ({x1:.10g}, {y1:.10g})"
            fault += f" are {gap:.3g} apart"
            if outlines and asked:
                report.warnings.append(f"{fault}, so it is left out")
                return
            remedy = ", or give select=all to read the closed outlines alone" if outlines else ""
            raise refusal(f"{fault}; close it{remedy}")
    if not outlines:
        found = listing([f"{what} ({count:,})" for what, count in report.ignored.items() if count])
        raise refusal("this has no closed outline" + (f", only {found}" if found else ""))
