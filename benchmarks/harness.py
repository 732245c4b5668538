"""Runs a study's loop in one process, with no HTTP or store, for comparing strategies."""

from dataclasses import replace

import numpy as np

from illumap.contracts.definitions import StudyRequest
from illumap.search.defining import define
from illumap.search.history import History
from illumap.search.loop import Search
from illumap.search.problems import PROBLEMS
from illumap.search.strategies.cma_mae import archive_of
from illumap.search.task import Task, usable
from illumap.space import Space
from illumap.surrogate.fitting import fit


class Study:
    """Takes the fields of a study's request. `evaluate` maps designs to values, in place of a problem's."""

    def __init__(self, evaluate=None, **request):
        self.definition = define(StudyRequest(**request))
        self.evaluate = evaluate or PROBLEMS[self.definition.problem].evaluate
        space, none = Space(self.definition.parameters), np.arange(0)
        values = {name: np.empty(0) for name in self.definition.needed}
        self.history = History(space, np.empty((0, len(space))), none, values, pending=none)
        self.search = Search(self.definition, self.fit)

    def fit(self, name, samples, options):
        history = self.history
        rows = np.flatnonzero(usable(self.definition, history.told(slice(samples))))
        return fit(self.search.models(history).inputs(history.points(rows)), history.values[name][rows], options)

    def ask(self, count):
        """The ids of so many new trials."""
        return self.hand_out(self.search.propose(self.history, count).designs)

    def ask_designs(self, count):
        trials = self.ask(count)
        return self.history.designs[trials]

    def hand_out(self, designs):
        history = self.history
        trials = len(history.designs) + np.arange(len(designs))
        designs, pending = np.vstack([history.designs, designs]), np.append(history.pending, trials)
        self.history = replace(history, designs=designs, pending=pending)
        return trials

    def tell(self, trials, values=None):
        history = self.history
        designs = history.designs[trials]
        told = dict(zip(history.space.names, designs.T, strict=True)) | dict(values or self.evaluate(designs))
        self.history = replace(
            history,
            sampled=np.append(history.sampled, trials),
            values={name: np.append(column, told[name]) for name, column in history.values.items()},
            pending=np.setdiff1d(history.pending, trials),
        )

    def run(self, evaluations):
        """Goes on, a batch at a time, until there are so many samples."""
        while (left := evaluations - len(self.history)) > 0:
            self.tell(self.ask(min(left, self.definition.strategy.batch)))
        return self

    @property
    def task(self):
        return Task.of(self.definition, self.history)

    def elites(self):
        """The samples that a pyribs archive with the study's cells keeps."""
        task, estimates = self.task, self.search.estimates(self.history)
        samples = np.flatnonzero(task.feasible(estimates))
        archive = archive_of(task, solution_dim=1)
        archive.add(samples[:, None], task.quality(estimates)[samples], task.measures(estimates)[samples])
        return archive.data("solution")[:, 0].astype(int)


def best_by_cell(task, values):
    """The best quality in each cell that the values reach."""
    cells = task.cells()
    best = np.full(cells.total, -np.inf)
    np.maximum.at(best, cells.locate(task.measures(values)), task.quality(values))
    return best[np.isfinite(best)]


def qd_score(task, values):
    """The sum over cells of the best quality, each counting at least 0."""
    return float(best_by_cell(task, values).clip(0).sum())
