"""For interfaces.py: studies, their samples and their maps."""

import json
import re
import uuid
from pathlib import Path

import numpy as np

from interfaces_bench import PAINTED, shown, solving

CORNER = Path(__file__).parent.parent / "examples/corner/site.dxf"
ENDLESS = {"strategy": "map-elites", "budget": 1_000_000}


def own_problem(parameters=8, **fields):
    return {
        "parameters": [{"name": f"x{i}", "low": 0, "high": 1} for i in range(parameters)],
        "objective": {"name": "cost", "goal": "min"},
        "features": [{"name": name, "low": 0, "high": 1} for name in ("mass", "span")],
        **fields,
    }


def earlier(bench, count):
    """A CSV file of samples of `own_problem`."""
    x = bench.rng.random((count, 8))
    rows = np.column_stack([x, np.sin(3 * x).sum(axis=1), x[:, :3].mean(axis=1), x[:, 3] * x[:, 4]])
    header = ",".join([*(f"x{i}" for i in range(8)), "cost", "mass", "span"])
    np.savetxt(path := bench.folder / "earlier.csv", rows, "%.6f", ",", header=header, comments="")
    return path


def studies(bench, times):
    client, fields = bench.client, own_problem(8 * times)
    ports = {"Parameters": [[p["name"] for p in fields["parameters"]]], "Features": [["mass", "span"]], "Run": [[True]]}
    bench.time(
        "Create a study",
        f"{8 * times} parameters",
        lambda: uuid.uuid4().hex,
        http=lambda name: bench.http("/v1/studies", fields | {"name": name}),
        client=lambda name: client.create_study(**fields, name=name),
        hops=lambda name: bench.hops(solving("study", **ports, Objective=[["cost"]], Goal=[["min"]], Name=[[name]])),
    )
    _ask_and_tell(bench, 10 * times)
    path = earlier(bench, 1000 * times)
    bench.time(
        "Add earlier samples from CSV",
        f"{1000 * times:,} rows",
        lambda: client.create_study(**own_problem(**ENDLESS)),
        http=lambda study: bench.http(f"/v1/studies/{study.id}/samples.csv", path.read_bytes(), media_type="text/csv"),
        client=lambda study: study.add_samples(path),
    )

    started, size = [], f"{50 * times} samples"

    def start():
        started.append(client.create_study(**own_problem(), start_from=earlier(bench, 50 * times)))
        return started[-1]

    bench.time("Fit models and choose 16 trials", size, start, client=lambda study: study.ask(16))
    bench.time("Then a prediction map", size, once=True, client=started[-1].prediction_map)

    solved = own_problem(2, strategy="map-elites", budget=40 * times, features=[{"name": "mass"}])
    solved["evaluator"] = {"kind": "umbridge", "solver": "echo", "outputs": ["cost", "mass"]}
    bench.time(
        "A study on a solver that takes no time",
        f"{40 * times} designs",
        umbridge=lambda: client.create_study(**solved).wait(),
    )


def _ask_and_tell(bench, count):
    study, told = bench.client.create_study(**own_problem(**ENDLESS)), {"cost": 0.5, "mass": 0.5, "span": 0.5}

    def over_http():
        trials = json.loads(bench.http(f"/v1/studies/{study.id}/ask", {"count": count}))["trials"]
        bench.http(f"/v1/studies/{study.id}/tell", {"results": [{"id": t["id"], "values": told} for t in trials]})

    def in_hops():
        outputs = json.loads(bench.hops(solving("ask", Study=[[study.id]], Count=[[count]])))["values"]
        tree = next(each["InnerTree"] for each in outputs if each["ParamName"] == "Ids")
        ids, values = [int(item["data"]) for items in tree.values() for item in items], [[*told.values()]] * count
        bench.hops(solving("tell", Study=[[study.id]], Ids=[ids], ValueNames=[[*told]], Values=values))

    bench.time(
        "Ask and tell, with MAP-Elites",
        f"{count} trials",
        http=over_http,
        client=lambda: study.tell({"id": trial.id, "values": told} for trial in study.ask(count)),
        hops=in_hops,
    )


