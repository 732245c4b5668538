"""Small reads against an empty Flask route on the same waitress, over one kept connection."""

import http.client
import logging
import multiprocessing
import statistics
import sys
import threading
import time

import flask
import waitress
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from cluster import BOWL, Cluster
from illumap.cfd import routes as cfd
from illumap.client import Client
from illumap.context import Context
from illumap.search import routes as search
from illumap.web.app import create_app

ROUNDS, CALLS = 15, 200


def microseconds(port, paths):
    """From another process. The paths take turns, so that they meet the same noise."""
    connection, times = http.client.HTTPConnection("127.0.0.1", port), {path: [] for path in paths}
    for path in paths * ROUNDS:
        start = time.perf_counter()
        for _ in range(CALLS):
            connection.request("GET", path)
            with connection.getresponse() as response:
                assert response.read() and response.status == 200
        times[path].append(1e6 * (time.perf_counter() - start) / CALLS)
    return [statistics.median(each) for each in times.values()]


if __name__ == "__main__":
    empty = flask.Flask(__name__)
    empty.get("/")(lambda: {})
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with Cluster(sys.argv[1]) as cluster, multiprocessing.get_context("spawn").Pool(1) as pool:
        app = create_app(Context(cluster.settings), [search.blueprint, cfd.blueprint])
        server = waitress.create_server(DispatcherMiddleware(app, {"/empty": empty}), host="127.0.0.1", port=0)
        threading.Thread(target=server.run, daemon=True).start()
        client = Client(f"http://127.0.0.1:{server.effective_port}")
        paths = {
            "An empty Flask route": "/empty/",
            "/healthz": "/healthz",
            "A simulation": f"/v1/simulations/{client.start_simulation({'mask': [[1]]}, preset='thesis').id}",
            "A study": f"/v1/studies/{client.create_study(**BOWL).id}",
            "A study of 16 parameters": f"/v1/studies/{client.create_study(problem='polygons').id}",
        }
        times = pool.apply(microseconds, [server.effective_port, list(paths.values())])
        for name, each in zip(paths, times, strict=True):
            print(f"{name:26} {each:5.0f} µs, {each / times[0]:.1f} times")
