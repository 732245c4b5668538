"""One service under gunicorn, which reads its settings from this module's names:

ILLUMAP_SERVICE=search gunicorn --config python:illumap.cli.wsgi
"""

import logging
import os
import resource
import sys
from importlib import import_module
from typing import Any

from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger

from illumap.cli.options import Service, one_thread, settings_of
from illumap.contracts.base import DEFAULT_PORT, MAX_WAIT_SECONDS
from illumap.errors import Refusal
from illumap.store.database import OUTAGES, trouble
from illumap.web import logs

one_thread()
_apps = import_module("illumap.cli.apps")  # only now, since it may load BLAS
try:
    _settings, _service = settings_of(), os.environ.get("ILLUMAP_SERVICE", "")
    if _service not in list(Service):
        raise Refusal(f"set ILLUMAP_SERVICE to one of {', '.join(Service)}")
    if _settings.token is None:
        raise Refusal("set ILLUMAP_TOKEN; a service of its own is called over a network")
except Refusal as refusal:
    sys.exit(f"illumap: {refusal}")

wsgi_app = f"{__name__}:app()"
bind = f":{DEFAULT_PORT}"
# One process, so that /metrics and the limits on waiting hold for the whole container. For more, run replicas.
# It loads the app itself: Numba's threads don't survive a fork.
workers = 1
# Threads start as they are needed. While they wait, the main one tells gunicorn that the process is alive.
worker_class = "gthread"
threads = _apps.THREADS + (import_module("illumap.studio.gateway").MAX_FORWARDED if _service == Service.studio else 0)
worker_connections = threads + 1000
timeout = 120  # of silence from the main thread, as during a slow start
graceful_timeout = MAX_WAIT_SECONDS + 5
keepalive = 75  # longer than proxies keep an idle connection, so that they close it first
limit_request_line = 8190
control_socket_disable = True
logger_class = f"{__name__}.Log"


class Log(Logger):
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        logs.configure(_settings, _service)


def on_starting(server: Arbiter) -> None:
    if server.cfg.workers != 1 or server.cfg.preload_app:
        sys.exit("illumap: a service runs as one process, without --preload; start more replicas instead")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # some runtimes start at 1,024 files


def app() -> Any:
    try:
        context = _apps.context_of(_settings, [_service])
    except (Refusal, *OUTAGES) as error:
        logging.getLogger(__name__).error("%s", error if isinstance(error, Refusal) else trouble(error))
        sys.exit(Arbiter.WORKER_BOOT_ERROR)
    _apps.preload([_service])
    return _apps.app_of(context, [_service])
