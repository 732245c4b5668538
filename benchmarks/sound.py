"""Sound requests and things that exist, for the scripts that send odd and oversized ones."""

import itertools
import json
import re

import numpy as np

from cluster import BOWL, bowl, session
from illumap import dcgp
from illumap.contracts.evolution import Grid, Population

SERVICES = ("search", "surrogate", "cfd", "phenotype", "studio")
SQUARE = [[0, 0], [20, 0], [20, 20], [0, 20]]
DESIGN = dict.fromkeys("abcd", 0.5)
ROWS = {"x": [[0, "a"], [1, "b"], [2, "a"], [3, "b"], [4, "a"], [5, "a"]], "y": [1, 2, 2, 5, 3, 4]}
SITE = {
    "plot": {"outline": [[-9, -9], [29, -9], [29, 29], [-9, 29]]},
    "neighbours": [{"polygons": [{"outline": [[40, 0], [60, 0], [50, 20]], "holes": [[[48, 2], [52, 2], [50, 6]]]}]}],
    "zones": [{"name": "door", "outline": [[30, 0], [36, 0], [33, 6]]}],
    "baseline": {"outline": SQUARE},
    "north": 10,
    "wind": [{"direction": 90, "weight": 1}],
}
TINY = {"steps": 100, "fidelity": "draft"}
MLP = {"kind": "mlp", "layers": [{"weights": [[1, 2]], "bias": [0], "activation": "tanh"}]}
DCGPANN = {
    "kind": "dcgpann",
    "inputs": 2,
    "functions": ["tanh"],
    "connections": [[0, 1]],
    "weights": [[1, 2]],
    "biases": [0],
    "outputs": [2],
}
NEAT = {
    "network_type": "feedforward",
    "topology": {"input_keys": [-1, -2], "output_keys": [0]},
    "nodes": [{"id": 0, "activation": "tanh", "aggregation": "sum", "bias": 0}],
    "connections": [{"from": -1, "to": 0, "weight": 1}],
}
GRID = Grid(inputs=2, outputs=2, rows=2, columns=2, levels_back=1, arity=2)
WIRED = Population(grid=GRID, networks=dcgp.random(GRID, 1, np.random.default_rng(0)).tobytes()).model_dump(mode="json")
EVOLUTION = {"dataset": "<datasets>", "epochs": 2, "children": 2, "trained": 2, "parents": 2}
SOUND = {
    "/v1/simulations": [
        {"shape": {"outline": SQUARE}, "site": SITE, "width": 20, "disc": 5, "threshold": 1, **TINY},
        {"shape": {"genome": [0.5] * 8 + [0] * 8}, "preset": "thesis", "steps": 100},
        {"shape": {"mask": [[1, 1], "01"]}, **TINY},
    ],
    "/v1/studies": [
        {
            **BOWL,
            "parameters": [{"name": "a", "low": 1, "high": 9, "log": True}, {"name": "b", "choices": ["x", "y"]}],
            "features": [{"name": "a", "low": 1, "high": 9, "bins": 4}],
            "constraints": [{"name": "mass", "high": 1}],
        },
        {
            "problem": "wind",
            "simulation": {"site": SITE, **TINY},
            "designs": {"footprint": {"outline": SQUARE}, "area": {"low": 300, "high": 500}, "setback": 1},
            "budget": 1,
        },
        {"problem": "maze", "maze": {"hidden": 1, "probes": 2}, "budget": 4, "strategy": {"initial": 2, "batch": 2}},
        {"problem": "evolve", "evolution": EVOLUTION, "budget": 4},
    ],
    "/v1/studies/{id}/maps": [{"bins": [2]}],
    "/v1/maze/episodes": [{"weights": [[0.1] * 12], "path": True, "states": True}],
    "/v1/trainings": [{**WIRED, "dataset": "<datasets>", "epochs": 1, "learning_rate": 1, "phenotypes": True}],
    "/v1/datasets/{id}/score": [WIRED],
    "/umbridge/InputSizes": [{"name": "wind", "config": {"corners": 3, "outputs": ["drag"], "site": SITE}}],
    "/umbridge/Evaluate": [{"name": "model-<models>", "input": [[1, 0]], "config": {"rows": 1}}],
    "/solve": [{"pointer": "none", "values": [{"ParamName": "A", "InnerTree": {"0": [{"type": "t", "data": "1"}]}}]}],
    "/v1/studies/{id}/tell": [{"results": [{"id": 0, "values": bowl(DESIGN)}]}],
    "/v1/studies/{id}/trials": [{"designs": [DESIGN]}],
    "/v1/studies/{id}/samples": [{"samples": [{"parameters": DESIGN, "values": bowl(DESIGN)}]}],
    "/v1/models": [
        {**ROWS, "y_std": 0.1, "target": ["t"], "inputs": ["u", "v"], "categories": ["v"], "mean": 1},
        {
            "x": [[0], [1], [2]],
            "y": [[1], [2], [4]],
            "hyperparameters": {"kernel": "matern32", "length_scales": [1], "variance": 1, "noise": 0, "mean": 0},
        },
    ],
    "/v1/probes": [
        {"kind": "sobol", "count": 8, "inputs": 2, "low": [0, 0], "high": [1, 1], "keep": 4, "networks": [MLP]},
        {"trajectories": [[[0, 1], [1, 0]]]},
    ],
    "/v1/phenotypes": [{"networks": [network], "inputs": [[0, 1], [1, 0]]} for network in (MLP, DCGPANN, NEAT)],
    "/v1/phenotypes/distances": [
        {"phenotypes": [[1, 2], [3, 4]], "inputs": [[0, 1], [1, 0]], "to": {"networks": [MLP]}}
    ],
    "/v1/phenotypes/components": [{"phenotypes": [[1, 2, 3], [3, 4, 7]], "count": 1}],
    "/v1/models/{id}/predict": [{"x": [[1, "a"]]}],
    "/v1/models/{id}/samples": [{"x": [[1.5, "a"]], "y": [2]}],
}


