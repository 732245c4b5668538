"""The services on one machine: their apps on one port, and a process for each worker."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Self

import waitress

from illumap.cfd import machine
from illumap.cfd.engines import core_workers, is_installed, queue_of
from illumap.cfd.machine import cores
from illumap.cli.apps import THREADS, app_of, context_of, preload
from illumap.cli.options import WITH_JOBS
from illumap.context import Context
from illumap.contracts.base import MAX_IMPORT_BYTES
from illumap.errors import Refusal
from illumap.jobs.heartbeat import serving
from illumap.settings import Settings, is_loopback

CONNECTIONS = 500  # select() takes 512 on Windows
IN_MEMORY_BYTES = 2**22  # larger bodies go through temporary files
MAX_FAILED_STARTS = 3
GPU_START_SECONDS = 300  # the first start compiles two engines

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, arguments: list[str], environment: dict[str, str], output: IO[bytes] | None) -> None:
        self.name = " ".join(arguments)
        self._command = [sys.executable, "-P", "-m", "illumap.cli", "worker", *arguments, "--attached"]
        self._environment, self._output = environment, output
        self.log = output.name if output else "the log above"
        self._errors = 0
        self.process = self._start()

    def keep_alive(self) -> None:
        if (status := self.process.poll()) is None:
            return
        self._errors = self._errors + 1 if status > 0 else 0  # a signal is not the worker's own error
        if self._errors >= MAX_FAILED_STARTS:
            raise Refusal(f"the worker `{self.name}` keeps failing; {self.log} has the cause")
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
        engine: str | None = None,
        with_workers: Collection[str] = WITH_JOBS,
        has_one_caller: bool = False,
        workers: int | None = None,
        output: IO[bytes] | None = None,
    ) -> None:
        """Each service in `with_workers` gets one, but cfd gets them for `workers` cores: for `engine`, or for any."""
        super().__init__()
        if settings.token is None and not is_loopback(host):
            raise Refusal(f"set ILLUMAP_TOKEN before serving on {host}; without a token illumap stays on loopback")
        self._socket = _listen(host, port)
        own = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{own}]' if ':' in own else own}:{self._socket.getsockname()[1]}"
        # A lone service finds the others at ILLUMAP_URL.
        self._settings = settings.model_copy(update={"url": self.url}) if len(services) > 1 else settings
        self._services, self._output = services, output
        self._has_one_caller = has_one_caller
        self._working = [service for service in services if service in with_workers]
        self._engine, self._cores = engine, workers or cores()
        self._workers: list[Worker] = []
        self.gpus: list[Worker] = []
        self.solvers: list[Worker] = []  # cfd's other workers

    def __enter__(self) -> Self:
        self.callback(self._stop_workers)
        try:
            self._start(context_of(self._settings, self._services))
        except BaseException:
            self.close()
            raise
        return self

    def _start(self, context: Context) -> None:
        if "cfd" in self._working:
            if self._engine in (None, "auto", "cuda"):
                self._start_gpus(context)
            self._start_solvers()
        for service in self._working:
            if service != "cfd":
                self._add([service])

        if not self._has_one_caller:
            preload(self._services)
        server = waitress.create_server(
            app_of(context, self._services),
            sockets=[self._socket],
            threads=THREADS,
            connection_limit=CONNECTIONS,
            max_request_body_size=MAX_IMPORT_BYTES,
            recv_bytes=2**18,  # each read is a round of the poll loop, and the default is 8 KiB
            inbuf_overflow=IN_MEMORY_BYTES,
            outbuf_overflow=IN_MEMORY_BYTES,
            asyncore_use_poll=True,
            ident="illumap",
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        threading.Thread(target=server.run, daemon=True).start()

    def supervise(self) -> None:
        for worker in list(self._workers):
            try:
                worker.keep_alive()
            except Refusal:
                if worker not in self.gpus:
                    raise
                self._give_up(worker)
                self._start_solvers()

    def supervise_forever(self) -> None:
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(0.5)
                self.supervise()

    def _add(self, command: list[str]) -> Worker:
        environment = {**os.environ, "ILLUMAP_DATA": str(self._settings.data), "ILLUMAP_URL": self._settings.url}
        self._workers.append(Worker(command, environment, self._output))
        return self._workers[-1]

    def _start_gpus(self, context: Context) -> None:
        """Waits for each one's check, so that no simulation's engine depends on who was ready first."""
        if not (count := machine.gpus()):
            return
        if not is_installed("cuda"):
            log.warning('This machine has a GPU. To use it, in the checkout, run: pip install ".[cuda]"')
            return
        live = partial(serving, context.store, queue_of("cuda"), timeout=self._settings.heartbeat_timeout)
        earlier, deadline = live(), time.monotonic() + GPU_START_SECONDS
        self.gpus = [self._add(["cfd", "--engine", "cuda", "--gpu", str(gpu)]) for gpu in range(count)]
        while len(live() - earlier) < len(self.gpus):
            time.sleep(0.1)
            for worker in list(self.gpus):
                if worker.process.poll() is not None or time.monotonic() > deadline:
                    self._give_up(worker)

    def _give_up(self, gpu: Worker) -> None:
        log.warning("Going on without the worker `%s`; %s has the cause", gpu.name, gpu.log)
        gpu.process.kill()
        gpu.process.communicate()
        self.gpus.remove(gpu)
        self._workers.remove(gpu)

    def _start_solvers(self) -> None:
        engines = core_workers(self._cores, engine=self._engine, gpus=len(self.gpus))
        self.solvers += (self._add(["cfd", "--engine", engine]) for engine in engines[len(self.solvers) :])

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
