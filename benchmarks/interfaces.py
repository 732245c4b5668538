"""Times every feature through every interface of one `illumap serve`, at a usual size and ten times that. Linux only.

    python benchmarks/interfaces.py                           # every part, as Markdown
    python benchmarks/interfaces.py calls --postgresql
    python benchmarks/interfaces.py samples --scale 10        # 100,000 and 1,000,000 samples

A time is the median of a few calls, or that of one slow call. Where illumap would know an answer from before, each call
gets new input. "HTTP" sends a finished body and doesn't parse the reply, so it shows the server's share of the client's
time. A command's time includes its start.
"""

import argparse
import signal
import sys
import tempfile
import time
from contextlib import ExitStack

import interfaces_calls as calls
import interfaces_models as models
import interfaces_studies as studies
import interfaces_wind as wind
from cluster import Postgres
from interfaces_bench import Bench

PARTS = {
    "studies": studies.studies,
    "samples": studies.samples,
    "maps": studies.maps,
    "simulations": wind.simulations,
    "files": wind.files,
    "models": models.models,
    "networks": models.networks,
    "lists": calls.lists,
}


def main(parts, scale, postgresql):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the server would run on
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        database = stack.enter_context(Postgres(folder)).url if postgresql else ""
        bench = stack.enter_context(Bench(folder, database))
        for name in filter(parts.__contains__, PARTS):
            start = time.perf_counter()
            for times in (scale, 10 * scale):
                PARTS[name](bench, times)
            print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
        tables = [bench.table(), calls.small(bench) if "calls" in parts else "", bench.summary()]
        print(*filter(None, tables), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} or calls; by default all")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the usual sizes")
    parser.add_argument("--postgresql", action="store_true", help="in place of SQLite")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*PARTS, "calls"}:
        parser.error(f"there is no part {min(unknown)}")
    main(arguments.parts or [*PARTS, "calls"], arguments.scale, arguments.postgresql)
