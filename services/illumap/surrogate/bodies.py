"""A request that is either JSON or a form with a file."""

import json
from typing import Any, TypeVar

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


def has_file() -> bool:
    return request.mimetype == "multipart/form-data"


def json_as(kind: type[M]) -> M:
    request.max_content_length = MAX_JSON_BYTES
    try:
        fields = from_json(request.get_data(cache=False))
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
