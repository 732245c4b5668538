"""What a study's samples show: which holds each cell, and how that came about."""

import threading
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import sqlalchemy as sa

from illumap.arrays import Floats, Ints
from illumap.context import Context
from illumap.contracts.charts import MAX_FORECASTS, Forecast
from illumap.contracts.results import Archive, Axis, Cell, Elite, Point, View
from illumap.contracts.simulations import CAVEAT
from illumap.search.elites import Elites
from illumap.search.history import History
from illumap.search.modelling import search_of
from illumap.search.records import studies, trials
from illumap.search.records.ledger import Ledger
from illumap.search.results.views import rejoined, viewed
from illumap.search.task import Task, usable
from illumap.store import tables
from illumap.store.database import Row
from illumap.store.records import find

POINTS = 100  # on a progress curve, at most
SAMPLES_A_POINT = 16  # at least, so that each model error rests on several


class Findings:
    def __init__(self, context: Context, study: Row, view: View, *, samples: int | None = None) -> None:
        self.study, self._store = study, context.store
        definition = studies.definition_of(study)
        self.history = history = _history(context.store, study, study.samples if samples is None else samples)
        self.search = search_of(context, study.id, definition)
        self._estimates = self.search.estimates(history)
        if view.features:
            known = {*history.values, *history.space.names}
            view = view.model_copy(update={"features": rejoined(view.features, known)})
        named = {view.objective, *(view.features or ())}
        settings = {
            p.name: history.designs[history.sampled, i]
            for i, p in enumerate(definition.parameters)
            if p.name in named and not p.choices
        }
        # A design that the study could not evaluate is no elite in any view.
        evaluated, values = (
            usable(definition, history.values),
            {**settings, **history.values, **self._estimates},
        )
        self._values = {name: np.where(evaluated, column, np.nan) for name, column in values.items()}
        told = replace(history, values={**self._values, **history.values})
        self.task = Task.of(viewed(definition, view, self._values), told)
        self.cells = self.task.cells()

    def archive(self) -> Archive:
        archive = Elites(self.cells.total, 1)
        self._add(archive, slice(len(self.history)))
        cells, points = archive.by_cell()
        places = points[:, 0].astype(np.int64)
        ids = self.history.sampled[places].tolist()
        with self._store.connect() as connection:
            rows = trials.by_id(connection, self.study.id, ids)
        samples = trials.as_samples(self.history.space, [rows[id] for id in ids])
        noisy = [
            name
            for name, column in self._estimates.items()
            if not np.array_equal(column, self.history.values[name], equal_nan=True)
        ]
        elites = [
            Elite(**vars(sample), **vars(cell), estimates={n: self._values[n][place] for n in noisy} or None)
            for sample, cell, place in zip(samples, self.described(cells), places, strict=True)
        ]
        return Archive(**self.layout(), elites=elites, **self._scores(archive))

    def progress(self) -> Iterator[Point]:
        task, count = self.task, len(self.history)
        archive = Elites(self.cells.total, 1)
        errors = {name: self.history.values[name] - predicted for name, predicted in self._predicted().items()}
        stride, given = max(SAMPLES_A_POINT, -(-count // POINTS)), trials.given_places(self._store, self.study)
        for start in range(0, count, stride):
            stretch = slice(start, stop := min(start + stride, count))
            self._add(archive, stretch)
            known = {name: column[stretch][np.isfinite(column[stretch])] for name, column in errors.items()}
            yield Point(
                samples=stop,
                evaluations=stop - bisect_left(given, stop),
                **self._scores(archive),
                best=task.worst + archive.scores.max() * (task.best - task.worst) if len(archive) else None,
                errors={name: np.sqrt(np.mean(misses**2)) for name, misses in known.items() if len(misses)},
            )

    def forecasts(self) -> Iterator[Forecast]:
        for name, predicted in self._predicted().items():
            true = self.history.values[name]
            if len(latest := np.flatnonzero(np.isfinite(predicted - true))[-MAX_FORECASTS:]):
                yield Forecast(
                    name=name,
                    samples=self.history.sampled[latest].tolist(),
                    predicted=predicted[latest].tolist(),
                    true=true[latest].tolist(),
                    rmse=np.sqrt(np.mean((predicted - true)[latest] ** 2)),
                )

    def layout(self) -> dict[str, Any]:
        """The fields of a `Layout`, with the ranges that were found."""
        task, definition = self.task, self.task.definition
        grid = definition.archive.kind == "grid"
        low, high = sorted((task.worst, task.best))
        features = [
            Axis(
                **dict(feature, low=start, high=end, bins=bins if grid else None),
                log=log,
                integer=self._is_whole(feature.name),
            )
            for feature, (start, end), bins, log in zip(
                definition.features, task.ranges.tolist(), definition.bins, task.log.tolist(), strict=True
            )
        ]
        objective = definition.objective.model_copy(update={"low": low, "high": high})
        caveat = CAVEAT if definition.simulation else None
        return {"objective": objective, "features": features, "cells": self.cells.total, "caveat": caveat}

    def described(self, cells: Ints) -> list[Cell]:
        centres = self.task.features(self.cells.centres(cells)).tolist()
        return [Cell(cell=cell, centre=centre) for cell, centre in zip(cells.tolist(), centres, strict=True)]

    def _add(self, archive: Elites, samples: slice) -> None:
        """Each sample enters as its place in the history."""
        task, values = self.task, {name: column[samples] for name, column in self._values.items()}
        places, keep = np.arange(*samples.indices(len(self.history)), dtype=float), task.feasible(values)
        archive.add(places[keep, None], task.quality(values)[keep], self.cells.locate(task.measures(values)[keep]))

    def _is_whole(self, name: str) -> bool:
        known = self._values[name][np.isfinite(self._values[name])]
        return bool(len(known)) and not (known % 1).any()

    def _scores(self, archive: Elites) -> dict[str, float]:
        return {"coverage": len(archive) / self.cells.total, "qd_score": archive.scores.clip(0).sum()}

    def _predicted(self) -> dict[str, Floats]:
        """What the models expected of each sample; NaN where they had no say."""
        c, count = tables.trials.c, len(self.history)
        query = sa.select(c.place, c.predicted).where(
            c.study_id == self.study.id, c.place < count, c.predicted.is_not(None)
        )
        columns: dict[str, Floats] = {}
        with self._store.connect() as connection:
            for place, predicted in connection.execute(query):
                for name in predicted.keys() & self.history.values.keys():
                    if name not in columns:
                        columns[name] = np.full(count, np.nan)
                    columns[name][place] = predicted[name]
        return dict(sorted(columns.items()))


def _history(store: sa.Engine, study: Row, samples: int) -> History:
    """The study's first so many samples."""
    ledger, lock = _ledger(store, study.id)
    with lock:
        ledger.catch_up(issued=study.trials, samples=study.samples, lost=study.lost)
        return ledger.history(samples=samples)


@lru_cache(maxsize=4)
def _ledger(store: sa.Engine, study_id: str) -> tuple[Ledger, AbstractContextManager[Any]]:
    return Ledger(store, study_id, studies.definition_of(find(store, tables.studies, study_id))), threading.Lock()
