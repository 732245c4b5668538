"""A worker's process."""

import logging
import os
import signal
import threading
from importlib import import_module

from illumap.context import Context
from illumap.jobs.worker import work
from illumap.settings import Settings
from illumap.web import logs


def run_worker(service: str, settings: Settings, *, attached: bool, **options: object) -> None:
    """An `attached` worker stops when its standard input closes, as it does however its parent dies."""
    logs.configure(settings, f"{service}-worker")
    stop = threading.Event()
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, lambda *_: stop.set())
    if attached:
        # On Windows, a pending read on standard input itself blocks libraries that look at it as they load.
        pipe = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        threading.Thread(target=_await_close, args=[pipe, stop], daemon=True).start()

    context = Context(settings)
    handlers = import_module(f"illumap.{service}.worker").handlers(context, **options)
    pulse = settings.pulse_file.touch if settings.pulse_file else lambda: None
    work(context.store, handlers, timeout=settings.heartbeat_timeout, stop=stop, pulse=pulse)
    logging.shutdown()
    os._exit(0)  # a running job can't be interrupted, and has been handed back


def _await_close(pipe: int, stop: threading.Event) -> None:
    os.read(pipe, 1)
    stop.set()
