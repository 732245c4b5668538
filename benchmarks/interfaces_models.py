"""For interfaces.py: models and networks."""

from itertools import pairwise

import numpy as np

from illumap import dcgp
from illumap.contracts.evolution import Evolution
from interfaces_bench import as_json, solving

COLUMNS = 8


def rows_of(bench, count):
    x = bench.rng.random((count, COLUMNS))
    return {"x": x, "y": np.sin(3 * x[:, :5]).sum(axis=1) + x[:, 0] * x[:, 1] + bench.rng.normal(0, 0.05, count)}


def as_table(bench, x, y):
    header = ",".join([*(f"x{i}" for i in range(COLUMNS)), "y"])
    np.savetxt(path := bench.folder / "table.csv", np.column_stack([x, y]), "%.6f", ",", header=header, comments="")
    return path


def models(bench, times):
    client, count, ids = bench.client, 100 * times, []
    size, file = f"{count:,} rows of {COLUMNS}", bench.folder / "model.npz"

    def rows():
        """Once the last model is judged, which would take a core."""
        for id in ids[-1:]:
            client.judgement(id)
        return rows_of(bench, count)

    def fit(rows):
        ids.append(client.fit(**rows).id)
        return ids[-1]

    bench.time("Fit a model", size, rows, http=lambda r: ids.append(bench.finished("/v1/models", r)["id"]), client=fit)
    bench.time(
        "Fit and judge it",
        size,
        rows,
        client=lambda rows: client.judgement(fit(rows)),
        command=lambda rows: bench.command("fit", as_table(bench, **rows), "--target", "y"),
    )
    id = ids[-1]
    bench.time("`judgement.png`", size, client=lambda: client.judgement_picture(id))
    bench.time("Download it", size, client=lambda: file.write_bytes(client.download_model(id)))
    bench.time(
        "Add 10 rows to it",
        size,
        lambda: rows_of(bench, 10),
        client=lambda rows: ids.append(client.add_to_model(id, **rows, refit=False).id),
    )

    id, x = fit(rows_of(bench, 200)), rows_of(bench, count)["x"]
    client.judgement(id)
    file.write_bytes(client.download_model(id))
    np.savez(query := bench.folder / "query.npz", x=x)
    body, hops, served = (
        as_json({"x": x}),
        solving("predict", Model=[[id]], Inputs=x.tolist()),
        bench.umbridge(f"model-{id}"),
    )
    bench.time(
        "Predict from 200 rows",
        size,
        http=lambda: bench.http(f"/v1/models/{id}/predict", body),
        client=lambda: client.predict(id, x),
        hops=lambda: bench.hops(hops),
        umbridge=lambda: served([x.ravel().tolist()], {"rows": count}),
        command=lambda: bench.command("predict", file, query),
    )


def networks(bench, times):
    client, rng, count = bench.client, bench.rng, 100 * times
    size, inputs = f"{count:,} networks", rng.uniform(-1, 1, (64, 7))

    def layer(before, after):
        weights, bias = rng.normal(size=(after, before)).tolist(), rng.normal(size=after).tolist()
        return {"weights": weights, "bias": bias, "activation": "tanh"}

    mlps = [{"kind": "mlp", "layers": [layer(*sizes) for sizes in pairwise((7, 5, 2))]} for _ in range(count)]
    body, weights = as_json({"networks": mlps, "inputs": inputs}), rng.uniform(-1, 1, (count, 52))
    bench.time(
        "Phenotypes on 64 probes",
        size,
        http=lambda: bench.http("/v1/phenotypes", body),
        client=lambda: client.phenotypes(mlps, inputs),
    )
    bench.time("The distances of all pairs", size, client=lambda: client.distances(mlps, inputs))
    bench.time("Their principal components", size, client=lambda: client.components(mlps, inputs))
    driven = as_json({"weights": weights})
    bench.time(
        "Maze episodes",
        size,
        http=lambda: bench.http("/v1/maze/episodes", driven),
        client=lambda: client.drive(weights=weights),
    )
    budget = 20 * count
    bench.time(
        "A maze study",
        f"{budget:,} episodes",
        client=lambda: client.create_study(problem="maze", budget=budget).wait(),
        command=lambda: bench.command("run", "maze", "--budget", budget),
    )

    size = f"{2 * count:,} rows of {COLUMNS}"

    def table():
        return as_table(bench, **rows_of(bench, 2 * count))

    bench.time("Read a data set", size, table, client=lambda path: client.upload_dataset(path, target="y"))
    dataset = client.upload_dataset(table(), target="y")
    grid = Evolution(dataset=dataset.id).grid(dataset.encoding)

    def train(population):
        started = client.start_training(grid, population, dataset=dataset.id, epochs=20, patience=20)
        assert (started.result or client.training(started.id, wait=60).result) is not None

    bench.time("Train 64 networks for 20 epochs", size, lambda: dcgp.random(grid, 64, rng), client=train)
    bench.time(
        "Evolve for five generations",
        size,
        table,
        client=lambda path: client.evolve(path, target="y", budget=40).wait(),
        command=lambda path: bench.command("evolve", path, "--target", "y", "--budget", 40),
    )
