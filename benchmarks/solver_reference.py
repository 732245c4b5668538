"""Compare the CPU engine with the 17 shapes that the thesis's author simulated. Exits with 1 on a miss."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

from illumap.cfd.solver import cpu, thesis_flow

SHAPES = Path(__file__).resolve().parents[2] / "shared/data/flow/reference-shapes.json"
TOLERANCES = {"u_max": 0.07, "enstrophy": 0.15}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--shapes", type=Path, default=SHAPES)
    options = parser.parse_args()
    if not options.shapes.exists():
        print(f"Skipped: the reference shapes are not at {options.shapes}. Name the file with --shapes.")
        return 0

    print(f"{'shape':12}" + "".join(f"{name:>11}{'reference':>11}{'error':>8}" for name in TOLERANCES))
    errors: dict[str, list[float]] = {name: [] for name in TOLERANCES}
    for shape in json.loads(options.shapes.read_text()):
        mask = np.array([list(row) for row in shape["mask"]]) == "1"
        run = cpu.simulate(thesis_flow(mask, steps=options.steps))
        line = f"{shape['name']:12}"
        for name in TOLERANCES:
            mean = getattr(run, name)[run.step > options.steps / 2].mean()
            errors[name].append(mean / shape[name] - 1)
            line += f"{mean:11.4f}{shape[name]:11.4f}{errors[name][-1]:+8.1%}"
        print(line, flush=True)

    missed = False
    for name, limit in TOLERANCES.items():
        worst, rms = np.abs(errors[name]).max(), np.sqrt(np.square(errors[name]).mean())
        print(f"{name}: worst {worst:.1%} (limit {limit:.0%}), root mean square {rms:.1%}")
        missed |= worst > limit
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
