"""Handles users' files in child processes, so that none can crash the server, hang it or take its memory.

A child is kept for the next file, since starting one takes longer than most files do. Only JSON and bytes pass.
"""

import faulthandler
import gc
import json
import logging
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

import psutil

from illumap.errors import Refusal

IDLE_SECONDS = 300
KEPT_BELOW = 8 * 2**20  # after a larger file, a child would sit on much memory
HEAD = struct.Struct("<QQ")

Child = subprocess.Popen[bytes]
Message = tuple[dict[str, Any], bytes]

log = logging.getLogger(__name__)


@dataclass
class Isolated:
    module: str
    """Run as a program, it calls `serve`."""
    crashed: str
    exceeded: str
    """The refusal for passing a limit, which takes the place of {}."""
    environment: dict[str, str] = field(default_factory=dict)
    idle: list[tuple[float, Child]] = field(default_factory=list)

    def call(self, request: dict[str, Any], data: bytes, *, seconds: float, memory: int) -> Message:
        child, ended = self._child(), threading.Event()
        assert child.stdin and child.stdout
        passed: list[str] = []
        watch = threading.Thread(target=_watch, args=(child, ended, seconds, memory, passed), daemon=True)
        watch.start()
        try:
            _send(child.stdin, request | {"seconds": seconds}, data)
            reply, result = _receive(child.stdout)
        except (EOFError, OSError):
            _end(child)
            raise Refusal(self.exceeded.format(*passed) if passed else self.crashed, field="file") from None
        finally:
            ended.set()
            watch.join()
        if not passed and len(data) < KEPT_BELOW:
            self.idle.append((time.monotonic(), child))
        else:
            _end(child)
        if "refusal" in reply:
            raise Refusal(reply["refusal"], field=reply["field"])
        return reply, result

    def _child(self) -> Child:
        with suppress(IndexError):
            while True:
                since, child = self.idle.pop()
                if child.poll() is None and time.monotonic() - since < IDLE_SECONDS - 10:
                    return child
                _end(child)
        command = [sys.executable, "-P", "-m", self.module]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | self.environment
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def serve(handle: Callable[[dict[str, Any], bytes], Message]) -> None:
    """The child's loop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not reach the pipe
    gc.disable()  # collecting between files instead saves a quarter of a DXF's time
    with open(os.devnull, "w") as nowhere, suppress(EOFError, BrokenPipeError):  # noqa: PTH123
        while True:
            # This timer ends the process even in native code, and so even if the server has been killed meanwhile.
            faulthandler.dump_traceback_later(IDLE_SECONDS, exit=True, file=nowhere)
            request, data = _receive(sys.stdin.buffer)
            faulthandler.dump_traceback_later(request["seconds"] + 5, exit=True, file=nowhere)
            try:
                reply = handle(request, data)
            except Refusal as refusal:
                reply = {"refusal": refusal.detail, "field": refusal.field or "file"}, b""
            except Exception as error:  # on damaged input, libraries raise every kind
                log.warning("A file could not be read", exc_info=True)
                detail = f"this file is damaged ({type(error).__name__}: {str(error)[:200]}); export it again"
                reply = {"refusal": detail, "field": "file"}, b""
            _send(replies, *reply)
            gc.collect(0)


def _watch(child: Child, ended: threading.Event, seconds: float, memory: int, passed: list[str]) -> None:
    start = time.monotonic()
    with suppress(psutil.Error):
        while not ended.wait(0.05):
            late = time.monotonic() - start > seconds
            # On Windows a virtual environment's python is a launcher, and the work is done by its child.
            family = [process := psutil.Process(child.pid), *(process.children() if os.name == "nt" else ())]
            if late or sum(member.memory_info().rss for member in family) > memory:
                passed.append(f"{seconds:g} s" if late else f"{memory / 2**30:.3g} GiB of memory")
                for member in family:
                    member.kill()
                return


def _end(child: Child) -> None:
    with suppress(OSError), child:
        child.kill()


def _send(pipe: IO[bytes], message: dict[str, Any], data: bytes) -> None:
    text = json.dumps(message, ensure_ascii=False).encode(errors="replace")  # a damaged name may hold half a character
    pipe.write(HEAD.pack(len(text), len(data)) + text)
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Message:
    def take(size: int) -> bytes:
        if len(data := pipe.read(size)) < size:
            raise EOFError
        return data

    text, data = map(take, HEAD.unpack(take(HEAD.size)))
    return json.loads(text), data
