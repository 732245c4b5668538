"""The wind study of Hagg (2021), section 4.1.5, beside the default strategy with a quarter of its simulations.

    python benchmarks/thesis_wind.py FOLDER

It runs both with the store in FOLDER, in about 40 minutes on two cores, and writes docs/images/thesis-*.png.
A second call finds them done, so only the first one's times are those of the studies.
"""

import subprocess
import sys
import time

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import ndtr
from scipy.stats import kendalltau

from figures import IMAGES, save
from local import ILLUMAP, serving

RUNS = {"sphen": [], "expected-gain": ["--strategy", "auto", "--budget", "256"]}
RANGES = {"u_max": (0.05, 0.2), "enstrophy": (0.15, 1.1), "area": (0.01, 0.6)}
BINS, THRESHOLD = 16, 0.12


def normalised(name, values):
    return np.interp(values, RANGES[name], (0, 1))


def scores(samples):
    """The thesis's objective for the best of each cell (enstrophy, area), and its sum after each sample."""
    best, sums = np.zeros((BINS, BINS)), []
    for sample in samples:
        if not sample.reason:
            u_max, *features = (normalised(name, sample.values[name]) for name in RANGES)
            cell = tuple(min(int(feature * BINS), BINS - 1) for feature in features)
            best[cell] = max(best[cell], 2 / (1 + u_max) - 1)
        sums.append(best.sum())
    return best, np.array(sums)


def ideal(best, error, simulations):
    """The mean score of a search that knows the map `best` beforehand, and always aims where most is left to gain.

    It hits any area exactly, but misses the enstrophy by a log-normal `error`.
    """
    edges = np.log(np.linspace(*RANGES["enstrophy"], BINS + 1))
    aims, borders = (edges[1:] + edges[:-1]) / 2, np.array([-np.inf, *edges[1:-1], np.inf])
    chances, rng = np.diff(ndtr((borders - aims[:, None]) / error)), np.random.default_rng(0)
    lefts = np.repeat(best[None], 100, axis=0)
    for left in lefts:
        for _ in range(simulations):
            aim, area = np.unravel_index(np.argmax(chances @ left), left.shape)
            left[rng.choice(BINS, p=chances[aim]), area] = 0
    return best.sum() - lefts.sum(axis=(1, 2)).mean()


def figures(study, score):
    elites = study.archive().elites
    rows = {
        "Score": f"{score:.1f}",
        "Cells of 256 with a simulated design": len(elites),
        "Of those, within the nuisance threshold": sum(elite.values["u_max"] <= THRESHOLD for elite in elites),
        "Cells of 1,024 in the prediction map": len(study.prediction_map(bins=2 * BINS).result.predictions),
    }
    for forecast in study.forecasts():
        last = slice(-study.status().evaluations // 4, None)
        true, predicted = (normalised(forecast.name, values[last]) for values in (forecast.true, forecast.predicted))
        error, tau = np.sqrt(np.mean((true - predicted) ** 2)), kendalltau(true, predicted).statistic
        rows[f"RMSE and τ of {forecast.name}"] = f"{error:.3f} and {tau:.2f}"
    return rows


data, table, maps, curves = sys.argv[1], {}, {}, {}
for name, options in RUNS.items():
    start = time.perf_counter()
    subprocess.run([*ILLUMAP, "run", "wind-thesis", *options, "--data", data, "--out", f"{data}/{name}"], check=True)
    table[name] = {"Wall time": f"{(time.perf_counter() - start) / 60:.1f} minutes"}

figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
with serving(data=data) as (client, _):
    for name in RUNS:
        study = client.study(next(s.id for s in client.studies() if s.definition.strategy.name == name))
        maps[name], curve = scores(study.samples())
        curves[name] = curve
        ax.plot(np.arange(1, len(curve) + 1), curve, label=name)
        table[name] |= figures(study, curve[-1])
        study.download("map.png", IMAGES / f"thesis-{name}.png")
ax.set(xlabel="Simulations", ylabel="The thesis's objective, summed over the elites")
ax.grid(alpha=0.3)
ax.legend()
save(figure, "thesis-scores.png")

print("| |", " | ".join(RUNS), "|\n|---|---|---|")
for row in table["sphen"]:
    print(f"| {row} |", " | ".join(str(column.get(row, "")) for column in table.values()), "|")
print(f"SPHEN reaches the other's score after {np.searchsorted(curves['sphen'], curves['expected-gain'][-1]) + 1}")
for error in (0.05, 0.1, 0.2):
    print(f"An ideal search that misses the enstrophy by {error:.0%} scores {ideal(maps['sphen'], error, 256):.1f}")
