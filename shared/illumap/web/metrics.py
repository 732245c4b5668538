"""Prometheus metrics of the process, its requests and the store's queues; and the backlog that an autoscaler reads."""

import time
from collections.abc import Iterator

from apiflask import APIFlask
from flask import Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from illumap.context import Context
from illumap.jobs.backlog import STATES, lengths, listeners
from illumap.store.database import OUTAGES

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 65)  # a request may wait for a minute


class _Queues(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[GaugeMetricFamily]:
        up = GaugeMetricFamily("illumap_store_up", "Whether the store answers")
        jobs = GaugeMetricFamily("illumap_jobs", "Unfinished jobs", labels=["queue", "state"])
        workers = GaugeMetricFamily("illumap_workers", "Live workers", labels=["queue"])
        try:
            with self._context.store.connect() as connection:
                waiting = lengths(connection)
                live = listeners(connection, timeout=self._context.settings.heartbeat_timeout)
        except OUTAGES:
            up.add_metric([], 0)
        else:
            up.add_metric([], 1)
            for queue in sorted({*live, *(queue for queue, _ in waiting)}):
                workers.add_metric([queue], live[queue])
                for state in STATES.values():
                    jobs.add_metric([queue, state], waiting[queue, state])
        yield from (up, jobs, workers)


def install(app: APIFlask, context: Context) -> None:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    labels = ["endpoint", "status"]
    seconds = Histogram("illumap_request_seconds", "Time to answer", labels, buckets=BUCKETS, registry=registry)

    @app.after_request
    def observe(response: Response) -> Response:
        seconds.labels(request.endpoint or "unknown", response.status_code).observe(time.perf_counter() - g.started)
        return response

    @app.get("/metrics")
    @app.doc(hide=True)
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    if not context.has_store:
        return
    registry.register(_Queues(context))

    @app.get("/backlog")
    @app.doc(hide=True)
    def backlog() -> dict[str, int]:
        """Queued plus running jobs on each `?queue=`, added up, which KEDA can't do with /metrics."""
        queues = request.args.getlist("queue")
        with context.store.connect() as connection:
            return {"jobs": sum(count for (queue, _), count in lengths(connection).items() if queue in queues)}
