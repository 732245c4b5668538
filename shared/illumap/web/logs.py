"""The log: text or JSON lines on standard error, each with its request's id, and none with a secret."""

import json
import logging
import os
import re
import sys
import threading
from datetime import UTC, datetime
from urllib.parse import unquote

from illumap.contracts.tracing import request_id
from illumap.settings import Settings

FIELDS = ("method", "path", "status", "seconds")  # that a record may bring as `extra`


class Lines(logging.Formatter):
    def __init__(self, settings: Settings, source: str) -> None:
        super().__init__()
        self._as_json, self._source, self._secrets = settings.log_format == "json", source, secrets_of(settings)

    def format(self, record: logging.LogRecord) -> str:
        message, id = self._clean(super().format(record)), request_id.get()
        if not self._as_json:
            within = f" [{self._clean(id)}]" if id else ""
            return f"{self.formatTime(record)} {record.levelname} {record.name}{within}: {message}"
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname, "source": self._source, "logger": record.name}
        more = {"request_id": id} | {name: getattr(record, name, None) for name in FIELDS}
        known = {name: self._clean(v) if isinstance(v, str) else v for name, v in more.items() if v is not None}
        return json.dumps(line | {"message": message} | known)

    def _clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def secrets_of(settings: Settings) -> list[str]:
    """Longest first, since one may hold another."""
    url = settings.database_url.get_secret_value() if settings.database_url else ""
    written = re.findall(r"://[^:/]*:(.*)@", url) + re.findall(r"[?&]password=([^&]*)", url)
    secrets = {settings.secret, os.environ.get("PGPASSWORD"), *written, *map(unquote, written)}
    return sorted(filter(None, secrets), key=len, reverse=True)


def configure(settings: Settings, source: str) -> logging.Logger:
    """Libraries' logs, warnings and uncaught errors all take this one way out."""
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(settings, source))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("dbos", "gunicorn.error"):  # each would write through a handler of its own
        library = logging.getLogger(name)
        library.handlers, library.propagate = [handler], False
    log = logging.getLogger("illumap")
    log.setLevel(settings.log_level)
    sys.excepthook = lambda _, error, __: log.critical("The process failed", exc_info=error)
    threading.excepthook = lambda failure: log.error("A thread failed", exc_info=failure.exc_value)
    return log
