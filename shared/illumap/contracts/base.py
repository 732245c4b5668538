"""What every service's requests and replies have in common."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

DEFAULT_PORT = 8750
MAX_BODY_BYTES = 32 * 2**20
MAX_IMPORT_BYTES = 512 * 2**20
MAX_JSON_CONTAINERS = 2**21
MAX_JSON_KEYS = 2**22
MAX_FIELDS = 100  # of an object, so that a flood of unknown ones is one error
MAX_WAITERS = 96
MAX_WAIT_SECONDS = 60
MAX_PAGE = 10_000
MAX_QUEUED = 10_000
MAX_QUEUED_BEHIND = 9_000  # for background work, which must leave room for the rest
MAX_MAGNITUDE = 1e100  # squares and sums of such numbers stay finite

State = Literal["queued", "running", "done", "failed", "cancelled"]
ENDED = ("done", "failed", "cancelled")

Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE, allow_inf_nan=False)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
ID_PATTERN = r"^[0-9a-z]{1,64}$"
Id = Annotated[str, StringConstraints(pattern=ID_PATTERN)]


def _counted(entries: Any, most: int) -> Any:
    if isinstance(entries, dict | list) and len(entries) > most:
        raise ValueError(f"this has {len(entries):,} entries and the limit is {most:,}")
    return entries


def at_most(most: int) -> tuple[Any, ...]:
    """Annotations for a dict or a long list. With `max_length` alone, pydantic checks each entry before it counts."""
    return Field(max_length=most), BeforeValidator(lambda entries: _counted(entries, most))


class Request(BaseModel):
    """A misspelt field is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _is_no_flood(cls, fields: Any) -> Any:
        return _counted(fields, MAX_FIELDS) if isinstance(fields, dict) else fields


class Reply(BaseModel):
    """Ignores fields that a newer server has added."""


class Job(Reply):
    id: str
    state: State
    reason: str | None = Field(None, description="Why the work failed.")


class Wait(Request):
    wait: float = Field(0, ge=0, description=f"Seconds to wait for the work to end; cut to {MAX_WAIT_SECONDS}.")


class Paging(Request):
    after: int = Field(0, ge=0, le=2**31 - 1, description="How many items come before this page.")
    limit: int = Field(1000, ge=1, le=MAX_PAGE)


class Page(Reply):
    next: str | None = Field(description="The path of the next page.")


class FieldError(Reply):
    field: str
    detail: str


class Problem(Reply):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []


class Health(Reply):
    status: Literal["ok"] = "ok"
