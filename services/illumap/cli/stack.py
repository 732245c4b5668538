"""The services on one machine: their apps on one port, and a process for each worker."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import IO, Self

import psutil
import waitress

from illumap.context import Context
from illumap.contracts.base import MAX_IMPORT_BYTES, MAX_WAITERS
from illumap.errors import Refusal
from illumap.settings import Settings, is_loopback
from illumap.web.app import create_app

FREE_THREADS = 32  # for the requests that don't wait
CONNECTIONS = 500  # select() takes 512 on Windows
MAX_FAILED_STARTS = 3

log = logging.getLogger(__name__)


def cores() -> int:
    """Physical ones, since a simulation fills a core's vector units; fewer if this process is confined."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


class Worker:
    def __init__(self, arguments: list[str], environment: dict[str, str], output: IO[bytes] | None) -> None:
        self.name = " ".join(arguments)
        self._command = [sys.executable, "-P", "-m", "illumap.cli", "worker", *arguments, "--attached"]
        self._environment, self._output = environment, output
        self._errors = 0
        self.process = self._start()

    def keep_alive(self) -> None:
        if (status := self.process.poll()) is None:
            return
        self._errors = self._errors + 1 if status > 0 else 0  # a signal is not the worker's own error
        if self._errors >= MAX_FAILED_STARTS:
            where = self._output.name if self._output else "the log above"
            raise Refusal(f"the worker `{self.name}` keeps failing; {where} has the cause")
        log.warning("The worker `%s` ended with status %d; starting another", self.name, status)
        self.release()
        self.process = self._start()

    def release(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def _start(self) -> subprocess.Popen[bytes]:
        pipes = {"stdin": subprocess.PIPE, "stdout": self._output, "stderr": self._output}
        return subprocess.Popen(self._command, env=self._environment, **pipes)  # type: ignore[call-overload]


class Stack(ExitStack):
    def __init__(
        self,
        settings: Settings,
        services: Sequence[str],
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        engines: Sequence[str],
        workers: bool = True,
        output: IO[bytes] | None = None,
    ) -> None:
        """`engines` has one entry for each cfd worker."""
        super().__init__()
        if settings.token is None and not is_loopback(host):
            raise Refusal(f"set ILLUMAP_TOKEN before serving on {host}; without a token illumap stays on loopback")
        self._socket = _listen(host, port)
        own = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{own}]' if ':' in own else own}:{self._socket.getsockname()[1]}"
        # A lone service finds the others at ILLUMAP_URL.
        self._settings = settings.model_copy(update={"url": self.url}) if len(services) > 1 else settings
        self._services, self._output = services, output
        self._commands = [[service] for service in services if service != "cfd" and workers]
        self._commands += [["cfd", "--engine", engine] for engine in engines if workers]
        self._workers: list[Worker] = []

    def __enter__(self) -> Self:
        context = Context(self._settings)
        environment = {
            **os.environ,
            "ILLUMAP_DATA": str(self._settings.data),
            "ILLUMAP_URL": self._settings.url,
        }
        self.callback(self._stop_workers)
        self._workers += (Worker(command, environment, self._output) for command in self._commands)

        app = create_app(context, [import_module(f"illumap.{service}.routes").blueprint for service in self._services])
        server = waitress.create_server(
            app,
            sockets=[self._socket],
            threads=MAX_WAITERS + FREE_THREADS,
            connection_limit=CONNECTIONS,
            max_request_body_size=MAX_IMPORT_BYTES,
            asyncore_use_poll=True,
            ident="illumap",
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        threading.Thread(target=server.run, daemon=True).start()
        return self

    def supervise(self) -> None:
        for worker in self._workers:
            worker.keep_alive()

    def supervise_forever(self) -> None:
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(0.5)
                self.supervise()

    def _stop_workers(self) -> None:
        for worker in self._workers:
            worker.release()
        for worker in self._workers:
            try:
                worker.process.wait(10)
            except subprocess.TimeoutExpired:
                worker.process.kill()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Refusal(f"can't listen on {host}:{port} ({error.strerror}); choose another --port") from None
