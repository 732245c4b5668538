"""The app factory."""

import ctypes
import gc
import platform
from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.resources import files
from threading import BoundedSemaphore
from typing import Any, NoReturn

from apiflask import APIBlueprint, APIFlask
from apiflask.schema_adapters import registry
from apiflask.schema_adapters.pydantic import PydanticAdapter
from flask import Request, Response, current_app
from flask.json.provider import JSONProvider
from pydantic import BaseModel
from pydantic_core import to_json

from illumap.context import Context
from illumap.contracts.base import MAX_BODY_BYTES, MAX_WAITERS, Health
from illumap.errors import Refusal
from illumap.web import guard, inside, metrics, openapi, problems, tracing, uploads
from illumap.web.parsing import parsed

M_ARENA_MAX = -8  # in glibc's malloc.h


class _Json(JSONProvider):
    """pydantic's parser is several times faster than the standard one, and refuses deep nesting."""

    def dumps(self, obj: Any, **_: Any) -> str:
        return to_json(obj, inf_nan_mode="null").decode()

    def loads(self, s: str | bytes, **_: Any) -> Any:
        return parsed(s.encode() if isinstance(s, str) else s)

    def response(self, obj: Any) -> Response:
        return Response(to_json(obj, inf_nan_mode="null"), content_type="application/json")


class _Models(PydanticAdapter):
    """Leaves a reply for `_Json` to write. APIFlask would first copy it into dicts, which takes as long again."""

    def serialize_output(self, data: Any, many: bool = False) -> Any:
        return data if isinstance(data, BaseModel) else super().serialize_output(data, many)


registry.register("pydantic", _Models)  # before any route is made, since their modules import this one


class _App(APIFlask):
    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        """Nothing here is async, and Flask would inspect every hook at every request."""
        return func


class _Request(Request):
    def on_json_loading_failed(self, e: ValueError | None) -> NoReturn:
        raise Refusal(f"the body is not valid JSON: {e}", status=400)


def create_app(context: Context, services: Sequence[APIBlueprint]) -> APIFlask:
    app = _App(
        __name__,
        title="illumap",
        version=version("illumap"),
        static_folder=str(files("flask_swagger_ui") / "dist"),
        static_url_path="/docs/static",
        docs_oauth2_redirect_path=None,
    )
    app.json = _Json(app)
    app.request_class = _Request
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.extensions.update(context=context, waiters=BoundedSemaphore(MAX_WAITERS))
    tracing.install(app)
    metrics.install(app, context)
    guard.install(app, context.settings)
    uploads.install(app)
    problems.install(app)
    openapi.install(app, secured=context.settings.token is not None)

    @app.get("/healthz")
    @app.output(Health)
    def healthz() -> Health:
        """The process is alive"""
        return Health()

    @app.get("/readyz")
    @app.output(Health)
    def readyz() -> Health:
        """The store answers, if this service has one"""
        if context.has_store:
            with context.store.connect() as connection:
                connection.exec_driver_sql("SELECT 1")
        return Health()

    for service in services:
        app.register_blueprint(service, url_prefix=service.url_prefix or "/v1")
    inside.install(app, context)
    _tune_memory()
    return app


def context() -> Context:
    return current_app.extensions["context"]


def _tune_memory() -> None:
    gc.freeze()  # a full collection would go through all that was imported, and hold every request up for 0.2 s
    # glibc would spread the server's threads over eight heaps a core, and each keeps what its largest request took.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
