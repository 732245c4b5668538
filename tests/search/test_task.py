import numpy as np
import pytest

from illumap.contracts.definitions import Definition
from illumap.search.history import History
from illumap.search.strategies.cma_mae import archive_of
from illumap.search.task import Task, centroids
from illumap.space import Space


def task_of(values, **fields):
    defaults = {
        "parameters": [{"name": "x", "low": 2, "high": 4}],
        "objective": {"name": "y", "goal": "max"},
        "features": [{"name": "u"}],
    }
    definition = Definition.model_validate(defaults | fields)
    values = {name: np.array(column, dtype=float) for name, column in values.items()}
    count = len(values["y"])
    history = History(Space(definition.parameters), np.full((count, 1), 3.0), np.arange(count), values, np.arange(0))
    return Task.of(definition, history), values


@pytest.mark.parametrize(("goal", "expected"), [("max", [0, 0.25, 1.5]), ("min", [1, 0.75, -0.5])])
def test_quality_runs_from_the_bad_end_to_the_good(goal, expected):
    objective = {"name": "y", "goal": goal, "low": 10, "high": 14}
    task, values = task_of({"y": [10, 11, 16], "u": [0, 1, 2]}, objective=objective)
    assert task.quality(values).tolist() == expected


def test_open_ranges_come_from_the_first_usable_samples():
    task, _ = task_of({"y": [np.nan, 0, 1, 5], "u": [-99, 1, 5, 99]}, strategy={"initial": 2})
    assert task.ranges.tolist() == [[0, 7]]


@pytest.mark.parametrize("bound", [{}, {"low": 50}, {"high": -50}])
@pytest.mark.parametrize("value", [0, -3, 1e-90, 1e99])
def test_a_constant_feature_still_gets_a_range(value, bound):
    task, _ = task_of({"y": [0, 0], "u": [value, value]}, features=[{"name": "u", **bound}])
    assert task.ranges[0, 0] < task.ranges[0, 1]


def test_a_parameter_can_be_a_feature():
    task, _ = task_of({"y": [0], "x": [3]}, features=[{"name": "x"}])
    assert task.ranges.tolist() == [[2, 4]]
    assert task.exact(np.array([[0.25]]))["x"].tolist() == [2.5]


def test_only_evaluated_samples_within_the_constraints_are_feasible():
    values = {"y": [1, 1, 1, 1, np.nan], "u": [0] * 5, "c": [-0.1, 0, 1, 1.1, 0.5]}
    task, values = task_of(values, constraints=[{"name": "c", "low": 0, "high": 1}])
    assert task.feasible(values).tolist() == [False, True, True, False, False]


@pytest.mark.parametrize("refine", [1, 2])
@pytest.mark.parametrize("kind", ["grid", "cvt"])
def test_cells_are_numbered_as_in_pyribs(kind, refine):
    def task(finer):
        features = [{"name": name, "bins": finer * bins} for name, bins in zip("uvw", (3, 10, 7), strict=True)]
        archive = {"kind": kind, "cells": 20 * finer**3}
        return task_of({name: [0] for name in "yuvw"}, features=features, archive=archive)[0]

    rng = np.random.default_rng(0)
    measures = np.vstack([rng.random((500, 3)), rng.integers(11, size=(500, 3)) / 10])
    cells, archive = task(1).cells(refine=refine), archive_of(task(refine))
    assert cells.total == archive.cells
    np.testing.assert_array_equal(cells.locate(measures), archive.index_of(measures))
    every = np.arange(cells.total)
    np.testing.assert_array_equal(archive.index_of(cells.centres(every)), every)


def test_cvt_cells_are_of_about_one_size():
    points = np.random.default_rng(0).random((20_000, 1, 2))
    shares = np.bincount(np.linalg.norm(points - centroids(50, 2), axis=2).argmin(axis=1)) / 400
    assert 0.6 < shares.min() < shares.max() < 1.5


def test_a_whole_numbered_parameter_gets_no_more_bins_than_values():
    parameters = [{"name": "webs", "low": 1, "high": 4, "integer": True}, {"name": "depth", "low": 1, "high": 4}]
    features = [{"name": "webs"}, {"name": "depth"}]
    definition = Definition(parameters=parameters, objective={"name": "cost", "goal": "min"}, features=features)
    assert definition.bins == [4, 16]
