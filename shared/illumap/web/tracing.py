"""Each request's id, and its line in the log."""

import logging
import re
import time
import uuid

from flask import Flask, Response, g, request

from illumap.contracts.tracing import HEADER, PATTERN, request_id

POLLED = ("healthz", "readyz", "metrics", "backlog")

log = logging.getLogger(__name__)


def install(app: Flask) -> None:
    @app.before_request
    def start() -> None:
        given = request.headers.get(HEADER, "")
        request_id.set(given if re.fullmatch(PATTERN, given) else uuid.uuid4().hex)
        g.started = time.perf_counter()

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers[HEADER] = request_id.get() or ""
        level = logging.DEBUG if request.endpoint in POLLED and response.status_code == 200 else logging.INFO
        seconds = round(time.perf_counter() - g.started, 4)
        fields = {"method": request.method, "path": request.path, "status": response.status_code, "seconds": seconds}
        log.log(level, "%(method)s %(path)r %(status)d", fields, extra=fields)
        return response
