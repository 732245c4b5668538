"""The studies behind the maze's benchmarks, in one process. Each is cached, as in search_runs.py."""

import json

import numpy as np

from harness import Study
from illumap import mlp
from illumap.contracts.maze import GAIN, sizes_of
from illumap.phenotype.maze.simulator import drive
from illumap.search.records.ledger import Ledger
from search_runs import CACHE

HIDDEN = (2, 5)


def episodes(weights, **options):
    return drive(mlp.layers_of(weights, sizes_of(weights.shape[1]), "tanh", gain=GAIN), **options)


def evaluate(weights):
    runs = episodes(weights)
    return {"path_length": runs.path_length, "x": runs.end[:, 0], "y": runs.end[:, 1]}


def elites(hidden, seed):
    """The weights and path lengths in the archive of `illumap run maze`."""
    path = CACHE / f"maze_elites_{hidden}_{seed}.npz"
    if not path.exists():
        study = Study(evaluate, problem="maze", maze={"hidden": hidden}, seed=seed)
        definition = study.definition
        ledger = Ledger(None, "", definition)  # unlike the harness, it doesn't copy all designs for each batch
        while (done := len(ledger.history())) < definition.budget:
            count = definition.strategy.batch if done else definition.strategy.initial
            designs = study.search.propose(ledger.history(), count).designs
            values = evaluate(designs)
            ledger.record(ledger.issue(designs), [{name: values[name][i] for name in values} for i in range(count)])
        study.history = history = ledger.history()
        best = study.elites()
        CACHE.mkdir(exist_ok=True)
        np.savez(path, weights=history.designs[history.sampled[best]], lengths=history.values["path_length"][best])
    with np.load(path) as saved:
        return saved["weights"], saved["lengths"]


def over_runs(runs, measure, *arguments):
    """Each figure in every run."""
    CACHE.mkdir(exist_ok=True)
    measured = []
    for seed in range(runs):
        path = CACHE / f"maze_{measure.__name__}_{'_'.join(map(str, (*arguments, seed)))}.json"
        if not path.exists():
            path.write_text(json.dumps(measure(*arguments, seed)))
        measured.append(json.loads(path.read_text()))
    return {name: np.array([figures[name] for figures in measured]) for name in measured[0]}
