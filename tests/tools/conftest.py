import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from support import eventually

# The umbridge package has no option for its host.
ON_LOOPBACK = """
import functools, os, runpy, sys
from aiohttp import web
web.run_app = functools.partial(web.run_app, host="127.0.0.1", reuse_port=True, print=None)
del sys.argv[0]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
"""


class SolverProcess:
    """A script that runs the real `umbridge` server, on a port that stays its own while it is down."""

    def __init__(self, script, port):
        self.url, self.process = f"http://127.0.0.1:{port}", None
        self._command = [sys.executable, "-c", ON_LOOPBACK, Path(script), str(port)]

    def start(self):
        if self.process is None or self.process.poll() is not None:
            self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
            eventually(self._answers)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _answers(self):
        try:
            return self.process.poll() is not None or requests.get(f"{self.url}/Info", timeout=60).ok
        except requests.ConnectionError:
            return False


@pytest.fixture(scope="session")
def solver_process():
    if not hasattr(socket, "SO_REUSEPORT"):
        pytest.skip("this system can't reserve a port for a server that restarts")

    @contextmanager
    def reserved(script):
        with socket.socket() as reservation:
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            reservation.bind(("127.0.0.1", 0))
            solver = SolverProcess(script, reservation.getsockname()[1])
            try:
                yield solver
            finally:
                solver.kill()

    return reserved


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """The umbridge client and curl would send calls to this machine through one."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