def samples(bench, times):
    client, budget, made = bench.client, 10_000 * times, []
    size, file = f"{budget:,} samples", bench.folder / "export"

    def run():
        made.append(client.create_study(problem="sphere", strategy="map-elites", budget=budget))
        made[-1].wait()

    bench.time("Run MAP-Elites on the sphere", size, client=run)
    study, path = made[-1], f"/v1/studies/{made[-1].id}"

    def pages(following=f"{path}/samples?limit=10000"):
        while following:
            following = json.loads(re.search(rb'"next":(null|".*?")', bench.http(following))[1])

    bench.time("Its archive, the first time", size, once=True, client=study.archive)
    bench.time("Its archive again", size, client=study.archive)
    bench.time("Its progress", size, client=study.progress)
    bench.time("Page through its samples", size, http=pages, client=lambda: sum(1 for _ in study.samples()))
    bench.time("`samples.csv`", size, client=lambda: study.download("samples.csv", bench.folder / "samples.csv"))
    bench.time("Export", size, client=lambda: study.download("export", file))
    bench.time("Import", size, once=True, client=lambda: client.import_study(file))
    bench.time("Delete", size, once=True, client=study.delete)


def full_map(bench, rows, columns):
    """Variations of the corner block, the slowest kind to outline, with made-up values that fill every cell."""
    client, rng, given = bench.client, bench.rng, []
    block, plot = ({"footprint": client.upload_footprint(CORNER, select=layer).id} for layer in ("EXISTING", "PLOT"))
    study = client.create_study(
        problem="wind",
        features=[{"name": "area", "bins": columns}, {"name": "turbulence", "low": 0, "high": rows, "bins": rows}],
        designs={"footprint": block, "area": {"low": 600, "high": 900}, "setback": 1},
        simulation={"site": {"plot": plot}},
        evaluator={"kind": "external"},
    )
    parameters = study.status().definition.parameters
    for across, up in np.ndindex(columns, rows):
        design = {p.name: rng.uniform(p.low, p.high) for p in parameters}
        design["area"] = 600 + 300 * (across + 0.5) / columns
        values = {f"other{i}": rng.random() for i in range(36)}  # as many as a simulation records
        given.append({"parameters": design, "values": {"speedup": rng.random(), "turbulence": up, **values}})
    study.add_samples(given)
    return study


def maps(bench, times):
    rows = 10 if times < 10 else 25
    elites, size = 100 * times, f"{100 * times:,} footprints"
    study, out = full_map(bench, rows, elites // rows), bench.folder / "download"

    def open_map(page):
        page.goto(f"{bench.client.url}/#/studies/{study.id}")
        shown(page, ".map .shape.evaluated", elites)
        return page

    def slide(_, page):
        page.keyboard.press("ArrowLeft")
        page.evaluate(PAINTED)

    def at_the_slider():
        (page := open_map(bench.tab())).get_by_label("Threshold").focus()
        return page

    def read(name):
        return lambda: bench.http(f"/v1/studies/{study.id}/{name}")

    bench.time("A map's chart, the first time", size, once=True, http=read("chart"))
    bench.time("Its chart again", size, http=read("chart"), client=study.chart, page=open_map)
    bench.time("A step of its slider", size, at_the_slider, page=slide)
    bench.time("Its archive", size, http=read("archive"), client=study.archive)
    bench.time("Its samples in pandas", size, client=study.samples_frame)
    for name in ("designs.csv", "map.png", "progress.png", "explorer.zip"):
        bench.time(f"`{name}`", size, client=lambda name=name: study.download(name, out))
    exported = ["export", "designs.dxf", "--study", study.id, "--data", bench.settings.data]
    bench.time(
        "Its elites for CAD",
        size,
        client=lambda: study.drawing("dxf"),
        hops=lambda: bench.hops(solving("elites", Study=[[study.id]])),
        **({} if bench.settings.database_url else {"command": lambda: bench.command(*exported)}),
    )
