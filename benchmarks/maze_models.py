"""Figures 4.15 to 4.17 of Hagg (2021): models of a controller's path length, on its weights and on its phenotypes.

    python benchmarks/maze_models.py [RUNS]

A run is the archive of one MAP-Elites study. 400 of its controllers train a model, and the others test it.
"""

import sys
from itertools import product

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from threadpoolctl import threadpool_limits

from figures import save
from illumap.contracts.maze import GAIN
from illumap.contracts.models import ModelOptions
from illumap.gp.posterior import Posterior
from illumap.phenotype.sampling.comparing import components
from illumap.predictor.regression import Regression
from illumap.search.problems.maze import sample, sensor_states
from illumap.surrogate.fitting import fit
from illumap.surrogate.selection import select
from maze_runs import HIDDEN, elites, episodes, over_runs

RUNS, TRAINING = 5, 400
SIZES = [2**k for k in range(2, 10)]
INPUTS = ["weights", *map(str, SIZES)]
CONTROL, SHARED = "512", 64  # values in the phenotypes of the control group, and of the model of both
KINDS = ("gp", "linear", "coefficients", "components")
THESIS = ModelOptions(kernel="exponential", isotropic=True)


def data(hidden, seed):
    """Weights and log(1 + path length), shuffled. A robot that turns on the spot has a path of 0."""
    weights, lengths = elites(hidden, seed)
    order = np.random.default_rng([seed, hidden]).permutation(len(weights))
    return weights[order], np.log1p(lengths[order])


