"""Sampling 1,000 small networks, beside a loop over torch modules: in process, over HTTP and through the client."""

import argparse
import timeit
from itertools import pairwise

import numpy as np
import requests
import torch
from pydantic_core import to_json
from threadpoolctl import threadpool_limits

from illumap.client.networks import described
from illumap.contracts.phenotypes import Sampling
from illumap.phenotype.networks.running import sample
from local import serving

NETWORKS = 1000
CASES = {  # the shapes, and the number of probes
    "7-5-2, 16 probes": ([(7, 5, 2)], 16),
    "7-5-2, 64 probes": ([(7, 5, 2)], 64),
    "7-5-2, 256 probes": ([(7, 5, 2)], 256),
    "7-H-2, H of 1 to 10, 64 probes": ([(7, hidden, 2) for hidden in range(1, 11)], 64),
    "8-16-16-3, 64 probes": ([(8, 16, 16, 3)], 64),
}


def module(sizes):
    return torch.nn.Sequential(*(part for a, b in pairwise(sizes) for part in (torch.nn.Linear(a, b), torch.nn.Tanh())))


class Other(torch.nn.Sequential):
    """A subclass might compute anything, so the client must run it."""


def as_mlp(module):
    layers = [
        {"weights": each.weight.tolist(), "bias": each.bias.tolist(), "activation": "tanh"} for each in module[::2]
    ]
    return {"kind": "mlp", "layers": layers}


def ways(shapes, count, client):
    """Each gives the same phenotypes, from networks that have been built beforehand."""
    groups = [[module(sizes) for _ in range(NETWORKS // len(shapes))] for sizes in shapes]
    modules = [each for members in zip(*groups, strict=True) for each in members]  # the shapes take turns
    inputs = np.random.default_rng(0).uniform(-1, 1, (count, shapes[0][0]))
    x, mlps, populations = torch.tensor(inputs).float(), list(map(as_mlp, modules)), described(modules, list)
    listed, stacked = (Sampling(networks=each, inputs=inputs).networks for each in (mlps, populations))

    @torch.inference_mode()
    def loop():
        return torch.stack([each(x) for each in modules]).flatten(1).numpy()

    yield "loop over torch modules", loop
    yield "in process, populations", lambda: sample(stacked, inputs)
    yield "in process, a list of MLPs", lambda: sample(listed, inputs)
    if client:
        others = [Other(*each) for each in modules]
        probes, session = client.make_probes(rows=inputs), requests.Session()
        session.trust_env, body = False, to_json({"networks": mlps, "inputs": inputs.tolist()})
        yield "client, populations", lambda: client.phenotypes(populations, probes)
        yield "client, a list of MLPs", lambda: client.phenotypes(mlps, probes)
        yield "client, torch modules", lambda: client.phenotypes(modules, probes)
        yield "client, other modules", lambda: client.phenotypes(others, probes)
        yield "HTTP, JSON both ways", lambda: session.post(f"{client.url}/v1/phenotypes", body)


def compare(client):
    for case, (shapes, count) in CASES.items():
        print(case)
        expected = peer = None
        for name, run in ways(shapes, count, client):
            result = run()
            result = result.json()["phenotypes"] if isinstance(result, requests.Response) else result
            expected = result if expected is None else expected
            np.testing.assert_allclose(result, expected, atol=1e-5)
            seconds = np.median(timeit.repeat(run, "gc.enable()", number=1, repeat=11, globals={"gc": timeit.gc}))
            peer = peer or seconds
            print(f"  {name:32} {1e3 * seconds:8.2f} ms {peer / seconds:6.1f} x", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--in-process", action="store_true", help="Start no server.")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    threadpool_limits(1)
    if parser.parse_args().in_process:
        compare(None)
    else:
        with serving("phenotype", "--workers", "0") as (client, _):
            compare(client)
