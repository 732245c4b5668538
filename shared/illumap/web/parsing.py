"""Parsing JSON from outside."""

from typing import Any

from pydantic_core import from_json

from illumap.contracts.base import MAX_JSON_CONTAINERS, MAX_JSON_KEYS
from illumap.errors import Refusal


def parsed(body: bytes | bytearray) -> Any:
    """Bad JSON is a `ValueError`."""
    check_counts(body)
    return from_json(body)


def check_counts(body: bytes | bytearray) -> None:
    """Before parsing, since a list or a key takes twenty times its bytes in memory."""
    if body.count(b"[") + body.count(b"{") > MAX_JSON_CONTAINERS:
        raise Refusal(f"the body has over {MAX_JSON_CONTAINERS:,} lists and objects; send less at once", status=413)
    if body.count(b":") > MAX_JSON_KEYS:
        raise Refusal(f"the body has over {MAX_JSON_KEYS:,} keys; send less at once, or a file", status=413)
