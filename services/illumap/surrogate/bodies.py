"""A model's rows in a request's JSON."""

import re
from typing import Any, TypeVar

import numpy as np
from flask import request
from pydantic import BaseModel
from pydantic_core import from_json

from illumap.contracts.models import MAX_JSON_BYTES
from illumap.web.bodies import PART_BYTES, json_fields, validated
from illumap.web.parsing import check_counts, parsed

M = TypeVar("M", bound=BaseModel)

_OPENING = re.compile(rb'\s*\{\s*"x"\s*:\s*\[')
_BETWEEN_ROWS = re.compile(rb"\]\s*,(?=\s*\[)")


def json_as(kind: type[M]) -> M:
    request.max_content_length = MAX_JSON_BYTES
    return validated(kind, json_fields(lambda body: _numeric_query(body) or parsed(body)))


def _numeric_query(body: bytearray) -> dict[str, Any] | None:
    """A large body of `x` alone and of numbers alone, a part at a time. Lists would take four times the memory."""
    if len(body) < PART_BYTES or not (opening := _OPENING.match(body)):
        return None
    start, end, rows = opening.end(), body.rfind(b"]"), []
    if body.find(b'"', start) >= 0 or body[end + 1 :].strip() != b"}":
        return None
    check_counts(body)
    while start <= end:
        gap = _BETWEEN_ROWS.search(body, start + PART_BYTES, end)
        stop = gap.end() - 1 if gap else end
        try:
            rows += list(np.array(from_json(b"[" + body[start:stop] + b"]"), dtype=float))
        except (ValueError, TypeError, OverflowError):
            return None  # the ordinary way names the fault
        start = stop + 1
    return {"x": rows}
