"""Runs a study's loop in one process, with no HTTP or store, for comparing strategies."""

import numpy as np

from illumap.contracts.definitions import StudyRequest
from illumap.search.defining import define
from illumap.search.history import History
from illumap.search.loop import Search
from illumap.search.problems import PROBLEMS
from illumap.search.task import Task
from illumap.space import Space
from illumap.surrogate.fitting import fit


def run(**request):
    """The definition and the final history of a study on a built-in problem."""
    definition = define(StudyRequest(**request))
    space, evaluate = Space(definition.parameters), PROBLEMS[definition.problem].evaluate
    designs = np.empty((0, len(space)))
    values = {name: np.empty(0) for name in definition.needed}

    def history():
        return History(space, designs, np.arange(len(designs)), values, pending=np.arange(0))

    def fit_first(name, samples, options):
        return fit(space.inputs(space.points(designs[:samples])), values[name][:samples], options)

    search = Search(definition, fit_first)
    while left := definition.budget - len(designs):
        batch = search.propose(history(), min(left, definition.strategy.batch)).designs
        told = evaluate(batch)
        designs = np.vstack([designs, batch])
        values = {name: np.append(column, told[name]) for name, column in values.items()}
    return definition, history()


def qd_score(definition, history, evaluations):
    """The sum over cells of the best quality among the first so many samples, each counting at least 0."""
    task, told = Task.of(definition, history), history.told(slice(evaluations))
    archive = task.archive()
    archive.add(history.points(slice(evaluations)), task.quality(told).clip(0), task.measures(told))
    return float(archive.stats.qd_score)
