"""Fits and batch predictions beside the peers', on one thread. Use an idle machine.

    RAYON_NUM_THREADS=1 python benchmarks/surrogate_speed.py [kriging] [kpls]

That variable holds egobox to one thread. A time is the best of three where that takes under three seconds.
Every library is warmed up first.
"""

import sys
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import surrogate_data as data
import surrogate_peers as peers
from illumap.contracts.models import Columns, ModelOptions
from illumap.predictor.predictor import Predictor
from illumap.predictor.reading import from_arrays
from illumap.surrogate.building import Recipe, build

CASES = {
    "kriging": [(make, rows, 16, 4000) for make in (data.friedman, data.polygons) for rows in (256, 1024)],
    "kpls": [
        *((data.phenotypes, 100, columns, 1000) for columns in (336, 1338, 2016, 6264)),
        (data.phenotypes, 400, 512, 1000),
        (data.factors, 100, 6264, 1000),
    ],
}


def ours(x, y, **options):
    """All that a fit costs: checking the rows, learning, calibrating and conditioning."""
    layout, rows = from_arrays(x, y, None, Columns(), log=False)
    predictor = Predictor(build(layout, rows, Recipe(ModelOptions(**options))), rows)
    return lambda query: predictor.predict(query)[:2]


LIBRARIES = {
    "kriging": {
        "scikit-learn": peers.scikit_learn,
        "BoTorch": peers.botorch,
        "egobox": peers.egobox,
        "illumap": ours,
    },
    "kpls": {
        "SMT": peers.smt,
        "SMT, noise learned": partial(peers.smt, noisy=True),
        "egobox": peers.egobox,
        "illumap, 3 components": partial(ours, kind="kpls", components=peers.COMPONENTS),
        "illumap, components chosen": partial(ours, kind="kpls"),
        "illumap, `auto`": ours,
    },
}


def best_time(work, *arguments):
    times = []
    while len(times) < 3 and sum(times) < 3:
        began = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - began)
    return min(times), result


def measure(fit, x, y, query, truth):
    fitting, predict = best_time(fit, x, y)
    predict(query[:16])
    predicting, (mean, std) = best_time(predict, query)
    return fitting, predicting, np.sqrt(np.mean((mean - truth) ** 2)), np.mean(abs(mean - truth) < 1.96 * std)


def compare(part):
    for fit in LIBRARIES[part].values():
        fit(*data.friedman(20, columns=6))
    print("\n| Data | Library | Fit, s | Prediction, s | RMSE | Coverage |\n|---|---|---|---|---|---|")
    ratios, failed = [], set()
    for make, rows, columns, held in CASES[part]:
        case = f"{make.__name__}, {rows:,} x {columns:,}"
        sets, theirs = data.split(*make(rows + held, columns=columns), rows), []
        for name, fit in LIBRARIES[part].items():
            # On more rows egobox takes over a minute, and on wider data it takes minutes to fail again.
            if name in failed or (name == "egobox" and rows > 256):
                continue
            try:
                figures = measure(fit, *sets)
            except Exception as error:
                if "illumap" in name:
                    raise
                failed.add(name)
                print(f"| {case} | {name} | fails: {str(error)[:50]} | | | |", flush=True)
                continue
            print("| {} | {} | {:.3f} | {:.4f} | {:.4g} | {:.1%} |".format(case, name, *figures), flush=True)
            if "illumap" in name:
                fitting, predicting, error, _ = np.min(theirs, axis=0) / figures
                ratios.append(f"| {case} | {name} | {fitting:.1f} | {predicting:.1f} | {1 / error - 1:+.1%} |")
            else:
                theirs.append(figures)
    print("\nAgainst the best peer in each figure:\n")
    print("| Data | | Fit, times faster | Prediction, times faster | RMSE |\n|---|---|---|---|---|", *ratios, sep="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or CASES:
            compare(part)