def probes(values, seed):
    return np.random.default_rng(seed).uniform(-1, 1, (values // 2, 7))


def gp(x, y):
    return Posterior(fit(x, y, THESIS), x, y)


def tau(model, x, y):
    return stats.kendalltau(model.mean(x[TRAINING:]), y[TRAINING:]).statistic


def one_topology(hidden, seed):
    weights, y = data(hidden, seed)
    figures = {"controllers": len(y)}
    for name in INPUTS:
        x = weights if name == "weights" else sample(weights, probes(int(name), seed))
        linear = Regression(terms := select(x[:TRAINING], y[:TRAINING]), x[:TRAINING], y[:TRAINING])
        figures[f"gp {name}"] = tau(gp(x[:TRAINING], y[:TRAINING]), x, y)
        figures[f"linear {name}"] = tau(linear, x, y)
        figures[f"coefficients {name}"] = len(terms) + 1
        figures[f"components {name}"] = len(components(x).shares)
    return figures


def samplings(hidden, seed):
    """τ of the GP on 32 and 512 values and the components of 128 and 512, by the probes and the gain in sampling."""
    (weights, y), rng, figures = data(hidden, seed), np.random.default_rng(seed), {}
    runs = episodes(weights[:256], traced=True)
    kinds = {
        "uniform": probes(512, seed),
        "positive": (probes(512, seed) + 1) / 2,
        "possible": sensor_states(256, rng),
        "driven": runs.trace[np.arange(256), rng.integers(runs.steps + 1), 2:],
    }
    for gain, (name, states) in product((GAIN, 1), kinds.items()):
        whole = sample(weights * gain / GAIN, states)
        taus = [tau(gp(x[:TRAINING], y[:TRAINING]), x, y) for x in (whole[:, :32], whole)]
        figures[f"{name} | {gain}"] = *taus, *(len(components(x).shares) for x in (whole[:, :128], whole))
    return figures


def padded(weights):
    """The same controllers with five hidden neurons, which is the one way to compare their weights."""
    hidden = weights.shape[1] // 10
    first, second = np.split(weights, [8 * hidden], axis=1)
    second = np.insert(second.reshape(-1, 2, hidden + 1), [hidden] * (5 - hidden), 0, axis=2)
    return np.hstack([np.pad(first, [(0, 0), (0, 8 * (5 - hidden))]), second.reshape(-1, 12)])


def both_topologies(seed):
    """τ on each topology's test controllers, by what the model is on and how many of each topology it saw."""
    sets, figures = [data(hidden, seed) for hidden in HIDDEN], {}
    states = sensor_states(SHARED // 2, np.random.default_rng(seed))
    for name, inputs in (("phenotypes", lambda weights: sample(weights, states)), ("weights", padded)):
        xs, ys = [inputs(weights) for weights, _ in sets], [y for _, y in sets]
        for counts in ((400, 0), (0, 400), (200, 200), (400, 400)):
            model = gp(*(np.concatenate([a[:n] for a, n in zip(each, counts, strict=True)]) for each in (xs, ys)))
            figures[f"{counts[0]} | {counts[1]} | {name}"] = [tau(model, x, y) for x, y in zip(xs, ys, strict=True)]
    return figures


def significance(figures):
    """Kruskal and Wallis's p over the GP models, and Conover's for each against the control group.

    Conover's many-to-one test with the single-step adjustment is Dunnett's test on the ranks.
    """
    taus = np.array([figures[f"gp {name}"] for name in INPUTS])
    ranks = dict(zip(INPUTS, stats.rankdata(taus).reshape(taus.shape), strict=True))
    control = ranks.pop(CONTROL)
    each = stats.dunnett(*ranks.values(), control=control, rng=0).pvalue
    return stats.kruskal(*taus).pvalue, dict(zip(ranks, each, strict=True))


def boxes(axes, figures, kind, *, offset=0.0, colour="white", width=0.6):
    drawn = axes.boxplot(
        [figures[f"{kind} {name}"] for name in INPUTS],
        positions=np.arange(len(INPUTS)) + offset,
        widths=width,
        orientation="horizontal",
        patch_artist=True,
        boxprops={"facecolor": colour},
        medianprops={"color": "black"},
        flierprops={"markersize": 3},
    )
    axes.set_yticks(range(len(INPUTS)), ["weights", *(f"{size} values" for size in SIZES)])
    axes.grid(axis="x", alpha=0.3)
    return drawn["boxes"][0]


def main(runs):
    quality, sizes = Figure((11, 5), layout="constrained"), Figure((11, 6), layout="constrained")
    for hidden, left, (top, bottom) in zip(
        HIDDEN, quality.subplots(1, 2, sharex=True), sizes.subplots(2, 2).T, strict=True
    ):
        figures = over_runs(runs, one_topology, hidden)
        median = {name: np.median(values) for name, values in figures.items()}
        overall, each = significance(figures)
        print(f"\nH = {hidden}: {figures['controllers'].tolist()} controllers; Kruskal-Wallis p = {overall:.1e}")
        gaps = np.mean([figures[f"gp {name}"] - figures[f"linear {name}"] for name in INPUTS], axis=0)
        print(f"GP leads by {gaps.mean():.2f}; paired t-test over runs, p = {stats.ttest_1samp(gaps, 0).pvalue:.1e}")
        print("| Inputs | GP τ | p against 512 | Linear τ | Runs that GP wins | Coefficients | Components |")
        for name in INPUTS:
            wins = np.sum(figures[f"gp {name}"] > figures[f"linear {name}"])
            against = "control" if name == CONTROL else "< 0.001" if each[name] < 0.001 else f"{each[name]:.3f}"
            row = "| {} | {:.2f} | {} | {:.2f} | {} | {:g} | {:g} |"
            gp_tau, linear_tau, *counts = (median[f"{kind} {name}"] for kind in KINDS)
            print(row.format(name, gp_tau, against, linear_tau, wins, *counts))
        print("| Probes | Gain | GP τ, 32 and 512 values | Components, 128 and 512 values |")
        for name, values in over_runs(runs, samplings, hidden).items():
            print("| {} | {:.2f}, {:.2f} | {:g}, {:g} |".format(name, *np.median(values, axis=0)))

        shown = [boxes(left, figures, "gp", offset=0.19, colour="#67a9cf", width=0.32)]
        shown.append(boxes(left, figures, "linear", offset=-0.19, width=0.32))
        stars = ["control" if n == CONTROL else "*" * sum(each[n] < p for p in (0.05, 0.01, 0.001)) for n in INPUTS]
        left.secondary_yaxis("right").set_yticks(np.arange(len(INPUTS)) + 0.19, stars)
        left.set(title=f"{hidden} hidden neurons", xlabel="Kendall's τ")
        for axes, kind, label in (
            (top, "coefficients", "Linear coefficients"),
            (bottom, "components", "Principal components for 90%"),
        ):
            boxes(axes, figures, kind)
            axes.set(title=f"{hidden} hidden neurons", xlabel=label, xlim=(0, None))
    quality.legend(shown, ["GP", "Linear"], loc="outside lower center", ncols=2, frameon=False)
    save(quality, "maze-models.png")
    save(sizes, "maze-sizes.png")

    print("\n| Trained on H = 2 | on H = 5 | Inputs | τ on H = 2 | τ on H = 5 |")
    for name, taus in over_runs(runs, both_topologies).items():
        print(f"| {name} |", *(f"{value:.2f} |" for value in np.median(taus, axis=0)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else RUNS)
