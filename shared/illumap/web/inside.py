"""Calls from one service to another in the same process, which need no socket and no second thread."""

import contextvars
import io
import sys
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import urllib3
from flask import Flask
from werkzeug.test import run_wsgi_app

from illumap.context import Context

SERVICES = ("search", "surrogate", "cfd", "phenotype")


class _Inside(urllib3.PoolManager):
    """The request passes the guard, the log and the metrics like any other."""

    def __init__(self, app: Flask) -> None:
        super().__init__()
        self._app = app

    def urlopen(  # type: ignore[override]
        self, method: str, url: str, *, headers: Mapping[str, str], body: bytes | None = None, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        address = urlsplit(url)
        environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers.items()} | {
            "REQUEST_METHOD": method,
            "PATH_INFO": unquote_to_bytes(address.path).decode("latin-1"),
            "QUERY_STRING": address.query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body or b"")),
            "HTTP_HOST": "127.0.0.1",
            "REMOTE_ADDR": "127.0.0.1",
            "SERVER_PROTOCOL": "HTTP/1.1",
            "wsgi.url_scheme": "http",
            "wsgi.input": io.BytesIO(body or b""),
            "wsgi.errors": sys.stderr,
        }
        # In a context of its own, or it would share `g` with the request that calls.
        parts, status, replied = contextvars.Context().run(run_wsgi_app, self._app, environ, buffered=True)
        code, _, reason = status.partition(" ")
        content, whole = io.BytesIO(b"".join(parts)), options.get("preload_content", True)
        return urllib3.HTTPResponse(content, dict(replied), int(code), reason=reason, preload_content=whole)


def install(app: Flask, context: Context) -> None:
    """For the services that this app has, unless the settings give one an address of its own."""
    for service in app.blueprints.keys() & SERVICES:
        if getattr(context.settings, f"{service}_url") is None:
            getattr(context, service)._http.pools = _Inside(app)
