"""A request that is either JSON or a form with files."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from apiflask import HTTPError
from flask import request
from pydantic import BaseModel, ValidationError

from illumap.errors import Refusal
from illumap.web.parsing import parsed

M = TypeVar("M", bound=BaseModel)

PART_BYTES = 2**20


def has_file() -> bool:
    return request.mimetype == "multipart/form-data"


def json_fields(parse: Callable[[bytearray], Any] = parsed) -> Any:
    body = bytearray()
    while part := request.stream.read(PART_BYTES):  # reading it whole would hold it twice
        body += part
    try:
        return parse(body)
    except ValueError as error:
        raise Refusal(f"the body is not valid JSON: {error}; a file goes in a form's `file`", status=400) from None


def form_fields() -> dict[str, Any]:
    """Without the empty ones. A field that is repeated gives a list."""
    return {name: values if len(values) > 1 else values[0] for name, values in request.form.lists() if any(values)}


def validated(kind: type[M], fields: Any) -> M:
    try:
        return kind.model_validate(fields)
    except ValidationError as invalid:
        raise HTTPError(422) from invalid


def takes(body: type[BaseModel] | None, form: type[BaseModel] | None = None, file: str = "") -> dict[str, Any]:
    """The `extensions` of a route with such a body. `file` describes the form's file."""
    content = {"application/json": _inlined(body)} if body else {}
    if form:
        schema = content["multipart/form-data"] = _inlined(form)
        schema["properties"]["file"] = {"type": "string", "format": "binary", "description": file}
        schema["required"] = [*schema.get("required", []), "file"]
    return {"requestBody": {"required": True, "content": {kind: {"schema": each} for kind, each in content.items()}}}


def _inlined(kind: type[BaseModel]) -> dict[str, Any]:
    """A schema with its nested ones written in place."""
    schema = kind.model_json_schema(ref_template="{model}")
    nested = schema.pop("$defs", {})

    def inline(part: Any) -> Any:
        return json.loads(json.dumps(part), object_hook=lambda n: inline(nested[n["$ref"]]) if "$ref" in n else n)

    return inline(schema)
