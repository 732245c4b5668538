"""The circles and stars of Hagg (2021), figures 4.6 and 4.7. Writes docs/images/thesis-shapes.png."""

import matplotlib.pyplot as plt
import numpy as np

from figures import save
from local import serving

SIZES = np.arange(2, 11) / 10
SETS = {
    "Circles": [[size] * 8 + [0.0] * 8 for size in SIZES],
    "Stars": [[1.0, size] * 4 + [0.0] * 8 for size in SIZES],
}
LABELS = {"Circles": "Radius", "Stars": "Inner radius"}
VALUES = ("u_max", "enstrophy")
WINDOW = 50_000  # steps


def left_out_mape(client, x, y):
    """Each shape is predicted by a model that is fitted, hyperparameters too, on the other eight."""
    models = [client.fit(x=np.delete(x, i, axis=0), y=np.delete(y, i)) for i in range(len(y))]
    predicted = np.array([client.predict(model.id, [row]).mean[0] for model, row in zip(models, x, strict=True)])
    return np.mean(abs(predicted / y - 1))


def running_mean(series):
    sums, counts = np.cumsum([0, *series.enstrophy]), np.arange(1, len(series.step) + 1)
    first = np.searchsorted(series.step, np.array(series.step) - WINDOW, side="right")
    return (sums[counts] - sums[first]) / (counts - first)


figure, axes = plt.subplots(2, 3, figsize=(12, 6.5), layout="constrained")
colours = plt.colormaps["viridis"](np.linspace(0, 0.9, len(SIZES)))
print("| Leave-one-out MAPE | `u_max` | Enstrophy |\n|---|---|---|")
with serving() as (client, _):
    for genome in (*SETS["Circles"], *SETS["Stars"]):
        client.start_simulation({"genome": genome}, preset="thesis")
    for (name, genomes), (course, *finals) in zip(SETS.items(), axes, strict=True):
        runs = [client.simulate({"genome": genome}, preset="thesis") for genome in genomes]
        for run, colour in zip(runs, colours, strict=True):
            series = client.series(run.id)
            course.plot(series.step, running_mean(series), color=colour)
        course.set(title=name, xlabel="Step", ylabel=f"Enstrophy, mean of the last {WINDOW:,} steps")
        errors = []
        for value, ax in zip(VALUES, finals, strict=True):
            y = np.array([getattr(run.result, value) for run in runs])
            ax.plot(SIZES, y, color="0.7", zorder=0)
            ax.scatter(SIZES, y, color=colours)
            ax.set(title=name, xlabel=LABELS[name], ylabel=value)
            errors.append(left_out_mape(client, genomes, y))
        print(f"| {name} |", " | ".join(f"{error:.1%}" for error in errors), "|")
for ax in axes.flat:
    ax.grid(alpha=0.3)
save(figure, "thesis-shapes.png")
