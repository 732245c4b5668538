"""Times Hops, UM-Bridge and the exports through HTTP, at a usual size and at ten times that.

    python benchmarks/tools.py

Where the API has a call for the same work, its time stands beside.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import requests
import rhino3dm as rhino
import umbridge

from local import serving

REPEATS = 5
SOLVER = """
import functools, sys, time, umbridge
from aiohttp import web
web.run_app = functools.partial(web.run_app, host="127.0.0.1", print=None)
class Sleeper(umbridge.Model):
    get_input_sizes = get_output_sizes = lambda self, config: [2]
    supports_evaluate = lambda self: True
    __call__ = lambda self, x, config: time.sleep(config["seconds"]) or x
umbridge.serve_models([Sleeper("sleeper")], port=int(sys.argv[1]), max_workers=64)
"""
PLANE = {
    "parameters": [{"name": name, "low": 0, "high": 1} for name in "ab"],
    "objective": {"name": "y", "goal": "min"},
    "features": [{"name": "z", "low": 0, "high": 1}],
    "strategy": "map-elites",
}


def report(label, call, beside=None):
    """The median after a first call."""

    def milliseconds(call):
        times = []
        for _ in range(REPEATS + 1):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return 1000 * statistics.median(times[1:])

    print(f"{label:48} {milliseconds(call):8.1f} ms", f"(API {milliseconds(beside):.1f})" if beside else "", flush=True)


def hops(client, name, **inputs):
    """A call that solves a component. Each input is a list of branches."""
    values = [
        {"ParamName": port, "InnerTree": {str(i): [{"data": json.dumps(x)} for x in row] for i, row in enumerate(rows)}}
        for port, rows in inputs.items()
    ]
    body = json.dumps({"pointer": f"hops/{name}", "modelunits": "Meters", "values": values})

    def solve():
        reply = requests.post(f"{client.url}/solve", body).json()
        assert not reply["errors"], reply["errors"]

    return solve


def blob(x, radius=10):
    angles = np.linspace(0, 2 * np.pi, 13) % (2 * np.pi)
    points = [rhino.Point3d(x + radius * np.cos(a), radius * np.sin(a), 0) for a in angles]
    return rhino.Curve.CreateControlPointCurve(points, 3).Encode()


def curves(client, times):
    neighbours = [blob(30 * i) for i in range(50 * times)]
    report(f"Hops site, {len(neighbours)} curved buildings", hops(client, "site", Curves=[neighbours]))
    designs = [[blob(0, 10 + i / 10)] for i in range(2 * times)]
    simulate = hops(client, "simulate", Footprint=designs, Settings=[["steps = 100"]])
    report(f"Hops simulate, {len(designs)} designs that ran before", simulate)


def predictions(client, times):
    rng = np.random.default_rng(0)
    x, rows = rng.random((200, 8)), rng.random((100 * times, 8))
    id = client.fit(x=x, y=np.sin(3 * x).sum(axis=1)).id
    client.judgement(id)  # or it would take the processor
    solve, model = hops(client, "predict", Model=[[id]], Inputs=rows.tolist()), f"model-{id}"
    report(f"Hops predict, {len(rows)} rows", solve, lambda: client.predict(id, rows))
    served = umbridge.HTTPModel(f"{client.url}/umbridge", model)
    for some in (rows[:1], rows)[times > 1 :]:
        vectors, config = [some.ravel().tolist()], {"rows": len(some)}
        report(
            f"UM-Bridge model, {len(some)} rows",
            lambda vectors=vectors, config=config: served(vectors, config),
            lambda some=some: client.predict(id, some),
        )


def elites(client, times, folder):
    features = [{"name": "area", "bins": 10}, {"name": "turbulence", "low": 0, "high": 1, "bins": 10 * times}]
    fields = {"features": features, "evaluator": {"kind": "external"}, "strategy": "map-elites", "budget": 400 * times}
    study, rng = client.create_study(problem="wind", **fields), np.random.default_rng(0)
    names = ["speedup", "turbulence", *(f"other{i}" for i in range(20))]
    trials = study.ask(400 * times)
    study.tell({"id": trial.id, "values": dict(zip(names, rng.random(22), strict=True))} for trial in trials)
    count = len(study.archive().elites)
    solve = hops(client, "elites", Study=[[study.id]])
    report(f"Hops elites, {count} footprints", solve, lambda: (study.archive(), study.drawing("geojson")))
    report(f"Design Explorer, {count} footprints", lambda: study.download("explorer.zip", folder / "explorer.zip"))
    report(f"pandas, {len(trials)} samples", study.samples_frame, lambda: list(study.samples()))


def asking(client, times):
    count, told = 10 * times, 0
    study = client.create_study(**PLANE | {"strategy": {"name": "map-elites", "batch": count}}, budget=4096)
    ask = hops(client, "ask", Study=[[study.id]], Count=[[count]])

    def round():
        nonlocal told
        ask()
        ids = [range(told, told := told + count)]
        hops(client, "tell", Study=[[study.id]], Ids=ids, ValueNames=[["y", "z"]], Values=[[0.5, 0.5]] * count)()

    report(f"Hops ask and tell, {count} designs", round)


def solving(client, budget, concurrency, seconds):
    evaluator = {"kind": "umbridge", "solver": "sleeper", "outputs": ["y", "z"], "config": {"seconds": seconds}}
    start = time.perf_counter()
    client.create_study(**PLANE, evaluator=evaluator | {"concurrency": concurrency}, budget=budget).wait()
    label, least = f"A solver of {seconds} s, {budget} designs, {concurrency} at once", budget * seconds / concurrency
    print(f"{label:48} {time.perf_counter() - start:8.1f} s  (the solver alone {least:.1f})", flush=True)


def main():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ |= {"ILLUMAP_SOLVERS": json.dumps({"sleeper": f"http://127.0.0.1:{port}"}), "no_proxy": "127.0.0.1"}
    with subprocess.Popen([sys.executable, "-c", SOLVER, str(port)]) as solver, tempfile.TemporaryDirectory() as folder:
        try:
            with serving("--workers", "1") as (client, _):
                hops(client, "simulate", Footprint=[[blob(0)]], Settings=[["steps = 100"]])()
                client.create_study(problem="sphere", budget=20).wait()  # by now the workers have started
                for times in (1, 10):
                    curves(client, times)
                    predictions(client, times)
                    elites(client, times, Path(folder))
                    asking(client, times)
                    solving(client, 40 * times, 4 * times, 1)
                    solving(client, 100 * times, 4, 0)
        finally:
            solver.terminate()


if __name__ == "__main__":
    main()
