"""The front door of a studio that runs alone: it forwards /v1 to the four services, and describes them as one."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from threading import BoundedSemaphore
from typing import IO, Any
from urllib.parse import quote

import urllib3
from apiflask import APIFlask
from flask import Response, abort, request
from werkzeug.http import is_hop_by_hop_header
from werkzeug.wsgi import get_input_stream

from illumap.client.transport import TIMEOUT
from illumap.context import Context
from illumap.contracts.tracing import HEADER, request_id
from illumap.errors import Refusal, Unavailable

# What follows /v1/ in each service's paths.
RESOURCES = {
    "search": ("studies",),
    "surrogate": ("models",),
    "cfd": ("simulations", "footprints", "wind-roses"),
    "phenotype": ("phenotypes", "phenotype-sets", "probes", "maze", "datasets", "trainings"),
}
OWNERS = {resource: service for service, resources in RESOURCES.items() for resource in resources}

MAX_FORWARDED = 1024
PART_BYTES = 2**16
VIA = "1.1 illumap"
# The studio has checked the caller, and answers for the connection and for CORS itself.
OWN_HEADERS = ("host", "origin", "cookie", "authorization", "expect", "via", "date", "server", "access-control-")

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, context: Context) -> None:
        self._urls = {service: getattr(context, service).url for service in RESOURCES}
        self._token = {"Authorization": f"Bearer {token}"} if (token := context.settings.secret) else {}
        # No retries: a streamed body can't be sent twice, and callers retry a 503.
        self._pool = urllib3.PoolManager(maxsize=MAX_FORWARDED, retries=False, timeout=TIMEOUT)
        self._places = BoundedSemaphore(MAX_FORWARDED)

    def forward(self, path: str) -> Response:
        """Bodies stream both ways, so their limits are the service's."""
        if (service := OWNERS.get(path.partition("/")[0])) is None or {".", ".."} & set(path.split("/")):
            abort(404)
        target = f"/v1/{quote(path)}?{quote(request.query_string, safe='%&=+,')}".removesuffix("?")
        headers = {name: value for name, value in request.headers if value and _passes(name)}
        body = get_input_stream(request.environ) if request.content_length else None
        if not self._places.acquire(blocking=False):
            raise Unavailable(f"{MAX_FORWARDED:,} requests are under way already; try again")
        with ExitStack() as ending:
            ending.callback(self._places.release)
            reply = ending.enter_context(self._call(service, request.method, target, headers, body))
            response = Response(_parts(reply), reply.status, [h for h in reply.headers.items() if _passes(h[0])])
            response.call_on_close(ending.pop_all().close)
        return response

    def describe(self, own: dict[str, Any]) -> dict[str, Any]:
        """The studio's OpenAPI document, with those of the services added."""
        paths, schemas, tags = dict[str, Any](), dict[str, Any](), dict[str, Any]()
        for spec in [*map(self._spec_of, RESOURCES), own]:
            paths |= spec["paths"]
            schemas |= spec["components"]["schemas"]
            tags |= {tag["name"]: tag for tag in spec["tags"]}
        return own | {"paths": paths, "tags": [*tags.values()], "components": own["components"] | {"schemas": schemas}}

    def _spec_of(self, service: str) -> dict[str, Any]:
        if (reply := self._call(service, "GET", "/openapi.json", {}, None, whole=True)).status != 200:
            raise Unavailable(f"the {service} service answered {reply.status} {reply.reason} at {self._urls[service]}")
        return reply.json()

    def _call(
        self,
        service: str,
        method: str,
        target: str,
        headers: dict[str, str],
        body: IO[bytes] | None,
        *,
        whole: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        if request.headers.get("Via") == VIA:
            raise Refusal(f"ILLUMAP_{service.upper()}_URL must name that service, not a studio", status=508)
        headers = headers | self._token | {"Via": VIA, HEADER: request_id.get() or ""}
        url = self._urls[service] + target
        try:
            return self._pool.request(method, url, body=body, headers=headers, redirect=False, preload_content=whole)
        except urllib3.exceptions.HTTPError as error:
            log.warning("The %s service failed: %s", service, error)
            raise Unavailable(f"the {service} service doesn't answer; try again") from error


def install(app: APIFlask, context: Context) -> None:
    gateway = Gateway(context)

    @app.route("/v1/<path:path>", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
    @app.doc(hide=True)
    def forward(path: str) -> Response:
        return gateway.forward(path)

    own: Any = app.view_functions["openapi.spec"]
    app.view_functions["openapi.spec"] = lambda: gateway.describe(own().json)


def _passes(header: str) -> bool:
    return not is_hop_by_hop_header(header) and not header.lower().startswith(OWN_HEADERS)


def _parts(reply: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    """If the service breaks off, so does this, and the caller can't take a part for the whole."""
    while part := reply.read1(PART_BYTES, decode_content=False):
        yield part
