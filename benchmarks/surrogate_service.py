"""What users of the surrogate service wait for, through HTTP and the commands. Use an idle Linux machine.

python benchmarks/surrogate_service.py [fits] [large] [memory]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import surrogate_data as data
from local import ILLUMAP, serving

KPLS = {"kind": "kpls", "components": 3}


def timed(work, *arguments, **options):
    began = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - began, result


def warm(client):
    x, y = data.friedman(200)
    model = client.fit(x=x, y=y)
    client.judgement(model.id)
    client.predict(client.add_to_model(model.id, x=x[:1], y=y[:1]).id, x)


def row(client, make, rows, columns, options, *, repeats):
    runs = []
    for seed in range(repeats):
        x, y, query, truth = data.split(*make(rows + 1000, columns=columns, seed=seed), rows)
        fitting, model = timed(client.fit, x=x, y=y, **options)
        judging = timed(client.judgement, model.id)[0]
        first, one = (timed(client.predict, model.id, query[:1])[0] for _ in range(2))
        batch, predicted = timed(client.predict, model.id, query)
        adding, added = timed(client.add_to_model, model.id, x=query[:10], y=truth[:10])
        adding += timed(client.predict, added.id, query[:1])[0]
        error = np.sqrt(np.mean((predicted.mean - truth) ** 2))
        covered = np.mean((predicted.low <= truth) & (truth <= predicted.high))
        runs.append([fitting, first, one, batch, adding, judging, error, covered])
    figures = " | ".join(f"{figure:.3g}" for figure in np.median(runs, axis=0)[:-1])
    print(f"| {make.__name__}, {rows:,} x {columns:,} | {figures} | {np.median(runs, axis=0)[-1]:.1%} |", flush=True)


def table(cases, *, repeats):
    print("\n| Data | Fit | First prediction | One row | 1,000 rows | Add 10 and predict | Judge | RMSE | Coverage |")
    print("|---" * 9 + "|")
    with serving("surrogate") as (client, usage):
        warm(client)
        for case in cases:
            row(client, *case, repeats=repeats)
        usage.report()


def fits():
    table([(data.phenotypes, *size, KPLS) for size in [(100, 336), (100, 6264), (400, 512)]], repeats=3)


def large():
    cases = [(data.polygons, 4000), (data.polygons, 20_000), (data.friedman, 100_000)]
    table([(make, rows, 16, {}) for make, rows in cases], repeats=1)


def command(label, *arguments):
    began, process = time.perf_counter(), subprocess.Popen([*ILLUMAP, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"| {label} | {time.perf_counter() - began:.2f} s | {usage.ru_maxrss * 1024 / 1e6:.0f} MB |", flush=True)


def memory():
    print("\n| | Time | Peak memory of the process |\n|---|---|---|")
    # A child's peak counts its parent's memory, so the commands run while this process is still small.
    pd.DataFrame(np.column_stack(data.friedman(100_000)).round(6)).to_csv("table.csv", index=False)
    command("`illumap fit --no-judge`, CSV of 100,000 x 16", "fit", "table.csv", "--target", "16", "--no-judge")
    command("`illumap predict`, the same file", "predict", "model.npz", "table.csv")
    x, y, query, _ = data.split(*data.factors(1100, 6264), 100)
    np.savez("rows.npz", x=x, y=y)
    np.savez("query.npz", x=query)
    command("`illumap fit --no-judge`, 100 x 6,264", "fit", "rows.npz", "--kind", "kpls", "--no-judge")
    command("`illumap predict`, 1,000 x 6,264", "predict", "model.npz", "query.npz")

    for form, rows in [(".npz", query), ("JSON", query.tolist())]:
        with serving("surrogate") as (client, _):
            model = client.fit(x=x, y=y, **KPLS)
            client.judgement(model.id)
            client.predict(model.id, query[:16])
            seconds = timed(client.predict, model.id, rows)[0]
            status = Path(f"/proc/{psutil.Process().children()[0].pid}/status").read_text()
            peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024
            print(f"| Predict 1,000 x 6,264 over HTTP, as {form} | {seconds:.2f} s | {peak / 1e6:.0f} MB |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in sys.argv[1:] or ["memory", "fits", "large"]:
            {"fits": fits, "large": large, "memory": memory}[part]()
