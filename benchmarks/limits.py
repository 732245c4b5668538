"""Goes past each stated limit, against a server that has little memory to spare, and times the refusals. Linux only.

    python benchmarks/limits.py

Then it floods each list, object and text of some sound requests, to find a limit that nobody thought to state.
"""

import argparse
import gzip
import io
import re
import struct
import sys
import time
import uuid
import zipfile
import zlib
from contextlib import suppress
from functools import cache, partial, reduce
from operator import getitem
from pathlib import Path
from typing import NamedTuple

import ezdxf
import numpy as np
import psutil
import requests
import sqlalchemy as sa
from pydantic_core import to_json

from cluster import BOWL, Cluster, session
from illumap.contracts import base, definitions, footprints, models, simulations, strategies, studies
from illumap.store import tables
from sound import DESIGN, SERVICES, SQUARE, altered, furnish, sound_calls

SPARE_BYTES = 512 * 2**20
SECONDS, FLOOD_SECONDS = 1.0, 5.0
FLOOD_BYTES = 30 * 2**20
BOMB_BYTES = 5 * 2**30
ZEROS = bytes(2**24)


def as_json(body):
    return {"data": body if isinstance(body, bytes) else to_json(body), "headers": {"Content-Type": "application/json"}}


def as_file(name, content, **form):
    return {"files": {"file": (name, content)}, "data": form}


def blocks(depth, copies):
    drawing = ezdxf.new()
    drawing.blocks.new("0x").add_lwpolyline(SQUARE, close=True)
    for level in range(1, depth + 1):
        block = drawing.blocks.new(f"{level}x")
        for copy in range(copies):
            block.add_blockref(f"{level - 1}x", (30 * copy, 0))
    drawing.modelspace().add_blockref(f"{depth}x", (0, 0))
    drawing.write(text := io.StringIO())
    return as_file("a.dxf", text.getvalue(), units="m")


def png(side):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    head = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT" + zlib.compress(bytes(side * (side // 8 + 1)), 1))
    return as_file("a.png", b"\x89PNG\r\n\x1a\n" + head + rows + chunk(b"IEND"), pixel_size=1)


