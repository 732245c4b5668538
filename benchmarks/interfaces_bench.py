"""For interfaces.py: the server, a way to call each of its interfaces, the stopwatch and the table."""

import http.client
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
import uuid
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import psutil
import umbridge
from playwright.sync_api import sync_playwright
from pydantic_core import to_json
from urllib3 import encode_multipart_formdata

from illumap.client import Client
from illumap.context import Context
from illumap.settings import Settings
from local import ILLUMAP

REPEATS, ENOUGH_SECONDS = 5, 0.8
IDLE_SECONDS = 10
LEGEND = """Each entry has the milliseconds at the usual size and at ten times that, and their ratio.
A first call is shown if it takes 0.2 s more than later ones.
Memory is the largest rise in one of the server's processes, in MB, from 10."""
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PAINTED = "() => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))"
# `illumap`, with a bare Flask app beside its own on the same waitress.
WITH_EMPTY_ROUTE = """
import flask, waitress
from illumap.cli.main import main
empty, create = flask.Flask("empty"), waitress.create_server
empty.get("/empty")(lambda: {})
waitress.create_server = lambda app, **options: create(
    lambda environ, start: (empty if environ["PATH_INFO"] == "/empty" else app)(environ, start), **options
)
main()
"""
ECHOING_SOLVER = """
import functools, sys, umbridge
from aiohttp import web
web.run_app = functools.partial(web.run_app, host="127.0.0.1", print=None)
class Echo(umbridge.Model):
    get_input_sizes = get_output_sizes = lambda self, config: [2]
    supports_evaluate = lambda self: True
    __call__ = lambda self, x, config: x
umbridge.serve_models([Echo("echo")], port=int(sys.argv[1]))
"""


class Bench(ExitStack):
    def __init__(self, folder, database):
        super().__init__()
        self.folder, self.rng = Path(folder), np.random.default_rng(0)
        self.settings = Settings(data=self.folder / "data", database_url=database or None)
        self._rows, self._peaks = defaultdict(_Row), Counter()

    def __enter__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        os.environ["no_proxy"] = "127.0.0.1"
        settings = {"ILLUMAP_SOLVERS": json.dumps({"echo": f"http://127.0.0.1:{port}"})}
        settings["ILLUMAP_DATABASE_URL"] = url.get_secret_value() if (url := self.settings.database_url) else ""
        try:
            self._starts = {"`illumap --help` takes": min(seconds_of(lambda: self.command("--help")) for _ in range(3))}
            Context(self.settings).store.dispose()  # so that it starts as it does every day but the first
            start = time.perf_counter()
            serve = [WITH_EMPTY_ROUTE, "serve", "--port", "0", "--data", self.settings.data]
            self._server = self._start(*serve, stdout=subprocess.PIPE, text=True, env=os.environ | settings)
            self.client = Client(re.search(r"http://[\d.:]+", self._server.stdout.readline())[0])
            self._connection = http.client.HTTPConnection(self.client.url.removeprefix("http://"))
            self.http("/readyz")
            self._starts["`illumap serve` answers after"] = time.perf_counter() - start
            self.client.create_study(problem="wind", budget=1, simulation={"steps": 100}).wait()
            self._starts["its workers give a wind study its first sample after"] = time.perf_counter() - start
            self._start(ECHOING_SOLVER, str(port))
        except BaseException:
            self.close()
            raise
        return self

    def http(self, path, body=None, *, media_type="application/json"):
        """The reply's bytes, over a kept connection. A body that isn't bytes is sent as JSON."""
        headers = {} if body is None else {"Content-Type": media_type}
        data = body if body is None or isinstance(body, bytes) else as_json(body)
        self._connection.request("GET" if body is None else "POST", path, data, headers)
        with self._connection.getresponse() as response:
            reply = response.read()
        assert response.status < 300, reply
        return reply

    def finished(self, path, body):
        """Posts a piece of work, and waits for it."""
        job = json.loads(self.http(path, body))
        while job["state"] in ("queued", "running"):
            job = json.loads(self.http(f"{path}/{job['id']}?wait=60"))
        assert job["state"] == "done", job
        return job

    def upload(self, path, file, **form):
        body, media_type = encode_multipart_formdata({"file": (file.name, file.read_bytes()), **form})
        return self.http(path, body, media_type=media_type)

    def hops(self, body):
        reply = self.http("/solve", body)
        assert b'"errors":[]' in reply, reply[-500:]
        return reply

    def umbridge(self, name):
        """The protocol's own client."""
        return umbridge.HTTPModel(f"{self.client.url}/umbridge", name)

    def command(self, *arguments):
        """In a new folder, and so with a new store unless it is given one."""
        (folder := self.folder / uuid.uuid4().hex).mkdir()
        subprocess.run([*ILLUMAP, *map(str, arguments)], cwd=folder, check=True, capture_output=True)

    def tab(self):
        """With nothing cached. It closes the last one, which would go on calling the server."""
        self._close_tabs()
        return self._browser.new_page(viewport={"width": 1440, "height": 900})

    def time(self, feature, size, fresh=None, *, once=False, **ways):
        """Each way is a call through the interface of its name. It gets what `fresh` makes, which is not timed,
        and `page` gets a new tab before that.

        Unless it can run only `once`, each way's first call in this process is kept apart, since it loads libraries.
        """
        row = self._rows[feature]
        row.size = row.size or size
        self._connection.close()  # as the server does with an idle one
        for name, way in ways.items():

            def seconds(way=way, name=name):
                arguments = [self.tab()] if name == "page" else []
                return seconds_of(way, *arguments, *([fresh()] if fresh else []))

            if not (once or name == "command" or name in row.seconds):
                row.first = max(row.first, seconds())
            before, times = self._memory(reset=True), [seconds()]
            while not once and len(times) < REPEATS and sum(times) < ENOUGH_SECONDS:
                times.append(seconds())
            row.seconds[name].append(statistics.median(times))
            row.rise = max(row.rise, *(peak - before.get(process, peak) for process, peak in self._memory().items()))
            print(f"{feature:44} {size:28} {name:10} {_text(row.seconds[name][-1]):>8} ms", file=sys.stderr, flush=True)
            self._close_tabs()

    def table(self):
        head = "| Feature | Usual size | HTTP | Client | Other interfaces | First call | Memory |\n" + "|---" * 7 + "|"
        rows = [row.line(feature) for feature, row in self._rows.items()]
        return "\n".join([LEGEND, "", head, *rows]) if rows else ""

    def summary(self):
        self._memory()
        starts = "; ".join(f"{what} {seconds:.2g} s" for what, seconds in self._starts.items())
        peaks = ", ".join(f"{kind} {peak:,.0f}" for kind, peak in self._peaks.items())
        return f"{starts}.\nIdle, it takes {self._idle_share():.1%} of a core. Peak memory in MB: {peaks}."

    def _idle_share(self):
        family = [server := psutil.Process(self._server.pid), *server.children()]
        before = sum(sum(process.cpu_times()[:2]) for process in family)
        time.sleep(IDLE_SECONDS)
        return (sum(sum(process.cpu_times()[:2]) for process in family) - before) / IDLE_SECONDS

    @cached_property
    def _browser(self):
        return self.enter_context(chromium())

    def _close_tabs(self):
        for context in self._browser.contexts if "_browser" in vars(self) else ():
            context.close()

    def _start(self, program, *arguments, **options):
        process = self.enter_context(subprocess.Popen([sys.executable, "-c", program, *arguments], **options))
        self.callback(process.terminate)
        return process

    def _memory(self, *, reset=False):
        """The peak in MB of each of the server's processes, since the last `reset`."""
        peaks, server = {}, psutil.Process(self._server.pid)
        for process in (server, *server.children()):
            with suppress(psutil.Error, OSError):
                worker = re.search(r" worker (\w+)", " ".join(process.cmdline()))
                kind = "web" if process is server else f"{worker[1]} worker" if worker else "file reader"
                self._peaks[kind] = max(self._peaks[kind], _peak(process))
                if reset:
                    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
                peaks[process.pid] = _peak(process)
        return peaks


