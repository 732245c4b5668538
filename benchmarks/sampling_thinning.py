"""How well a few probes keep the distances between maze controllers that all states of real trajectories give."""

import numpy as np
from scipy.spatial.distance import pdist

from illumap.mlp import layers_of
from local import serving

RUNS = 5


def controllers(rng, count):
    weights = rng.uniform(-1, 1, (count, 52))
    layers = [each._asdict() for each in layers_of(weights, (7, 5, 2), "tanh", gain=5)]
    return weights, [{"kind": "population", "layers": layers}]


def errors(client, seed):
    """For controllers that had no part in the choice: the spread of the ratio between the two distances."""
    rng = np.random.default_rng(seed)
    episodes = client.drive(weights=controllers(rng, 50)[0], states=True)
    whole = client.make_probes(trajectories=[np.array(episode.states)[::10] for episode in episodes])
    known, others = controllers(rng, 200)[1], controllers(rng, 100)[1]
    true = pdist(client.phenotypes(others, whole))
    for keep in (8, 32, 128):
        choices = [
            client.make_probes(kind="sobol", inputs=7, count=keep, seed=seed),
            rng.choice(client.probe_rows(whole), keep, replace=False),
            client.make_probes(probes=whole, keep=keep, seed=seed),
            client.make_probes(probes=whole, keep=keep, seed=seed, networks=known),
        ]
        yield [np.log(pdist(client.phenotypes(others, probes)) / true).std() for probes in choices]


if __name__ == "__main__":
    with serving("phenotype", "--workers", "0") as (client, _):
        table = np.median([list(errors(client, seed)) for seed in range(RUNS)], axis=0)
    print("probes   Sobol  random states  keep  keep with networks")
    for keep, row in zip((8, 32, 128), table, strict=True):
        print(f"{keep:6}", *(f"{error:8.1%}" for error in row))
