"""The services and their workers as separate processes on loopback, for the scripts that break or crowd them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import requests
import sqlalchemy as sa

from illumap.client import Client
from illumap.settings import Settings
from illumap.store.database import connect

ILLUMAP = [sys.executable, "-m", "illumap.cli"]
INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
TOKEN, PASSWORD = "a-token-for-tests", "a-password-for-tests"
DATABASES = ("sqlite", "postgresql")
BOWL = {
    "parameters": [{"name": name, "low": -1, "high": 1} for name in "abcd"],
    "objective": {"name": "cost", "goal": "min"},
    "features": [{"name": "sum", "low": -4, "high": 4}],
}


def bowl(parameters):
    return {"cost": sum(value**2 for value in parameters.values()), "sum": sum(parameters.values())}


def until(look, what, seconds=300):
    """The first true thing that `look` returns."""
    ends = time.monotonic() + seconds
    while not (seen := look()):
        if time.monotonic() > ends:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return seen


class Postgres:
    """A server in an empty folder, on a socket of its own."""

    def __init__(self, folder):
        self._folder, self._user = folder, "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.url = f"postgresql+psycopg://postgres:{PASSWORD}@/postgres?host={folder}"
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def start(self):
        self._run("pg_ctl", "--log", "log", "--timeout=300", "--options", f"-k {self._folder} -h ''", "start")

    def crash(self):
        self._run("pg_ctl", "--mode=immediate", "stop")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):  # it is down already
            self.crash()

    def _run(self, program, *arguments):
        command = [Path(INITDB).with_name(program), "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


class Cluster(ExitStack):
    """A new store, and a port for each service or for all `together`. Its processes print to the file `log`."""

    def __init__(self, database, services=("search", "surrogate", "cfd"), *, together=False, disk=None, **settings):
        super().__init__()
        self._database, self._services, self._together, self._settings = database, services, together, settings
        self._disk, self.processes = disk, []

    def __enter__(self):
        try:
            self._open()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, kind, *error):
        if kind:
            print(self.log.read_text()[-20_000:])
        return super().__exit__(kind, *error)

    def _open(self):
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:  # which would leave the processes running
            self.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=self._disk)))
        self.log = Path(self.enter_context(tempfile.TemporaryDirectory())) / "illumap.log"
        self._output = self.enter_context(self.log.open("ab"))
        self.postgres = self.enter_context(Postgres(self.folder)) if self._database == "postgresql" else None
        common = self._reserve_port()
        self._ports = {service: common if self._together else self._reserve_port() for service in self._services}
        settings = {"data": self.folder, "database_url": self.postgres and self.postgres.url} | self._settings
        settings |= {f"{service}_url": self.url(service) for service in self._services if service != "studio"}
        settings["url"] = f"http://127.0.0.1:{common}"
        self.settings = Settings(**settings)
        self.store = connect(self.settings)
        self.callback(self.store.dispose)
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("ILLUMAP_")}
        self._environment |= {f"ILLUMAP_{name.upper()}": str(value) for name, value in settings.items() if value}
        self.callback(lambda: [self.kill(process) for process in list(self.processes)])

    def url(self, service):
        return f"http://127.0.0.1:{self._ports[service]}"

    def client(self, service, **options):
        """Once the service answers."""
        until(lambda: self._answers(service), f"the {service} service")
        return Client(self.url(service), token=self.settings.secret, **options)

    def serve(self, service):
        only = [] if self._together else [service]
        return self.start([*ILLUMAP, "serve", *only, "--workers", "0", "--port", str(self._ports[service])])

    def worker(self, service):
        return self.start([*ILLUMAP, "worker", service])

    def start(self, command):
        self.processes.append(
            subprocess.Popen(command, env=self._environment, stdout=self._output, stderr=self._output)
        )
        return self.processes[-1]

    def kill(self, process):
        process.kill()
        process.wait()
        self.processes.remove(process)

    def count(self, table, *conditions):
        with self.store.connect() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions))

    def _answers(self, service):
        with suppress(requests.ConnectionError, requests.Timeout), session() as http:
            return http.get(f"{self.url(service)}/readyz", timeout=60).ok

    def _reserve_port(self):
        """Bound but not listening, so that a service can come and go there and no other program gets it."""
        reserved = self.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        return reserved.getsockname()[1]


def session():
    http = requests.Session()
    http.trust_env = False  # a proxy can't reach loopback
    return http
