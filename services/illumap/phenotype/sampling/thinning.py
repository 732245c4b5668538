"""Choosing a few probes that tell networks apart as all of them do."""

from collections.abc import Callable

import numpy as np

from illumap import mlp
from illumap.arrays import Floats, Ints

CANDIDATES = 4096
PAIRS = 2048  # of networks
PILOTS, PILOT_HIDDEN = 512, 4


def thinned(rows: Floats, keep: int, rng: np.random.Generator, sample: Callable[[Ints], Floats] | None = None) -> Ints:
    """The places of the rows to keep, in order. `sample` gives some networks' phenotypes on the rows at some places.

    A squared distance is a sum over the probes. Each step adds the probe that brings the sums over those chosen
    nearest, as a direction, to the sums over all.
    """
    places = np.sort(rng.choice(len(rows), min(len(rows), CANDIDATES), replace=False))
    phenotypes = sample(places) if sample else _pilots(rows[places], rng)
    gaps = _gaps(phenotypes.reshape(len(phenotypes), len(places), -1), rng)
    whole = gaps.sum(axis=0)
    along, own = (gaps @ whole).astype(float), np.einsum("ij,ij->i", gaps, gaps).astype(float)
    agreement, length, across, left = 0.0, 0.0, np.zeros(len(places)), np.ones(len(places), dtype=bool)
    twins, fresh = np.unique(rows[places], axis=0, return_inverse=True)[1], left.copy()
    for _ in range(keep):
        lengths = length + 2 * across + own
        best = np.where(fresh if fresh.any() else left, (agreement + along) / np.sqrt(lengths + 1e-30), -1).argmax()
        fresh[twins == twins[best]] = False  # a robot that is stuck repeats one state
        agreement, length, left[best] = agreement + along[best], lengths[best], False
        across += gaps @ gaps[best]
    return places[~left]


def _pilots(rows: Floats, rng: np.random.Generator) -> Floats:
    """Random networks, to which every input matters alike."""
    spread = rows.std(axis=0)
    scaled = (rows - rows.mean(axis=0)) / np.where(spread > 0, spread, 1)
    shape = PILOTS, PILOT_HIDDEN
    first = mlp.Layers(
        rng.normal(0, 2 / np.sqrt(rows.shape[1]), (*shape, rows.shape[1])), rng.normal(size=shape), "tanh"
    )
    second = mlp.Layers(rng.normal(size=(PILOTS, 1, PILOT_HIDDEN)), np.zeros((PILOTS, 1)), "tanh")
    return mlp.forward([first, second], scaled)


def _gaps(outputs: Floats, rng: np.random.Generator) -> Floats:
    """(probes, pairs): each probe's share in the squared distance between some pairs of the networks."""
    first = rng.integers(len(outputs), size=min(PAIRS, 4 * len(outputs) ** 2))
    second = (first + rng.integers(1, max(len(outputs), 2), size=len(first))) % len(outputs)
    gaps = np.array([np.square(outputs[a] - outputs[b]).sum(axis=1) for a, b in zip(first, second, strict=True)])
    totals = gaps.sum(axis=1, keepdims=True)
    return (gaps / np.where(totals > 0, totals, 1)).T.astype(np.float32, order="C")
