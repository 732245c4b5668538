"""Results as pandas frames and pyribs archives. Both libraries are slow to import, so they wait for their use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition
from illumap.contracts.results import Archive
from illumap.contracts.studies import Sample
from illumap.space import Space

EDGE = 1e-9  # the share of a cell by which the server keeps a value on its lower edge from being rounded out of it


def frame_of(definition: Definition, samples: Sequence[Sample], more: Mapping[str, Sequence[Any]]) -> Any:
    """A row for each sample, by its id: parameters, values, then `more`. A name that is taken gets an underscore."""
    import pandas as pd

    columns: dict[str, Any] = {}
    for p in definition.parameters:
        settings = [sample.parameters[p.name] for sample in samples]
        dtype = int if p.integer else float
        columns[p.name] = pd.Categorical(settings, p.choices) if p.choices else np.array(settings, dtype)
    names = dict.fromkeys([*definition.needed, *(name for sample in samples for name in sample.values)])
    values = {
        name: np.array([sample.values.get(name) for sample in samples], float)
        for name in names
        if not (name in columns and name in definition.needed)
    }
    for name, column in (*values.items(), *more.items()):
        while name in columns:
            name += "_"
        columns[name] = column
    return pd.DataFrame(columns, pd.Index([sample.id for sample in samples], int, name="id"))


def ribs_of(definition: Definition, archive: Archive, centres: Sequence[Sequence[float]] | None) -> Any:
    """A grid, or with `centres` a CVT archive. Each elite keeps its cell."""
    from ribs.archives import CVTArchive, GridArchive

    space, elites, objective = Space(definition.parameters), archive.elites, archive.objective
    features = archive.features

    def scaled(rows: Sequence[Sequence[float | None]]) -> Floats:
        array = np.array(rows, float).reshape(-1, len(features))
        return np.log10(array, out=array, where=[f.log for f in features])

    ranges = scaled([[f.low for f in features], [f.high for f in features]]).T
    low, span = ranges[:, 0], np.ptp(ranges, axis=1)
    measures = scaled([[elite.standing(f.name) for f in features] for elite in elites])
    common = {
        "solution_dim": len(space),
        "qd_score_offset": min(objective.sign * (end or 0) for end in (objective.low, objective.high)),
        "extra_fields": {"id": ((), np.int64)},
    }
    if centres is None:
        made = GridArchive(dims=[f.bins for f in features], ranges=ranges, epsilon=EDGE * span, **common)
    else:  # the nearest centre depends on the features' scales
        made = CVTArchive(centroids=(scaled(centres) - low) / span, ranges=[(0, 1)] * len(ranges), **common)
        measures = np.clip((measures - low) / span, 0, 1)
    if elites:
        solutions = [space.read(elite.parameters, field="parameters") for elite in elites]
        objectives = [objective.sign * elite.standing(objective.name) for elite in elites]
        made.add(solutions, objectives, measures, id=[elite.id for elite in elites])
    return made
