"""A model's rows, for tools that send only numbers."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from illumap.arrays import Floats
from illumap.client import Client
from illumap.contracts.models import Layout, Prediction
from illumap.errors import Refusal


@lru_cache(maxsize=64)
def layout_of(surrogate: Client, id: str) -> Layout:
    """An id is derived from its model's content, so this never changes."""
    model = surrogate.model(id)
    if model.result is None:
        raise Refusal(f"the model is {model.state}: {model.reason or 'wait for its fit'}", status=409)
    return model.result.layout


def predict(surrogate: Client, id: str, rows: Floats) -> Prediction:
    """A category is given as the index of its choice, from 0."""
    layout = layout_of(surrogate, id)
    if not layout.categories:
        return surrogate.predict(id, rows)
    named = rows.astype(object)
    for i, name in enumerate(layout.inputs):
        if choices := layout.categories.get(name):
            named[:, i] = _chosen(rows[:, i], name, choices)
    return surrogate.predict(id, named.tolist())


def _chosen(indices: Floats, name: str, choices: Sequence[str]) -> list[str]:
    if len(wrong := indices[~np.isin(indices, range(len(choices)))]):
        listed = ", ".join(f"{i} for {choice}" for i, choice in enumerate(choices[:10]))
        raise Refusal(f"{name} is {wrong[0]:g}; give the index of a choice: {listed}{', ...' * (len(choices) > 10)}")
    return [choices[int(i)] for i in indices]
