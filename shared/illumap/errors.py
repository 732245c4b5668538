"""The errors that callers meet. Over HTTP they travel as problem documents."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

MAX_EXPLAINED = 10
MAX_LISTED = 20  # fields
PLAINER = {
    "finite_number": "NaN and infinity are not allowed; give a finite number",
    "missing": "this is required but missing",
    "model_type": "give an object with named fields",
}


class Refusal(Exception):
    """A request that can't be met. `detail` names the cause and the remedy."""

    def __init__(self, detail: str, *, field: str | None = None, status: int = 422) -> None:
        super().__init__(f"{field}: {detail}" if field else detail)
        self.detail = detail
        self.field = field
        self.status = status


class Unavailable(Exception):
    """A service can't answer now. The same call may work later."""


def explain(invalid: ValidationError) -> list[tuple[str, str]]:
    """The field and the fault of the first errors."""

    def fault(error: Any) -> str:
        if error["type"] == "extra_forbidden":
            return f"there is no such field; {_remedy(invalid.title, error['loc'])}"
        return PLAINER.get(error["type"], error["msg"].removeprefix("Value error, "))

    errors = invalid.errors(include_url=False, include_input=False)[:MAX_EXPLAINED]
    return [(".".join(map(str, error["loc"]))[:200], fault(error)) for error in errors]


def refusal_of(invalid: ValidationError, *, within: str | None = None) -> Refusal:
    """The first few errors as one refusal."""
    faults = "; ".join(f"{field}: {fault}" if field else fault for field, fault in explain(invalid)[:3])
    return Refusal(faults, field=within)


def _remedy(title: str, path: Sequence[int | str]) -> str:
    """For an unknown field. An error tells only the name of its outermost model, so the way down is found again."""
    kinds = [kind for kind in _descendants(BaseModel) if kind.__name__ == title]
    for name in filter(lambda step: isinstance(step, str), path[:-1]):
        fields = (kind.model_fields.get(str(name)) for kind in kinds)
        kinds = [kind for field in fields if field for kind in _models_in(field.annotation)]
    strict = [kind for kind in dict.fromkeys(kinds) if kind.model_config.get("extra") == "forbid"]
    names = list(strict[0].model_fields) if len(strict) == 1 else []
    if near := get_close_matches(str(path[-1])[:80].lower(), names, 1, 0.7):
        return f"did you mean {near[0]}?"
    return f"there are {', '.join(names)}" if 0 < len(names) <= MAX_LISTED else "check its spelling"


def _descendants(kind: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if not (arguments := get_args(annotation)):
        return [annotation] if isinstance(annotation, type) and issubclass(annotation, BaseModel) else []
    return [kind for argument in arguments for kind in _models_in(argument)]
