"""A request that is either JSON or a form with a file."""

import json
import re
from typing import Any, TypeVar

import numpy as np
from apiflask import HTTPError
from flask import request
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from illumap.contracts.base import MAX_IMPORT_BYTES
from illumap.contracts.models import MAX_COLUMNS, MAX_JSON_BYTES, Sheet
from illumap.errors import Refusal
from illumap.predictor.files import File

M = TypeVar("M", bound=BaseModel)
S = TypeVar("S", bound=Sheet)

PART_BYTES = 2**20

_OPENING = re.compile(rb'\s*\{\s*"x"\s*:\s*\[')
_BETWEEN_ROWS = re.compile(rb"\]\s*,(?=\s*\[)")


def has_file() -> bool:
    return request.mimetype == "multipart/form-data"


def json_as(kind: type[M]) -> M:
    request.max_content_length, body = MAX_JSON_BYTES, bytearray()
    while part := request.stream.read(PART_BYTES):  # reading it whole would hold it twice
        body += part
    try:
        fields = _numeric_query(body) or from_json(body)
    except ValueError as error:
        raise Refusal(f"the body is not valid JSON: {error}; a table goes in a form's `file`", status=400) from None
    return _validated(kind, fields)


def form_as(kind: type[S]) -> tuple[S, File]:
    request.max_content_length, request.max_form_parts = MAX_IMPORT_BYTES, MAX_COLUMNS + 100
    if (file := request.files.get("file")) is None:
        raise Refusal("attach a CSV, .xlsx or .npz file in this field", field="file")
    given = {name: values if len(values) > 1 else values[0] for name, values in request.form.lists() if any(values)}
    form = _validated(kind, given)
    return form, File(file.filename or "", file.read(), form.sheet)


def takes(body: type[BaseModel], form: type[BaseModel]) -> dict[str, Any]:
    """The `extensions` of a route with such a body."""
    schema = _inlined(form)
    schema["properties"]["file"] = {"type": "string", "format": "binary", "description": "CSV, .xlsx or .npz"}
    content = {"application/json": _inlined(body), "multipart/form-data": schema | {"required": ["file"]}}
    return {"requestBody": {"required": True, "content": {kind: {"schema": each} for kind, each in content.items()}}}


def _numeric_query(body: bytearray) -> dict[str, Any] | None:
    """A large body of `x` alone and of numbers alone, a part at a time. Lists would take four times the memory."""
    if len(body) < PART_BYTES or not (opening := _OPENING.match(body)):
        return None
    start, end, rows = opening.end(), body.rfind(b"]"), []
    if body.find(b'"', start) >= 0 or body[end + 1 :].strip() != b"}":
        return None
    while start <= end:
        gap = _BETWEEN_ROWS.search(body, start + PART_BYTES, end)
        stop = gap.end() - 1 if gap else end
        try:
            rows += list(np.array(from_json(b"[" + body[start:stop] + b"]"), dtype=float))
        except (ValueError, TypeError, OverflowError):
            return None  # the ordinary way names the fault
        start = stop + 1
    return {"x": rows}


def _inlined(kind: type[BaseModel]) -> dict[str, Any]:
    """A schema with its nested ones written in place."""
    schema = kind.model_json_schema(ref_template="{model}")
    nested = schema.pop("$defs", {})
    return json.loads(json.dumps(schema), object_hook=lambda node: nested[node["$ref"]] if "$ref" in node else node)


def _validated(kind: type[M], fields: Any) -> M:
    try:
        return kind.model_validate(fields)
    except ValidationError as invalid:
        raise HTTPError(422) from invalid
