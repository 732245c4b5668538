"""The id that a request keeps across services and into its jobs, so that its lines in the logs can be found."""

from contextvars import ContextVar

HEADER = "X-Request-Id"
PATTERN = r"[A-Za-z0-9._:-]{1,100}"

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
