"""What the studio's forwarding adds to a call, and how long backups take.

python benchmarks/deployment.py [URL]    # of an empty PostgreSQL database, to restore into and back up from
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import requests

from illumap.context import Context
from illumap.settings import Settings
from illumap.store.tables import flows, simulations
from local import ILLUMAP, serving, timed

SAMPLES, FLOWS = 100_000, 200
STUDY = {
    "parameters": [{"name": name, "low": 0, "high": 1} for name in "ab"],
    "objective": {"name": "cost", "goal": "min"},
    "features": [{"name": "size", "low": 0, "high": 1, "bins": 8}],
    "evaluator": {"kind": "external"},
    "strategy": "map-elites",
}


def median_ms(url, times):
    with requests.Session() as session:
        session.trust_env, seconds = False, []
        for _ in range(times):
            start = time.perf_counter()
            session.get(url).raise_for_status()
            seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def illumap(label, *arguments, **variables):
    with timed(label):
        subprocess.run([*ILLUMAP, *arguments], env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)


with tempfile.TemporaryDirectory() as scratch:
    folder, random = Path(scratch), np.random.default_rng(0)
    np.savetxt(folder / "rows.csv", random.random((SAMPLES, 4)), delimiter=",", header="a,b,cost,size", comments="")
    with serving("search", "--workers", "0", data=folder / "data") as (search, _):
        study = search.create_study(**STUDY, start_from=folder / "rows.csv")
        os.environ["ILLUMAP_URL"] = search.url
        with serving("studio") as (studio, _):
            for path, times in (("", 500), ("/samples?limit=10000", 10)):
                own, forwarded = (median_ms(f"{c.url}/v1/studies/{study.id}{path}", times) for c in (search, studio))
                print(f"GET /v1/studies/ID{path:21} {own:7.1f} ms, and {forwarded:.1f} ms through the studio")

    with Context(Settings(data=folder / "data")).store.begin() as connection:
        for id in map(str, range(FLOWS)):
            connection.execute(simulations.insert().values(id=id, state="done", created=0, settings={}, shape=b""))
            connection.execute(flows.insert().values(id=id, arrays=random.bytes(2**20)))
    print(f"A store of {SAMPLES:,} samples and {FLOWS} fields of 1 MiB:")
    illumap("backup of SQLite", "backup", folder / "backup", "--data", folder / "data")
    stores = {"SQLite": f"sqlite:///{folder}/restored"} | dict(zip(["PostgreSQL"], sys.argv[1:], strict=False))
    for name, url in stores.items():
        illumap(f"restore into {name}", "restore", folder / "backup", ILLUMAP_DATABASE_URL=url)
        if name != "SQLite":
            illumap(f"backup of {name}", "backup", folder / name, ILLUMAP_DATABASE_URL=url)
        illumap(f"prune {name}", "prune", "--older-than", "0", ILLUMAP_DATABASE_URL=url)
