"""The inputs that several components have."""

import re
import tomllib
from typing import Any

from illumap.client import StudyHandle
from illumap.contracts.base import ID_PATTERN
from illumap.contracts.tools import MAX_HOPS_SETTINGS
from illumap.errors import Refusal
from illumap.studio.hops.protocol import Call, Port
from illumap.web.app import context

STUDY = Port("Study", "Text", "Its id, or the address of its page.")
SETTINGS = Port("Settings", "Text", "Lines of TOML with any other field. They override the inputs.", "list", "")


def id_in(call: Call, name: str) -> str:
    id = re.sub(r"\Ahttp\S*#/studies/(\w+).*", r"\1", call[name].strip())
    if not re.fullmatch(ID_PATTERN, id):
        raise Refusal(f"{id[:80]!r} is not an id; for a study, paste the address of its page", field=name)
    return id


def study_in(call: Call) -> StudyHandle:
    return context().search.study(id_in(call, STUDY.name))


def with_settings(call: Call, fields: dict[str, Any]) -> dict[str, Any]:
    if len(text := "\n".join(call[SETTINGS.name]) + "\n") > MAX_HOPS_SETTINGS:
        raise Refusal(f"give at most {MAX_HOPS_SETTINGS:,} characters", field=SETTINGS.name)
    try:
        return _merged(fields, tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"this is not valid TOML: {error}", field=SETTINGS.name) from None


def matched(call: Call, name: str, count: int, what: str) -> list[Any]:
    """A list with an item for each of `count` things. A single item stands for all."""
    if len(items := call[name]) not in (1, count):
        raise Refusal(f"give one for each {what} ({count}) or one for all, not {len(items)}", field=name)
    return items if len(items) == count else items * count


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {name: _merged(under.get(name), value) for name, value in over.items()}
    return over
