"""What the routes for probes and for phenotypes share: taking turns, and arrays as replies."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore
from typing import Any

import numpy as np
from flask import Response, request
from pydantic_core import to_json

from illumap.arrays import Floats
from illumap.contracts.base import MAX_WAIT_SECONDS
from illumap.contracts.phenotypes import (
    MAX_JSON_VALUES,
    MAX_NETWORKS,
    MAX_SAMPLERS,
    MAX_SAMPLING_BYTES,
    Format,
)
from illumap.errors import Refusal, Unavailable
from illumap.web.replies import wait_until

NPY = "application/octet-stream"

_samplers = BoundedSemaphore(MAX_SAMPLERS)


@contextmanager
def turn() -> Iterator[None]:
    """Bounds the memory, and the child processes, that a crowd of requests takes."""
    request.max_content_length, request.max_form_parts = MAX_SAMPLING_BYTES, MAX_NETWORKS
    if not wait_until(lambda: _samplers.acquire(blocking=False), bool, MAX_WAIT_SECONDS):
        raise Unavailable("other networks are being sampled; try again")
    try:
        yield
    finally:
        _samplers.release()


def array_reply(query: Format, **arrays: Floats) -> Response:
    """One array, under its name or as a file."""
    if query.format == "json":
        return json_reply(arrays, "ask with ?format=npy")
    (array,) = arrays.values()
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return Response(file.getvalue(), mimetype=NPY)


def json_reply(arrays: dict[str, Any], remedy: str) -> Response:
    if (values := sum(array.size for array in arrays.values())) > MAX_JSON_VALUES:
        raise Refusal(f"the reply has {values:,} values, and JSON may hold {MAX_JSON_VALUES:,}; {remedy}")
    return Response(to_json({name: array.tolist() for name, array in arrays.items()}), mimetype="application/json")
