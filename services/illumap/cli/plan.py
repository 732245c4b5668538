"""What `illumap run` was asked for: a built-in problem or a TOML file, with the options laid over it."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from illumap.contracts.definitions import Definition, StudyRequest
from illumap.errors import Refusal, refusal_of
from illumap.search.defining import define
from illumap.search.problems import PROBLEMS


class Plan(NamedTuple):
    definition: Definition
    start_from: Path | str | None
    """A CSV file, or a study's id."""
    derived: set[str]
    """The strategy's settings that follow from the machine or the budget, and so don't make it another study."""


def plan(problem: str, *, budget: int | None, seed: int | None, strategy: str | None, steps: int | None) -> Plan:
    fields: dict[str, Any] = {"problem": problem} if problem in PROBLEMS else _read(Path(problem))
    start_from = fields.pop("start_from", None)
    try:
        fields = StudyRequest(**fields).model_dump(exclude_unset=True, exclude_none=True)
        fields |= {name: value for name, value in {"budget": budget, "seed": seed}.items() if value is not None}
        if strategy is not None:
            fields.setdefault("strategy", {})["name"] = strategy
        if steps is not None:
            fields.setdefault("simulation", {})["steps"] = steps
        definition = define(StudyRequest(**fields))
    except ValidationError as invalid:
        raise refusal_of(invalid) from None
    return Plan(
        definition, _source(start_from, Path(problem).parent), {"overlap", "batch"} - set(fields.get("strategy", {}))
    )


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise Refusal(f"{str(path)!r} is neither a file nor a built-in problem ({', '.join(PROBLEMS)})")
    try:
        return {"name": path.stem, **tomllib.loads(path.read_text("utf-8-sig"))}
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path} is not valid TOML: {error}") from None


def _source(start_from: object, folder: Path) -> Path | str | None:
    match start_from:
        case None:
            return None
        case {"study": str(id), **rest} if not rest:
            return id
        case str(name) if (folder / name).is_file():
            return folder / name
    raise Refusal(f'{start_from!r} is neither a file beside the study\'s nor {{study = "ID"}}', field="start_from")