def zipped(name, members, filler):
    """The last member goes on with more of `filler` than the server has memory."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, (member, start) in enumerate(members.items(), 1):
            with archive.open(member, "w") as part:
                part.write(start)
                part.writelines([filler] * (SPARE_BYTES // len(filler) * (number == len(members))))
    return as_file(name, file.getvalue(), target="y")


def npz():
    header = {"descr": "<f8", "fortran_order": False, "shape": (SPARE_BYTES // 8 // 1024, 1024)}
    np.lib.format.write_array_header_1_0(start := io.BytesIO(), header)
    np.save(y := io.BytesIO(), np.zeros(header["shape"][0]))
    return zipped("a.npz", {"y.npy": y.getvalue(), "x.npy": start.getvalue()}, ZEROS)


def xlsx():
    import openpyxl

    openpyxl.Workbook().save(file := io.BytesIO())
    with zipfile.ZipFile(file) as book:
        members = {name: book.read(name) for name in book.namelist() if "sheet1" not in name}
    members["xl/worksheets/sheet1.xml"] = b"<worksheet><sheetData>"
    return zipped("a.xlsx", members, b"<row><c><v>1</v></c></row>" * 2**16)


def export(filler):
    header = to_json({"definition": BOWL, "trials": 1, "given": 0, "focus": []}) + b"\n"
    return {"data": gzip.compress(header) + gzip.compress(filler) * (BOMB_BYTES // len(filler))}


def table(rows, columns):
    head = ",".join(["y", *(f"x{i}" for i in range(columns))])
    return as_file("a.csv", "\n".join([head, *[",".join("1" * (columns + 1))] * rows]), target="y")


def stated(known):
    """For each limit its name, a path, what to post there and a word of the refusal."""
    study, shape = f"/v1/studies/{known['studies'][0]}", {"shape": {"outline": SQUARE}}
    far = {"neighbours": [{"outline": [[x + 9000, y + 9000] for x, y in SQUARE]}]}
    feature = {"name": "a", "bins": 1000}
    for name, path, body, word in [
        ("A body's size", "/v1/studies", b" " * (base.MAX_BODY_BYTES + 1), "32 MiB"),
        ("A model's body", "/v1/models", b" " * (models.MAX_JSON_BYTES + 1), "160 MiB"),
        ("JSON's depth", "/v1/studies", b"[" * 10**6, "recursion limit"),
        ("JSON's lists", "/v1/models", b'{"y": [' + b"[]," * 2**24 + b"[]]}", "lists and objects"),
        ("Steps", "/v1/simulations", shape | {"steps": simulations.MAX_STEPS + 50}, "steps"),
        ("The flow's grid", "/v1/simulations", shape | {"width": 1e-3}, "cells"),
        ("The same, by a far neighbour", "/v1/simulations", shape | {"site": far, "width": 20}, "cells"),
        ("A mask", "/v1/simulations", {"shape": {"mask": ["1" * 5000] * 5000}}, "64 x 64"),
        ("A ring's points", "/v1/simulations", {"shape": {"outline": SQUARE * 2501}}, "10000"),
        ("An archive's grid", "/v1/studies", BOWL | {"features": [feature, feature | {"name": "b"}]}, "100,000"),
        ("A budget", "/v1/studies", BOWL | {"budget": definitions.MAX_BUDGET + 1}, "budget"),
        ("An ask", f"{study}/ask", {"count": strategies.MAX_BATCH + 1}, "count"),
        ("A tell", f"{study}/tell", {"results": [{"id": 0}] * (strategies.MAX_BATCH + 1)}, "4096"),
        ("Earlier samples", f"{study}/samples", {"samples": [{"parameters": DESIGN}] * (studies.MAX_GIVEN + 1)}, "100"),
        ("Rows in JSON", "/v1/models", {"x": [[1]] * (rows := models.MAX_TABLE_ROWS + 1), "y": [1] * rows}, "250,000"),
    ]:
        yield name, path, partial(as_json, body), word
    nested = "<svg xmlns='http://www.w3.org/2000/svg'>" + "<g>" * 10**4 + "</g>" * 10**4 + "</svg>"
    earlier = "a,b,c,d,cost,sum\n" + "0,0,0,0,0,0\n" * 2**21
    yield from [
        ("Rows in CSV", "/v1/models", partial(table, models.MAX_TABLE_ROWS + 1, 1), "250,000"),
        ("Columns in CSV", "/v1/models", partial(table, 2, models.MAX_COLUMNS + 100), "20,0"),
        ("Cells in CSV", "/v1/models", partial(table, 10_000, 1000), "cells"),
        ("Rows of earlier samples", f"{study}/samples.csv", partial(dict, data=earlier), "100,000"),
        ("A footprint's file", "/v1/footprints", lambda: as_file("a.dxf", bytes(footprints.MAX_FILE_BYTES)), "128 MiB"),
        ("DXF blocks' depth", "/v1/footprints", partial(blocks, footprints.MAX_NESTING + 1, 1), "64"),
        ("DXF blocks that multiply", "/v1/footprints", partial(blocks, 12, 10), "over"),
        ("SVG's depth", "/v1/footprints", partial(as_file, "a.svg", nested), "64"),
        ("A PNG that unpacks", "/v1/footprints", partial(png, 30_000), "pixels"),
        ("An .npz that unpacks", "/v1/models", npz, "file"),
        ("An .xlsx that unpacks", "/v1/models", xlsx, "cells"),
        ("An export that unpacks to one line", "/v1/studies/import", partial(export, ZEROS), "unpacks"),
        ("The same, to many", "/v1/studies/import", partial(export, b'{"design":[0,0,0,0]}\n' * 2**19), "header"),
    ]  # fmt: skip


class Flood(NamedTuple):
    """A part of a body that goes on for FLOOD_BYTES. Without a `filler`, it does so with ever new keys."""

    start: bytes
    filler: bytes
    end: bytes

    def within(self, body):
        middle = self.filler * (FLOOD_BYTES // len(self.filler)) if self.filler else many_keys()
        return as_json(to_json(body).replace(to_json(self), self.start + middle + self.end))


@cache
def many_keys():
    return b"".join(b',"%x":1' % number for number in range(FLOOD_BYTES // 11))


def floods(part):
    if isinstance(part, list):
        yield from (Flood(b"[" + item, b"," + item, b"]") for item in (to_json(part[0]), b"null"))
    elif isinstance(part, dict):
        yield Flood(to_json(part)[:-1], b"", b"}")
    elif isinstance(part, str):
        yield Flood(b'"', b"x", b'"')


def flooded(known):
    for path, filled, sound in sound_calls(known):
        for way, body in altered(sound, floods):
            flood = reduce(getitem, way, body)
            name = f"{path} {'.'.join(map(str, way))} {flood.start[:12].decode()}"
            yield name, filled, partial(flood.within, body), None


def fill_queue(cluster):
    rows = [{"id": uuid.uuid4().hex, "created": 0, "settings": {}, "shape": b""} for _ in range(base.MAX_QUEUED)]
    with cluster.store.begin() as connection:
        connection.execute(sa.insert(tables.simulations), rows)
    return as_json({"shape": {"mask": [[1]]}, "preset": "thesis"})


class Capped:
    """A server that can't take more than SPARE_BYTES for a request, nor can its children."""

    def __init__(self, cluster, known=None):
        self._process = psutil.Process(cluster.serve("search").pid)
        self.url, self.known = cluster.client("search").url, known or furnish(cluster, workers=False)
        for _, path, body in sound_calls(self.known):
            with session() as http:  # which loads the libraries
                http.post(self.url + path, json=body)

    def post(self, path, content):
        """The reply, the seconds from sending to it, and how far the server's memory rose."""
        request, proc = (
            requests.Request("POST", self.url + path, **content).prepare(),
            Path(f"/proc/{self._process.pid}"),
        )
        for process in (self._process, *self._process.children()):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + SPARE_BYTES, psutil.RLIM_INFINITY))
        (proc / "clear_refs").write_text("5")  # forgets the peak
        before, start = self._process.memory_info().rss, time.perf_counter()
        with session() as http:
            response = http.send(request, timeout=120)
        seconds = time.perf_counter() - start
        return response, seconds, 1024 * int(re.search(r"VmHWM:\s*(\d+)", (proc / "status").read_text())[1]) - before


def trials(cluster, server, *, flood):
    yield from stated(server.known)
    if flood:
        yield from flooded(server.known)
    yield "The queue's length", "/v1/simulations", partial(fill_queue, cluster), "queued already"


def main(only):
    missed = 0
    with Cluster("sqlite", SERVICES, together=True) as cluster:
        server = Capped(cluster)
        for name, path, content, word in trials(cluster, server, flood=True):
            if re.search(only, name):
                try:
                    response, seconds, rise = server.post(path, content())
                except requests.ConnectionError:
                    print(f"{name:70} MISSED: the server died", flush=True)
                    cluster.kill(cluster.processes[0])
                    server, missed = Capped(cluster, server.known), missed + 1
                    continue
                if word is None:
                    is_met = response.status_code < 500 and seconds <= FLOOD_SECONDS
                else:
                    is_met = 400 <= response.status_code < 500 and word in response.text and seconds <= SECONDS
                missed += not is_met
                remark = "" if is_met else f"  MISSED: {response.text[:250]}"
                print(f"{name:70} {response.status_code} {seconds:5.2f} s {rise / 1e6:4.0f} MB{remark}", flush=True)
    return missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the trials' names")
    sys.exit(main(**vars(parser.parse_args())) > 0)
