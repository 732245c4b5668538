"""Whether models say truly how far they can be trusted: their intervals, and their judgement of pure noise."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import surrogate_data as data
from illumap.contracts.models import Columns, ModelOptions
from illumap.predictor.predictor import Predictor
from illumap.predictor.reading import from_arrays
from illumap.surrogate.building import Recipe, build
from illumap.surrogate.judging import judge

SEEDS = range(10)


def noise(rows, columns, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.normal(size=rows)


def wave(rows, columns, seed):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns))
    return x, rng.normal(np.sin(6 * x[:, 0]), 0.2)


HANDFULS = [
    (wave, 1, "auto"),
    (partial(data.friedman, noise=1.5), 5, "auto"),
    (partial(data.friedman, noise=1.5), 5, "linear"),
]
CASES = [
    *((data.friedman, rows, 16, "gp") for rows in (30, 100, 256, 1024)),
    *((data.phenotypes, 100, columns, "kpls") for columns in (336, 6264)),
    (data.phenotypes, 400, 512, "kpls"),
    (data.factors, 100, 2016, "kpls"),
    (noise, 100, 6264, "kpls"),
    (data.phenotypes, 100, 336, "kplsk"),
    (data.friedman, 256, 16, "linear"),
    (data.factors, 100, 336, "linear"),
]


def fitted(x, y, kind):
    (layout, rows), recipe = from_arrays(x, y, None, Columns(), log=False), Recipe(ModelOptions(kind=kind))
    return build(layout, rows, recipe), rows, recipe


def coverage(make, rows, columns, kind, seed):
    x, y, query, truth = data.split(*make(rows + 1000, columns=columns, seed=seed), rows)
    predicted = Predictor(*fitted(x, y, kind)[:2]).predict(query)
    return np.mean((predicted.low <= truth) & (truth <= predicted.high))


def main():
    print("| Data | Kind | Coverage | Least and most |\n|---|---|---|---|")
    for make, rows, columns, kind in CASES:
        runs = np.array([coverage(make, rows, columns, kind, seed) for seed in SEEDS])
        figures = f"{runs.mean():.1%} | {runs.min():.1%}, {runs.max():.1%}"
        print(f"| {make.__name__}, {rows:,} x {columns:,} | `{kind}` | {figures} |", flush=True)
    print("\n| Inputs | Kind | 4 rows | 6 | 9 | 12 | 15 |\n" + "|---" * 7 + "|")
    for make, columns, kind in HANDFULS:
        means = [np.mean([coverage(make, n, columns, kind, seed) for seed in range(100)]) for n in (4, 6, 9, 12, 15)]
        print(f"| {columns} | `{kind}` |", *(f"{mean:.0%} |" for mean in means), flush=True)
    print("\n| Kind | Kendall's τ on noise, 100 x 6,264 | Least and most |\n|---|---|---|")
    for kind in ("kpls", "linear", "auto"):
        runs = np.array([judge(*fitted(*noise(100, 6264, s), kind)).verdict.scores["y"].kendall_tau for s in SEEDS])
        print(f"| `{kind}` | {runs.mean():.2f} | {runs.min():.2f}, {runs.max():.2f} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
