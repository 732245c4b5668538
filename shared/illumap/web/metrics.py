"""Prometheus metrics of the requests."""

import time

from apiflask import APIFlask
from flask import Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest


def install(app: APIFlask) -> None:
    registry = CollectorRegistry()
    seconds = Histogram("illumap_request_seconds", "Time to answer", ["endpoint", "status"], registry=registry)

    @app.before_request
    def start() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def observe(response: Response) -> Response:
        seconds.labels(request.endpoint or "unknown", response.status_code).observe(time.perf_counter() - g.started)
        return response

    @app.get("/metrics")
    @app.doc(hide=True)
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
