"""What the tests share: real illumap processes, and a small study."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import requests

from illumap.cfd.solver.open_air import Extent, open_flow
from illumap.client import Client

ROOT = Path(__file__).parent.parent
ILLUMAP = [sys.executable, "-m", "illumap.cli"]
CIRCLE = [0.5] * 8 + [0.0] * 8
BOWL = {
    "parameters": [{"name": "a", "low": -1, "high": 1}, {"name": "b", "low": -1, "high": 1}],
    "objective": {"name": "cost", "goal": "min", "low": 0, "high": 2},
    "features": [{"name": "sum", "low": -2, "high": 2, "bins": 8}],
    "evaluator": {"kind": "external"},
}


def bowl(p):
    return {"cost": p["a"] ** 2 + p["b"] ** 2, "sum": p["a"] + p["b"], "gap": p["a"] - p["b"]}


def tiny_open_flow(levels=2, grid=(24, 32)):
    """A wedge, and a wall thinner than a cell, on the smallest grids that can be nested."""
    wedge = np.array([(-3, -4), (2.4, -1), (-1, 3.3), (-3, -4)])
    sliver = np.array([(1, 2), (3, 5), (1.2, 2), (1, 2)])
    middle = np.array(grid) / 2
    return open_flow([wedge], [sliver], Extent(grid, middle, middle), width=6, levels=levels)


def environment(**settings):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ILLUMAP_")}
    clean["CUDA_VISIBLE_DEVICES"] = "-1"  # the same engines on every machine
    return clean | {f"ILLUMAP_{name.upper()}": str(value) for name, value in settings.items()}


def eventually(look, seconds=120):
    """The first true thing that `look` returns."""
    ends = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < ends, "it never happened"
        time.sleep(0.05)
    return seen


def problem(response, status):
    """The detail of a problem document."""
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


class Server:
    """`illumap serve` on a free port."""

    def __init__(self, data, *arguments, stderr=None, **settings):
        self.data = data
        command = [*ILLUMAP, "serve", "--port", "0", "--data", data, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": stderr}
        self.process = subprocess.Popen(command, text=True, env=environment(**settings), **pipes)
        self.url = re.search(r"http://[\d.:]+", self.process.stdout.readline())[0]
        self.client = Client(self.url, token=settings.get("token"))

    def request(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, timeout=120, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json=json, **options)

    def workers(self, word):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):  # it has just ended
                found += [child] * (child.status() != psutil.STATUS_ZOMBIE and word in child.cmdline())
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)
