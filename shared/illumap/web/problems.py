"""Every error as an RFC 9457 problem document."""

import logging
from http import HTTPStatus

from apiflask import APIFlask, HTTPError
from flask import Response, request
from pydantic import ValidationError

from illumap.contracts.base import FieldError, Problem
from illumap.errors import Refusal, Unavailable, explain, refusal_of
from illumap.store.database import OUTAGES, trouble

MEDIA_TYPE = "application/problem+json"
MAX_ERRORS = 10

log = logging.getLogger(__name__)


def install(app: APIFlask) -> None:
    app.error_processor(_http_error)
    app.register_error_handler(Refusal, _refusal)
    app.register_error_handler(Unavailable, lambda error: _document(503, str(error)))
    for outage in OUTAGES:
        app.register_error_handler(outage, _outage)


def _document(status: int, detail: str, errors: list[FieldError] | None = None) -> Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors or [])
    headers = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(problem.model_dump_json(), status, headers, content_type=MEDIA_TYPE)


def _refusal(refusal: Refusal) -> Response:
    errors = [FieldError(field=refusal.field, detail=refusal.detail)] if refusal.field else []
    return _document(refusal.status, str(refusal), errors)


def _outage(error: Exception) -> Response:
    log.warning("A request is turned away: %s", trouble(error))
    return _document(503, trouble(error))


def _http_error(error: HTTPError) -> Response:
    if isinstance(invalid := error.__cause__, ValidationError):
        errors = [FieldError(field=field, detail=detail) for field, detail in explain(invalid)[:MAX_ERRORS]]
        return _document(422, str(refusal_of(invalid)), errors)
    details = {
        404: f"there is no path {request.path[:200]}; /docs lists them",
        405: f"this path doesn't take {request.method}; /docs lists what it takes",
        413: f"the body is larger than {(request.max_content_length or 0) // 2**20} MiB",
        500: "illumap failed; the server's log has the cause",
    }
    response = _document(error.status_code, details.get(error.status_code, error.message or ""))
    response.headers.update({name: value for name, value in dict(error.headers).items() if name == "Allow"})
    return response
