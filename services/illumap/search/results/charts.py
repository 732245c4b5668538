"""The map in one reply: its tiles, and their designs with outlines and values."""

from collections.abc import Sequence

import shapely

from illumap.contracts.charts import Chart, Panel, Tile
from illumap.contracts.results import Archive, Layout, PredictedElite
from illumap.search.plots.tiles import panels
from illumap.search.results.findings import Findings
from illumap.search.results.portraits import Portraits


def chart(
    portraits: Portraits, findings: Findings, archive: Archive, map_id: str, predictions: Sequence[PredictedElite]
) -> Chart:
    history, objective, elites = findings.history, archive.objective, archive.elites
    if predictions:  # one that has been evaluated stands where it really belongs, or nowhere
        told = set(map(tuple, history.designs[history.sampled].tolist()))
        predictions = [p for p in predictions if tuple(history.space.read(p.parameters, field="map")) not in told]

    placed = panels(archive, [*elites, *predictions])
    shown = sorted({i for each in placed.values() for i in each.shown.tolist()})
    places = {i: place for place, i in enumerate(shown)}
    drawn = [
        Panel(
            features=list(pair),
            size=each.size,
            tiles=[
                Tile(design=places[i], ring=shapely.get_coordinates(shape)[:-1].round(5).tolist(), centre=centre)
                for i, shape, centre in zip(each.shown.tolist(), each.shapes, each.centres.round(5), strict=True)
            ],
        )
        for pair, each in placed.items()
    ]

    standing = [
        elites[i].model_copy(update={"values": elites[i].values | (elites[i].estimates or {})})
        for i in shown
        if i < len(elites)
    ]
    designs = portraits.evaluated(standing)
    designs += portraits.predicted(map_id, [predictions[i - len(elites)] for i in shown if i >= len(elites)])
    compared = portraits.compared()
    names = {objective.name, *(each.name for each in (*archive.features, *compared["quantities"]))}
    names |= {each.name for each in findings.task.definition.parameters if each.choices}
    for design in designs:
        design.parameters = {name: setting for name, setting in design.parameters.items() if name in names}
    return Chart(
        **{name: getattr(archive, name) for name in Layout.model_fields},
        **compared,
        designs=designs,
        panels=drawn,
        elites=len(elites),
        estimated=list(elites[0].estimates or ()) if elites else [],
    )
