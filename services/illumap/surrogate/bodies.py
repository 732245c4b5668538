"""A model's rows in a request: as JSON, or as a form's file."""

import re
from typing import Any, TypeVar

import numpy as np
from flask import request
from pydantic import BaseModel
from pydantic_core import from_json

from illumap.contracts.base import MAX_IMPORT_BYTES
from illumap.contracts.models import MAX_COLUMNS, MAX_JSON_BYTES, Sheet
from illumap.errors import Refusal
from illumap.predictor.files import TABLES, File
from illumap.web.bodies import PART_BYTES, form_fields, json_fields, validated
from illumap.web.parsing import check_counts, parsed

M = TypeVar("M", bound=BaseModel)
S = TypeVar("S", bound=Sheet)

_OPENING = re.compile(rb'\s*\{\s*"x"\s*:\s*\[')
_BETWEEN_ROWS = re.compile(rb"\]\s*,(?=\s*\[)")


def json_as(kind: type[M]) -> M:
    request.max_content_length = MAX_JSON_BYTES
    return validated(kind, json_fields(lambda body: _numeric_query(body) or parsed(body)))


def form_as(kind: type[S]) -> tuple[S, File]:
    request.max_content_length, request.max_form_parts = MAX_IMPORT_BYTES, MAX_COLUMNS + 100
    if (file := request.files.get("file")) is None:
        raise Refusal(f"attach {TABLES} in this field", field="file")
    form = validated(kind, form_fields())
    return form, File(file.filename or "", file.read(), form.sheet)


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
