"""For interfaces.py: small calls against an empty Flask route on the same server, and long lists."""

import statistics
import time
import uuid
from contextlib import contextmanager

from illumap.store import tables
from illumap.store.database import connect
from illumap.store.records import find
from interfaces_bench import as_json, shown, solving
from interfaces_models import rows_of
from interfaces_studies import own_problem

ROUNDS, CALLS = 9, 40
SQUARE = {"outline": [[0, 0], [20, 0], [20, 20], [0, 20]]}


def small(bench):
    """The calls take turns, so that they meet the same noise."""
    client, x = bench.client, rows_of(bench, 1)["x"]
    study = client.create_study(**own_problem(strategy="map-elites"))
    study.tell({"id": t.id, "values": {"cost": 1, "mass": t.id / 8, "span": 0}} for t in study.ask(8))
    simulation, model = client.simulate(SQUARE, fidelity="draft", steps=100).id, client.fit(**rows_of(bench, 100)).id
    client.judgement(model)

    def get(path):
        return lambda: bench.http(path)

    def post(path, body):
        return lambda: bench.http(path, body)

    evaluation, solve = {"name": f"model-{model}", "input": x}, solving("predict", Model=[[model]], Inputs=x.tolist())
    calls = {
        "An empty Flask route": [get("/empty")],
        "`/healthz`": [get("/healthz")],
        "A study": [get(f"/v1/studies/{study.id}"), study.status],
        "Its summary": [get(f"/v1/studies/{study.id}/summary"), study.summary],
        "Its 8 samples": [get(f"/v1/studies/{study.id}/samples"), lambda: list(study.samples())],
        "Its archive": [get(f"/v1/studies/{study.id}/archive"), study.archive],
        "A simulation's result": [get(f"/v1/simulations/{simulation}"), lambda: client.simulation(simulation)],
        "A model": [get(f"/v1/models/{model}"), lambda: client.model(model)],
        "A prediction from 100 rows": [
            post(f"/v1/models/{model}/predict", as_json({"x": x})),
            lambda: client.predict(model, x),
        ],
        "The same over UM-Bridge": [post("/umbridge/Evaluate", as_json(evaluation))],
        "The same over Hops": [lambda: bench.hops(solve)],
    }
    times = {call: [] for ways in calls.values() for call in ways}
    for call in [*times] * ROUNDS:
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        times[call].append(1000 * (time.perf_counter() - start) / CALLS)
    medians = {name: [statistics.median(times[call]) for call in ways] for name, ways in calls.items()}
    [empty] = medians["An empty Flask route"]
    lines = [
        f"| {name} | {http:.2f} | {http / empty:.1f} | {''.join(f'{each:.2f}' for each in through)} |"
        for name, (http, *through) in medians.items()
    ]
    return "\n".join(["| A small call | HTTP, ms | Times the empty route | Client, ms |", "|---" * 4 + "|", *lines])


def lists(bench, times):
    client, count = bench.client, 100 * times
    for study in list(client.studies()):
        client.study(study.id).delete()

    def open_list(page):
        page.goto(client.url)
        shown(page, ".studies li", count)

    with _copies(bench, tables.studies, client.create_study(**own_problem()).id, count):
        bench.time(
            "List the studies",
            f"{count:,}",
            http=lambda: bench.http("/v1/studies"),
            client=lambda: list(client.studies()),
            page=open_list,
        )
    with _copies(bench, tables.simulations, client.simulate(SQUARE, fidelity="draft", steps=100).id, 20 * count):
        bench.time("List the simulations", f"{20 * count:,}", client=lambda: sum(1 for _ in client.simulations()))
    client.judgement(model := client.fit(**rows_of(bench, 20)).id)
    with _copies(bench, tables.models, model, count):
        bench.time(
            "List the models",
            f"{count:,}",
            client=lambda: list(client.models()),
            umbridge=lambda: bench.http("/umbridge/Info"),
        )


@contextmanager
def _copies(bench, table, id, count):
    """So many more rows like this one, put straight into the store."""
    store, mark = connect(bench.settings), uuid.uuid4().hex[:8]
    row = find(store, table, id, whole=True)._asdict()
    copies = [row | {"id": f"{mark}{i:024x}", "created": row["created"] + i / 1000} for i in range(count)]
    with store.begin() as connection:
        connection.execute(table.insert(), copies)
    yield
    with store.begin() as connection:
        connection.execute(table.delete().where(table.c.id.startswith(mark)))
    store.dispose()
