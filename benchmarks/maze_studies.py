"""Surrogate-assisted maze studies, with models on weights and on phenotypes, beside MAP-Elites.

    python benchmarks/maze_studies.py [RUNS]

Studies of one seed start from the same 16 designs.
"""

import sys
import time

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from harness import Study, best_by_cell, qd_score
from maze_runs import HIDDEN, evaluate, over_runs

RUNS, BUDGET = 5, 512
STRATEGIES = {
    "expected-gain": {"name": "expected-gain"},
    "sphen": {"name": "sphen", "generations": 64},
    "map-elites": {"name": "map-elites", "initial": 16, "batch": 16},
}


def assisted(strategy, model_on, hidden, seed):
    maze, began = {"hidden": hidden, "model_on": model_on}, time.process_time()
    study = Study(evaluate, problem="maze", maze=maze, strategy=STRATEGIES[strategy], budget=BUDGET, seed=seed)
    task, values = study.run(BUDGET).task, study.history.values
    return {
        "score": qd_score(task, values),
        "cells": len(best_by_cell(task, values)),
        "seconds": time.process_time() - began,
    }


def main(runs):
    print("| Strategy | Models on | QD score, H = 2 | H = 5 | Cells, H = 2 | H = 5 | Seconds |")
    for strategy in STRATEGIES:
        scores = []
        for model_on in ("weights", "phenotypes")[: 1 if strategy == "map-elites" else 2]:
            each = [over_runs(runs, assisted, strategy, model_on, hidden) for hidden in HIDDEN]
            scores.append(np.concatenate([figures["score"] for figures in each]))
            cells = [f"{f[name].mean():.1f} ± {stats.sem(f[name]):.1f}" for name in ("score", "cells") for f in each]
            seconds = np.mean([figures["seconds"] for figures in each])
            on = "" if strategy == "map-elites" else model_on
            print(f"| {strategy} | {on} | {' | '.join(cells)} | {seconds:.1f} |", flush=True)
        if len(scores) == 2:
            wins, p = np.sum(scores[1] > scores[0]), stats.wilcoxon(*scores).pvalue
            print(f"Phenotypes win {wins} of {len(scores[0])} pairs; Wilcoxon p = {p:.3f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else RUNS)
