"""The episodes that a request asks for."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np

from illumap import mlp
from illumap.contracts.maze import GAIN, Episode, EpisodesRequest, sizes_of
from illumap.errors import Refusal
from illumap.phenotype.maze.simulator import drive
from illumap.phenotype.networks.running import stacked


def episodes_of(request: EpisodesRequest) -> list[Episode]:
    episodes = {}
    for members, layers in _by_shape(request):
        runs = drive(layers, traced=request.path or request.states)
        rows = zip(members, runs.path_length.tolist(), runs.end.tolist(), runs.steps.tolist(), strict=True)
        for row, (i, length, (x, y), steps) in enumerate(rows):
            if math.isnan(length):
                raise Refusal("its outputs overflow to NaN; scale the weights down", field=f"networks.{i}")
            episodes[i] = episode = Episode(path_length=length, x=x, y=y, steps=steps)
            if runs.trace is not None:
                trace = runs.trace[row, : steps + 1]
                episode.path = list(map(tuple, trace[:, :2].tolist())) if request.path else None
                episode.states = trace[:, 2:].tolist() if request.states else None
    return [episodes[i] for i in sorted(episodes)]


def _by_shape(request: EpisodesRequest) -> Iterator[tuple[list[int], list[mlp.Layers]]]:
    """The controllers that can be driven together: their places in the request, and their layers."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    rows, networks = request.weights or [], request.networks or []
    for i, row in enumerate(rows):
        groups[len(row)].append(i)
    for i, network in enumerate(networks):
        groups[tuple((len(layer.weights), layer.activation) for layer in network.layers)].append(i)
    for members in groups.values():
        if rows:
            weights = np.array([rows[i] for i in members])
            yield members, mlp.layers_of(weights, sizes_of(weights.shape[1]), "tanh", gain=GAIN)
        else:
            yield members, stacked([networks[i] for i in members])
