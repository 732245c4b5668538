"""Who may call: the token's holder, or with no token only this machine; and no foreign web page."""

from collections.abc import Iterator
from functools import lru_cache
from hmac import compare_digest
from urllib.parse import urlsplit

from flask import Flask, Response, request
from flask_cors import CORS

from illumap.errors import Refusal
from illumap.settings import Settings, is_loopback

# They hold no data. Hops can't send a token when it asks for a component's description.
OPEN_ENDPOINTS = (
    *("healthz", "readyz", "static"),
    *("studio.page.index", "studio.page.static", "studio.hops.index", "studio.hops.describe"),
)


def install(app: Flask, settings: Settings) -> None:
    if settings.origins:
        CORS(app, origins=settings.origins, expose_headers=["Retry-After"])

    @app.before_request
    def check() -> None:
        origin = request.headers.get("Origin")
        listed = origin in settings.origins
        if origin is not None and not listed and origin.partition("://")[2] != request.host:
            raise Refusal("pages from this Origin may not call illumap; list it in ILLUMAP_ORIGINS", status=403)
        if settings.secret is None:
            if not _is_local(request.remote_addr, request.host):
                raise Refusal("only localhost may be the caller and the Host until ILLUMAP_TOKEN is set", status=403)
        elif not (
            request.endpoint in OPEN_ENDPOINTS
            or (listed and request.method == "OPTIONS")
            or any(compare_digest(token.encode(), settings.secret.encode()) for token in _tokens() if token)
        ):
            raise Refusal("the token is missing or wrong; send `Authorization: Bearer TOKEN`", status=401)

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["X-Frame-Options"] = "DENY"
        if response.status_code == 401:
            # Basic makes a browser ask for the token, as the password.
            response.headers["WWW-Authenticate"] = 'Basic realm="illumap", Bearer'
        return response


def _tokens() -> Iterator[str | None]:
    if request.authorization:
        yield request.authorization.token or request.authorization.password
    if request.endpoint == "studio.hops.solve":
        yield request.headers.get("RhinoComputeKey")


@lru_cache(maxsize=16)
def _is_local(address: str | None, host: str) -> bool:
    """A page can point its own name at 127.0.0.1, so the Host header counts as much as the address."""
    try:
        return is_loopback(address) and is_loopback(urlsplit(f"//{host}").hostname)
    except ValueError:
        return False
