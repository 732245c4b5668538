"""The default strategy against SPHEN and pyribs' Bayesian emitter. Writes docs/images/search-default.png."""

import numpy as np
from matplotlib import pyplot as plt

from figures import save
from search_runs import PROBLEM_NAMES, band, table

NAMES = {
    "default": "expected-gain",
    "sphen": "SPHEN",
    "bayesian-single": "Emitter, one at a time",
    "bayesian": "Emitter, batches of 16",
}
COLUMNS = [("default", 256), ("default", 512), ("default", 1024), ("sphen", 256), ("sphen", 512), ("sphen", 1024)]
COLUMNS += [("bayesian-single", 256), ("bayesian", 256)]


def medians(method, problem):
    stops, runs = table(method, problem, "score")
    return dict(zip(stops.tolist(), np.median(runs, axis=0), strict=True))


def report():
    heads = [f"{NAMES[method]}, {evaluations:,}" for method, evaluations in COLUMNS]
    print("| Problem |", " | ".join(heads), "| Evaluations to match SPHEN's 1,024 |")
    print("|---" * (len(COLUMNS) + 2) + "|")
    for problem in PROBLEM_NAMES:
        scores = [medians(method, problem).get(evaluations) for method, evaluations in COLUMNS]
        goal = medians("sphen", problem)[1024]
        match = next((stop for stop, score in medians("default", problem).items() if score >= goal), "not reached")
        print(f"| {problem} |", " | ".join(f"{score:.1f}" if score else "" for score in scores), f"| {match} |")


def plot():
    figure, axes = plt.subplots(1, len(PROBLEM_NAMES), figsize=(14, 3.7), sharey=True, layout="constrained")
    for ax, problem in zip(axes, PROBLEM_NAMES, strict=True):
        for method, name in NAMES.items():
            stops, runs = table(method, problem, "score")
            band(ax, stops, runs, name, marker="o" if len(stops) == 1 else None)
        ax.axhline(medians("sphen", problem)[1024], color="C1", linestyle=":", linewidth=1)
        ax.set(title=problem, xlabel="Evaluations", xticks=range(0, 1025, 256))
    axes[0].set_ylabel("QD score")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(NAMES), frameon=False)
    save(figure, "search-default.png")


if __name__ == "__main__":
    report()
    plot()
