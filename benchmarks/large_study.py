"""A MAP-Elites study of the sphere with every sample stored: its time and memory, and the time to read it.

python benchmarks/large_study.py 100000 1000000
"""

import sys
import tempfile
from pathlib import Path

from local import serving, timed

for budget in map(int, sys.argv[1:] or [1_000_000]):
    with serving("search") as (client, usage), tempfile.TemporaryDirectory() as folder:
        with timed(f"Run {budget:,} evaluations"):
            study = client.create_study(problem="sphere", strategy="map-elites", budget=budget)
            while study.status(wait=0.5).state in ("queued", "running"):
                pass
        with timed("  read the archive for the first time"):
            study.archive()
        with timed("  read it again"):
            study.archive()
        with timed("  page through the samples"):
            assert sum(1 for _ in study.samples()) == budget
        with timed("  download samples.csv"):
            study.download("samples.csv", Path(folder, "samples.csv"))
        with timed("  export"):
            file = study.download("export", Path(folder, "export"))
        with timed(f"  import ({file.stat().st_size / 1e6:.0f} MB)"):
            assert client.import_study(file).status().evaluations == budget
        usage.report()
