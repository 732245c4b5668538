"""The runs behind the search benchmarks. Each is cached, so an interrupted benchmark goes on where it stopped.

    python benchmarks/search_runs.py METHOD PROBLEM SEED...

makes some of them ahead of time, for instance one process a core. Delete the cache after changing a strategy.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from harness import Study, best_by_cell, qd_score
from illumap.search.problems import PROBLEMS
from illumap.search.strategies import STRATEGIES

CACHE = Path(tempfile.gettempdir()) / "illumap-benchmarks"
SEEDS = range(5)
PROBLEM_NAMES = ["polygons", "arm", "sphere", "rastrigin", "noisy-arm"]
NOISE = {"quality": 5.0, "tip_x": 0.2, "tip_y": 0.2}  # 5% and 1% of the ranges
METHODS = {
    "map-elites": {"name": "map-elites"},
    "sail": {"name": "sail"},
    "sail-reduced": {"name": "sail", "generations": 64, "children": 16},
    "sphen": {"name": "sphen"},
    "default": {"name": "auto"},
}
EMITTERS = {
    "bayesian": {"batch": 16},
    "bayesian-single": {"batch": 1},
    "bayesian-scaled": {"batch": 1, "scale": 100},
    "bayesian-pymoo": {"batch": 16, "pymoo": True},  # checks the compiled search, slowly
}


def start(strategy, problem, seed):
    if problem != "noisy-arm":
        return Study(problem=problem, strategy=strategy, seed=seed)
    rng = np.random.default_rng([seed, 1])

    def evaluate(designs):
        return {name: rng.normal(true, NOISE[name]) for name, true in PROBLEMS["arm"].evaluate(designs).items()}

    return Study(evaluate, problem="arm", strategy=strategy, seed=seed, noisy=True)


def true_values(study, points):
    return PROBLEMS[study.definition.problem].evaluate(study.history.space.designs(points))


def score(study):
    """The QD score of the archive's elites, placed and ranked by their true values."""
    return qd_score(study.task, true_values(study, study.history.points(study.elites())))


def final_map(study):
    """What the thesis judges: the prediction map, evaluated for real; for MAP-Elites, its archive."""
    task, history, result = study.task, study.history, {}
    if study.definition.strategy.name == "map-elites":
        values = history.values
    else:
        strategy, models = STRATEGIES[study.definition.strategy.name](task), study.search.models(history)
        points = strategy.illuminate(history, models, 0, np.random.default_rng(study.definition.seed)).points
        values = true_values(study, points)
        errors = task.measures(strategy.features(points, models)) - task.measures(values)
        result["feature_rmse"] = np.sqrt(np.mean(errors**2, axis=0)).tolist()
    best = best_by_cell(task, values)
    return result | {
        "filled": len(best) / task.cells().total,
        "performance": task.worst + best.mean() * (task.best - task.worst),
    }


def measure(method, problem, seed):
    """A row of figures at each of several numbers of evaluations."""
    began, rows = time.process_time(), []
    if method in EMITTERS:
        from search_bayesian import run_emitter

        study = run_emitter(start(METHODS["default"], problem, seed), 256, **EMITTERS[method])
        return [{"evaluations": 256, "score": score(study), "seconds": time.process_time() - began}]
    study = start(METHODS[method], problem, seed)
    if method == "default":
        stops = range(16, 1025 if problem == "polygons" else 513, 16)
    else:
        stops = [2**k for k in range(4, 17 if method == "map-elites" else 11)]
    for stop in stops:
        study.run(stop)
        thesis = final_map(study) if problem == "polygons" and method != "default" else {}
        rows.append({"evaluations": stop, "score": score(study), "seconds": time.process_time() - began, **thesis})
    return rows


def cached(method, problem, seed):
    path = CACHE / f"{method}_{problem}_{seed}.json"
    if not path.exists():
        with threadpool_limits(1):
            rows = measure(method, problem, seed)
        CACHE.mkdir(exist_ok=True)
        path.write_text(json.dumps(rows))
    return json.loads(path.read_text())


def table(method, problem, figure, seeds=SEEDS):
    """The numbers of evaluations (stops,), and the figure at each (seeds, stops)."""
    runs = [cached(method, problem, seed) for seed in seeds]
    return np.array([row["evaluations"] for row in runs[0]]), np.array([[r[figure] for r in run] for run in runs])


def band(ax, x, runs, label, **style):
    """Plots the median of the runs within their whole range."""
    (line,) = ax.plot(x, np.median(runs, axis=0), label=label, **style)
    ax.fill_between(x, runs.min(axis=0), runs.max(axis=0), color=line.get_color(), alpha=0.2, linewidth=0)
    ax.grid(alpha=0.3)


if __name__ == "__main__":
    method, problem, *seeds = sys.argv[1:]
    for seed in seeds:
        rows = [row for row in cached(method, problem, int(seed)) if row["evaluations"] in (256, 512, 1024, 65536)]
        print(method, problem, seed, *(f"{r['score']:.1f} ({r['seconds']:.0f} s)" for r in rows), flush=True)
