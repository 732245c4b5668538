"""Plain against assisted evolution on the UCI tables, through a real server, on ten paired splits.

    python benchmarks/evolution_assist.py run DATA.csv... --out DIR    # on one otherwise idle core; it resumes
    python benchmarks/evolution_assist.py report --out DIR             # the tables, and docs/images/evolution.png

The defaults were chosen on other splits.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from figures import save
from illumap.contracts.evolution import GENERATIONS, Evolution
from local import serving

SPLITS = range(10, 20)
LENGTHS = {"none": GENERATIONS // 2, "early-loss": GENERATIONS, "kpls": GENERATIONS}  # generations
LABELS = {"none": "Plain", "early-loss": "Early loss", "kpls": "KPLS"}
EPOCHS, SECONDS, LOSS, FITNESS = range(4)


def curve(client, table, assist, seed, generations):
    """After each generation: the epochs and seconds so far, and the fittest network's test log-loss and fitness."""
    batch, dataset = (
        Evolution(dataset="0", assist=assist).batch,
        client.upload_dataset(table, target="class", seed=seed),
    )
    evolution, seconds = {"dataset": dataset.id, "assist": assist}, []
    start = time.perf_counter()
    study = client.create_study(problem="evolve", evolution=evolution, budget=generations * batch, seed=seed)
    while len(seconds) < generations:
        time.sleep(0.02 + (time.perf_counter() - start) / 50)
        status = study.status()
        assert status.state != "failed", status.reason
        seconds += [time.perf_counter() - start] * (status.evaluations // batch - len(seconds))

    values, points, losses = [sample.values for sample in study.samples()], [], {}
    for generation, spent in enumerate(seconds, 1):
        best = int(np.nanargmin(np.array([each["fitness"] for each in values[: generation * batch]], float)))
        if best not in losses:
            losses[best] = client.evolution(study.id).score(best).network.log_loss
        points.append([values[generation * batch - 1]["epochs_spent"], spent, losses[best], values[best]["fitness"]])
    study.delete()
    return points


def run(tables, out, assists):
    with serving("--workers", "1") as (client, _):
        for assist in assists:
            curve(client, tables[0], assist, 100, 4)  # compiles, and imports
        for table in tables:
            for seed in SPLITS:
                for assist in assists:
                    if not (path := out / f"{table.stem}-{assist}-{seed}.json").exists():
                        path.write_text(json.dumps(curve(client, table, assist, seed, LENGTHS[assist])))


def report(out):
    import matplotlib.pyplot as plt

    names = [path.name.split("-")[0] for path in sorted(out.glob(f"*-none-{SPLITS[0]}.json"))]
    figure, axes = plt.subplots(2, len(names), figsize=(3.2 * len(names), 6), layout="constrained", sharex="col")
    ends, reaches = [], []
    for name, (above, below) in zip(names, axes.T, strict=True):
        runs = {a: np.array([json.loads((out / f"{name}-{a}-{s}.json").read_text()) for s in SPLITS]) for a in LABELS}
        plain = runs["none"][:, -1]
        target = plain.mean(axis=0)
        for assist, points in runs.items():
            mean = points.mean(axis=0)
            above.plot(mean[:, EPOCHS], mean[:, LOSS], label=LABELS[assist])
            below.plot(mean[:, EPOCHS], mean[:, FITNESS])
            for length in sorted({LENGTHS["none"], LENGTHS[assist]}):
                gaps, end = points[:, length - 1, LOSS] - plain[:, LOSS], mean[length - 1]
                gap = f"{gaps.mean():+.3f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.3f}" if gaps.any() else ""
                figures = f"{end[LOSS]:.3f} | {gap} | {end[FITNESS]:.3f} | {cost(end, target)}"
                ends.append(f"| {name} | {LABELS[assist]} | {length} | {figures} |")
            reached = mean[mean[:, LOSS] <= target[LOSS]]
            reaches.append(f"| {name} | {LABELS[assist]} | {cost(reached[0], target) if len(reached) else 'never |'} |")
        above.axhline(target[LOSS], color="grey", linestyle=":", label="Plain, at its end")
        above.set(title=name, xscale="log")
        below.set(xlabel="Epochs spent")
    axes[0, 0].set(ylabel="Test log-loss")
    axes[1, 0].set(ylabel="Fitness")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    save(figure, "evolution.png")
    print(
        "| Set | Method | Generations | Test log-loss | Less plain's | Fitness | Epochs | Seconds |",
        "|---" * 8 + "|",
        *ends,
        sep="\n",
    )
    print("\n| Set | Method | Epochs to reach it | Seconds |", "|---" * 4 + "|", *reaches, sep="\n")


def cost(point, whole):
    return f"{point[EPOCHS]:,.0f} ({point[EPOCHS] / whole[EPOCHS]:.0%}) | {point[SECONDS]:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["run", "report"])
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--assist", action="append", choices=LABELS)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.action == "run":
        run(arguments.tables, arguments.out, arguments.assist or list(LABELS))
    else:
        report(arguments.out)
