"""The comparison of Hagg (2021), table 4.1 and figure 4.4: MAP-Elites, SAIL and SPHEN on the polygons.

Each model-based run's prediction map is evaluated for real and binned at 16 x 16. As in the thesis, those last
evaluations are not counted. Writes docs/images/search-thesis.png.
"""

import numpy as np
from matplotlib import pyplot as plt
from scipy.stats import ttest_ind

from figures import save
from illumap.contracts.strategies import Strategy
from search_runs import METHODS, band, table

NAMES = {"map-elites": "MAP-Elites", "sail": "SAIL", "sail-reduced": "SAIL, reduced", "sphen": "SPHEN"}
FIGURES = {"filled": "Share of cells filled", "performance": "Mean symmetry of the elites"}


def feature_evaluations(method, evaluations):
    """SAIL computes the features of every child, in each round and for the prediction map."""
    s = Strategy(**METHODS[method])
    return evaluations + (evaluations // s.batch * s.generations * s.children if s.name == "sail" else 0)


def needed(method, figure, level):
    """For each seed, the log of the feature evaluations from which on the figure stays at the level or above."""
    stops, runs = table(method, "polygons", figure)
    logs, result = np.log(feature_evaluations(method, stops)), []
    for run in runs:
        last = np.flatnonzero(run < level).max(initial=-1)
        result.append(logs[0] if last < 0 else np.interp(level, run[last : last + 2], logs[last : last + 2]))
    return np.array(result)


def report():
    print("| Method | Performance evaluations | Feature evaluations | Cells filled | Mean symmetry |")
    print("|---|---|---|---|---|")
    for method, name in NAMES.items():
        (stops, filled), (_, performance) = (table(method, "polygons", figure) for figure in FIGURES)
        print(
            f"| {name} | {stops[-1]:,} | {feature_evaluations(method, stops[-1]):,} "
            f"| {np.median(filled[:, -1]):.1%} | {np.median(performance[:, -1]):.3f} |"
        )
    errors = np.median(table("sphen", "polygons", "feature_rmse")[1][:, -1], axis=0)
    print("\nRMSE of SPHEN's feature models, as a share of the range: area {:.3f}, perimeter {:.3f}".format(*errors))

    print("\n| SPHEN against | To reach | SPHEN needs | The other needs | p |\n|---|---|---|---|---|")
    for method in [method for method in NAMES if method != "sphen"]:
        for figure in FIGURES:
            pair = "sphen", method
            level = min(table(m, "polygons", figure)[1][:, -1].min() for m in pair)  # what all ten runs reach
            ours, theirs = (needed(m, figure, level) for m in pair)
            print(
                f"| {NAMES[method]} | {figure} {level:.3f} | {np.exp(np.median(ours)):,.0f} "
                f"| {np.exp(np.median(theirs)):,.0f} | {ttest_ind(ours, theirs, equal_var=False).pvalue:.1g} |"
            )


def plot():
    layout = [["filled PE", "filled PFE", "rmse"], ["performance PE", "performance PFE", "rmse"]]
    figure, axes = plt.subplot_mosaic(layout, figsize=(12, 6), layout="constrained")
    for key, label in FIGURES.items():
        by_performance, by_features = axes[f"{key} PE"], axes[f"{key} PFE"]
        for method, name in NAMES.items():
            stops, runs = table(method, "polygons", key)
            band(by_performance, stops, runs, name)
            band(by_features, feature_evaluations(method, stops), runs, name)
        by_performance.set(xscale="log", xlabel="Performance evaluations", ylabel=label)
        by_features.set(xscale="log", xlabel="Feature evaluations")
    axes["filled PE"].legend()
    stops, errors = table("sphen", "polygons", "feature_rmse")
    for i, name in enumerate(["Area", "Perimeter"]):
        band(axes["rmse"], stops, errors[..., i], name, color=f"C{4 + i}")
    axes["rmse"].set(xscale="log", xlabel="Evaluations", ylabel="RMSE of SPHEN's feature models (share of range)")
    axes["rmse"].set_ylim(bottom=0)
    axes["rmse"].legend()
    save(figure, "search-thesis.png")


if __name__ == "__main__":
    report()
    plot()
