"""Times `illumap run`, and the share of the cores' time that goes to the solver.

python benchmarks/wind_study.py wind --out FOLDER    # or any other arguments of `illumap run`
"""

import subprocess
import sys
import tempfile
import time

from illumap.cfd.machine import cores
from local import ILLUMAP, Usage, serving

with tempfile.TemporaryDirectory() as data:
    start = time.perf_counter()
    with subprocess.Popen([*ILLUMAP, "run", "--out", data, *(sys.argv[1:] or ["wind"]), "--data", data]) as process:
        usage = Usage(process.pid)
    wall = time.perf_counter() - start
    if process.returncode:
        sys.exit(process.returncode)
    with serving("--workers", "0", data=data) as (client, _):
        results = [simulation.result for simulation in client.simulations() if simulation.result]

share = sum(result.cpu_seconds for result in results) / (cores() * wall)
print(f"\n{len(results)} simulations in {wall:.0f} s on {cores()} cores, from the command's start to its end")
print(f"  {share:.1%} of the cores' time in the solver")
usage.report()
