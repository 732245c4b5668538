"""Reads files in child processes, so that none can crash the server, hang it or take its memory.

A child is kept for the next file, since starting one takes longer than reading most. Only JSON and bytes pass.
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
from contextlib import suppress
from typing import IO, Any

import psutil

from illumap.contracts.footprints import MAX_READ_BYTES, MAX_READ_SECONDS, FootprintOptions
from illumap.errors import Refusal

IDLE_SECONDS = 300
KEPT_BELOW = 8 * 2**20  # after a larger file, a child would sit on much memory
HEAD = struct.Struct("<QQ")

log = logging.getLogger(__name__)
_idle: list[tuple[float, subprocess.Popen[bytes]]] = []


def read_apart(
    data: bytes,
    name: str,
    options: FootprintOptions,
    *,
    seconds: float = MAX_READ_SECONDS,
    memory: int = MAX_READ_BYTES,
) -> tuple[dict[str, Any], bytes]:
    """The fields of its summary, and its shape as WKB."""
    child, ended = _child(), threading.Event()
    assert child.stdin and child.stdout
    faults = ["this file is damaged: it crashed its reader; export it again"]
    watch = threading.Thread(target=_watch, args=(child, ended, seconds, memory, faults), daemon=True)
    watch.start()
    try:
        _send(child.stdin, {"name": name, "options": options.model_dump(), "seconds": seconds}, data)
        reply, shape = _receive(child.stdout)
    except (EOFError, OSError):
        _end(child)
        raise Refusal(faults[-1], field="file") from None
    finally:
        ended.set()
        watch.join()
    if len(faults) == 1 and len(data) < KEPT_BELOW:
        _idle.append((time.monotonic(), child))
    else:
        _end(child)
    if "refusal" in reply:
        raise Refusal(reply["refusal"], field=reply["field"])
    return reply, shape


def _child() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while True:
            since, child = _idle.pop()
            if child.poll() is None and time.monotonic() - since < IDLE_SECONDS - 10:
                return child
            _end(child)
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PROJ_NETWORK": "OFF"}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _watch(
    child: subprocess.Popen[bytes], ended: threading.Event, seconds: float, memory: int, faults: list[str]
) -> None:
    start = time.monotonic()
    with suppress(psutil.Error):
        while not ended.wait(0.05):
            late = time.monotonic() - start > seconds
            # On Windows a virtual environment's python is a launcher, and the reader is its child.
            family = [process := psutil.Process(child.pid), *(process.children() if os.name == "nt" else ())]
            if late or sum(member.memory_info().rss for member in family) > memory:
                need = f"{seconds:g} s" if late else f"{memory / 2**30:.3g} GiB of memory"
                faults.append(f"reading this takes over {need}; it may be damaged, or else export the footprints alone")
                for member in family:
                    member.kill()
                return


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:
        child.kill()


def _send(pipe: IO[bytes], message: dict[str, Any], data: bytes) -> None:
    text = json.dumps(message, ensure_ascii=False).encode(errors="replace")  # a damaged name may hold half a character
    pipe.write(HEAD.pack(len(text), len(data)) + text)
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    def take(size: int) -> bytes:
        if len(data := pipe.read(size)) < size:
            raise EOFError
        return data

    text, data = map(take, HEAD.unpack(take(HEAD.size)))
    return json.loads(text), data


def _serve() -> None:
    from illumap.cfd.footprints.reading import read

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not reach the pipe
    gc.disable()  # collecting between files instead saves a quarter of a DXF's time
    logging.getLogger("ezdxf").setLevel(logging.ERROR)
    with open(os.devnull, "w") as nowhere, suppress(EOFError, BrokenPipeError):  # noqa: PTH123
        while True:
            # This timer ends the process even in native code, and so even if the server has been killed meanwhile.
            faulthandler.dump_traceback_later(IDLE_SECONDS, exit=True, file=nowhere)
            request, data = _receive(sys.stdin.buffer)
            faulthandler.dump_traceback_later(request["seconds"] + 5, exit=True, file=nowhere)
            try:
                summary, shape = read(data, request["name"], FootprintOptions(**request["options"]))
                reply = summary, shape.wkb
            except Refusal as refusal:
                reply = {"refusal": refusal.detail, "field": refusal.field or "file"}, b""
            except Exception as error:  # on damaged input, the readers' libraries raise every kind
                log.warning("A footprint could not be read", exc_info=True)
                detail = f"this file is damaged ({type(error).__name__}: {str(error)[:200]}); export it again"
                reply = {"refusal": detail, "field": "file"}, b""
            _send(replies, *reply)
            gc.collect(0)


if __name__ == "__main__":
    _serve()