class _Row:
    NAMES = (("hops", "Hops"), ("umbridge", "UM-Bridge"), ("page", "Page"), ("command", "Command"), ("gdal", "GDAL"))

    def __init__(self):
        self.size, self.seconds, self.first, self.rise = "", defaultdict(list), 0, 0

    def line(self, feature):
        cells = {name: f"{_text(a)}, {_text(b)} ({b / a:.1f})" for name, (a, b) in self.seconds.items()}
        others = "; ".join(f"{label} {cells[name]}" for name, label in self.NAMES if name in cells)
        slowest = max(usual for name, (usual, _) in self.seconds.items() if name != "command" or len(cells) == 1)
        first = _text(self.first) if self.first > slowest + 0.2 else ""
        columns = [feature, self.size, cells.get("http", ""), cells.get("client", ""), others, first]
        return f"| {' | '.join(columns)} | {f'{self.rise:.0f}' * (self.rise >= 10)} |"


@contextmanager
def chromium():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


def as_json(body):
    return to_json(body, fallback=lambda array: array.tolist())


def solving(component, **inputs):
    """The body of a Hops request. Each input is a list of branches."""
    values = [
        {"ParamName": port, "InnerTree": {str(i): [{"data": json.dumps(x)} for x in row] for i, row in enumerate(rows)}}
        for port, rows in inputs.items()
    ]
    return as_json({"pointer": f"hops/{component}", "modelunits": "Meters", "values": values})


def shown(page, selector, count=1):
    """Waits until so many such elements are painted."""
    page.wait_for_function("([selector, n]) => document.querySelectorAll(selector).length >= n", arg=[selector, count])
    page.evaluate(PAINTED)


def seconds_of(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def _text(seconds):
    return f"{float(f'{1000 * seconds:.2g}'):,g}"


def _peak(process):
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0  # one that has ended has none
