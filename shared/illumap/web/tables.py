"""A form with a table's file."""

from typing import TypeVar

from flask import request

from illumap.contracts.base import MAX_IMPORT_BYTES
from illumap.contracts.models import MAX_COLUMNS, Sheet
from illumap.errors import Refusal
from illumap.predictor.files import TABLES, File
from illumap.web.bodies import form_fields, validated

S = TypeVar("S", bound=Sheet)


def form_as(kind: type[S], what: str = TABLES, *, max_bytes: int = MAX_IMPORT_BYTES) -> tuple[S, File]:
    request.max_content_length, request.max_form_parts = max_bytes, MAX_COLUMNS + 100  # a field may name each column
    if (file := request.files.get("file")) is None:
        raise Refusal(f"attach {what} in this field", field="file")
    form = validated(kind, form_fields())
    return form, File(file.filename or "", file.read(), form.sheet)
