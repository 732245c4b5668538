"""Runs illumap as users do, for the benchmarks that time the services."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import psutil

from illumap.client import Client

ILLUMAP = [sys.executable, "-m", "illumap.cli"]


class Usage:
    """The peak memory of a command and of each of its workers, and the processor time of each kind."""

    def __init__(self, pid):
        self.peak, self._seconds = Counter(), {}
        threading.Thread(target=self._watch, args=[psutil.Process(pid)], daemon=True).start()

    def _watch(self, parent):
        with suppress(psutil.Error):
            while True:
                for process in (parent, *parent.children()):
                    with suppress(psutil.Error):
                        line = " ".join(process.cmdline())
                        kind = "web" if process is parent else line.partition(" worker ")[2].removesuffix(" --attached")
                        self.peak[kind] = max(self.peak[kind], process.memory_info().rss)
                        self._seconds[kind, process.pid] = sum(process.cpu_times()[:2])
                time.sleep(0.5)

    def report(self):
        for kind in filter(None, self.peak):
            seconds = sum(used for (each, _), used in self._seconds.items() if each == kind)
            print(f"  {kind:22} peak {self.peak[kind] / 1e6:4.0f} MB, {seconds:5.0f} s of processor time")


@contextmanager
def serving(*arguments, data=None):
    """A client of a new `illumap serve`, and the server's usage."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*ILLUMAP, "serve", "--port", "0", "--data", data or scratch, *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield Client(re.search(r"http://[\d.:]+", process.stdout.readline())[0]), Usage(process.pid)
            finally:
                process.terminate()


@contextmanager
def timed(label):
    start = time.perf_counter()
    yield
    print(f"{label:44} {time.perf_counter() - start:7.2f} s", flush=True)