def furnish(cluster, *, workers):
    """Things to name in paths, by the word before the id. The workers that finish them are gone afterwards."""
    search, surrogate, cfd, phenotype = map(cluster.client, SERVICES[:4])
    (hall := cluster.folder / "hall.wkt").write_text("POLYGON ((0 0, 20 0, 20 20, 0 0))")
    (table := cluster.folder / "table.csv").write_text(
        "a,b,y\n" + "".join(f"{i % 11},{i % 7},{i % 2}\n" for i in range(40))
    )
    told = search.create_study(**BOWL)
    designs = [dict(zip("abcd", row, strict=True)) for row in itertools.product([-0.5, 0.7], repeat=4)]
    told.add_samples([{"parameters": design, "values": bowl(design)} for design in designs])
    told.add_designs([DESIGN])
    known = {
        "simulations": [cfd.start_simulation(**body).id for body in SOUND["/v1/simulations"]],
        "models": [surrogate.start_fit(**ROWS).id],
        "footprints": [cfd.upload_footprint(hall, units="m").id],
        "datasets": [phenotype.upload_dataset(table, target="y").id],
        **dict.fromkeys(["designs", "stars"], ("0", "1", "baseline")),
    }
    wind = {"problem": "wind", "simulation": TINY, "budget": 4, "strategy": {"initial": 2, "batch": 2}}
    built_in = [search.create_study(**_named(body, known)) for body in (wind, *SOUND["/v1/studies"][-2:])]
    known["studies"] = [study.id for study in (told, *built_in, search.create_study(**BOWL))]
    with session() as http:
        known["probes"] = [http.post(f"{phenotype.url}/v1/probes", json={"rows": [[0, 1], [1, 0]]}).json()["id"]]
        kept = {"networks": [MLP, DCGPANN], "probes": known["probes"][0]}
        known["phenotype-sets"] = [http.post(f"{phenotype.url}/v1/phenotype-sets", json=kept).json()["id"]]
    if workers:
        started = [cluster.worker(service) for service in SERVICES[:4]]
        for study in built_in:
            study.wait()
        known["maps"] = [study.prediction_map(bins=2).id for study in (told, built_in[0])]
        known["{id}"] = [name for id in known["simulations"] for name in cfd.simulation(id, wait=60).files]
        for process in started:
            cluster.kill(process)
    return known


def sound_calls(known):
    """The operation's path, the same with an id in it, and a body."""
    for path, bodies in SOUND.items():
        filled = path.format(id=known[path.split("/")[2]][0]) if "{id}" in path else path
        yield from ((path, filled, _named(body, known)) for body in bodies)


def _named(body, known):
    return json.loads(re.sub(r"<(\w+)>", lambda kind: known[kind[1]][0], json.dumps(body)))


def altered(body, changes):
    """Copies in which one part, or the whole, is replaced by each of `changes(part)`, with the way to that part."""
    yield from (((), changed) for changed in changes(body))
    parts = body.items() if isinstance(body, dict) else enumerate(body[:1]) if isinstance(body, list) else ()
    for key, part in parts:
        for way, changed in altered(part, changes):
            yield (key, *way), {**body, key: changed} if isinstance(body, dict) else [changed, *body[1:]]
