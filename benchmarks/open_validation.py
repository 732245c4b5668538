"""Hold the open preset against known flows, against itself, and against its budget. Exits with 1 on a miss.

python benchmarks/open_validation.py [known] [changes] [passages] [ranks] [stability] [cost]    # by default all
"""

import statistics
import sys
import time
from functools import cache
from itertools import product
from unittest.mock import patch

import numpy as np
import shapely
from scipy.stats import kendalltau

import open_cases
from illumap.cfd.openair import preset
from illumap.cfd.openair.domain import GRADES
from illumap.cfd.presets import Solver
from illumap.cfd.solver import Diverged, cpu, open_air, thesis_flow
from illumap.contracts.simulations import SimulationRequest
from illumap.outlines import GENE_HIGH, GENE_LOW, express

WIDTH = 40  # metres
SHAPES = {
    "circle": shapely.Polygon(open_cases.circle(WIDTH / 2)),
    "square": shapely.box(-WIDTH / 2, -WIDTH / 2, WIDTH / 2, WIDTH / 2),
    "star": shapely.Polygon(open_cases.circle(WIDTH / 2, points=8) * ([[1], [0.4]] * 4 + [[1]])),
}


def region(polygon):
    return {"outline": shapely.get_coordinates(polygon).tolist()}


@cache
def simulate(polygon, fidelity="standard", *, plot=None, direction=180, margins=1):
    """As a worker does it. `margins` multiplies the length and the height of every grid."""
    site = {"wind": [{"direction": direction}], "plot": plot and region(plot)}
    request = SimulationRequest(shape=region(polygon), fidelity=fidelity, site=site)
    with patch.object(open_air, "MARGINS", (open_air.MARGINS + 0.5) * margins - 0.5):
        return solve(request)


def solve(request):
    return preset.solve(preset.prepare(request, None), Solver("cpu", cpu, None), None, lambda _: None).result


def random_shapes(count, seed):
    """Eight-point polygons that don't cross themselves. Each is simulated at its own width, so size tells nothing."""
    rng, shapes = np.random.default_rng(seed), []
    while len(shapes) < count:
        polygon = shapely.Polygon(WIDTH * express(rng.uniform(GENE_LOW, GENE_HIGH)[None])[0])
        shapes += [polygon] * polygon.is_valid
    return shapes


def known():
    drag, frequency = open_cases.steady_drag(30), open_cases.strouhal(30)
    yield (
        f"Schäfer-Turek drag at Re 20: {drag:.4f}, {drag / 5.5795 - 1:+.2%} from 5.5795",
        abs(drag / 5.5795 - 1) < 0.02,
    )
    yield f"Schäfer-Turek Strouhal number at Re 100: {frequency:.4f}, of 0.295 to 0.305", 0.295 <= frequency <= 0.305
    errors = np.array([open_cases.taylor_green_error(cells) for cells in (16, 32, 64)])
    orders = -np.diff(np.log2(errors))
    yield f"Taylor-Green errors at 16, 32 and 64 cells: {errors}, orders {orders.round(2)}", orders.min() > 1.8
    for kind in ("sound", "vortex"):
        yield f"left in the finest grid of a {kind}: {(left := open_cases.echo(kind)):.2%}", left < 0.02
    (square,) = simulate(SHAPES["square"]).directions
    print(f"A square: drag {square.drag:.2f} ± {square.drag_se:.2f} and Strouhal number {square.strouhal:.3f}")


def changes():
    for name, shape in SHAPES.items():
        usual, half = simulate(shape), simulate(shape).cell_m / 2
        plot = shape.envelope.buffer(2 * half, join_style="mitre")  # it holds the grid in place
        changed = {
            "fine fidelity": simulate(shape, "fine"),
            "twice the domain": simulate(shape, margins=2),
            "half a cell aside": simulate(shapely.affinity.translate(shape, half, half), plot=plot),
            "turned by 37°": simulate(shapely.affinity.rotate(shape, -37, (0, 0)), direction=180 + 37),
        }
        print(f"{name}: speed-up {usual.speedup:.3f} ± {usual.speedup_se:.3f}")
        for change, result in changed.items():
            moved = result.speedup / usual.speedup - 1
            yield f"{name}, {change}: {moved:+.1%} in {result.cpu_seconds:.0f} s", abs(moved) < 0.05


def passages():
    """Two blocks of 20 x 40 m, with the wind at 35° to the gap between them, and along it."""
    for direction, gap in product((215, 180), (6, 3)):
        blocks = {"polygons": [region(shapely.box(x, 0, x + 20, 40)) for x in (0, 20 + gap)]}
        zone = {"name": "gap", **region(shapely.box(20, 15, 20 + gap, 25))}
        site = {"zones": [zone], "wind": [{"direction": direction}]}
        *coarser, fine = (solve(SimulationRequest(shape=blocks, site=site, fidelity=f)) for f in GRADES)
        print(f"A gap of {gap} m, wind from {direction}°: {(wanted := fine.zones['gap'].speedup):.2f} at fine")
        for result in coarser:
            moved = (found := result.zones["gap"].speedup) / wanted - 1
            yield (
                f"{result.fidelity}, with cells of {result.cell_m:.2g} m: {found:.2f}, {moved:+.0%}",
                abs(moved) < 0.15,
            )


def ranks():
    draft, standard = np.array([[simulate(s, f).speedup for s in random_shapes(30, 5)] for f in ("draft", "standard")])
    tau, worst = kendalltau(draft, standard).statistic, np.abs(draft / standard - 1).max()
    yield f"draft against standard on 30 shapes: τ = {tau:.2f}, and at most {worst:.1%} apart", tau >= 0.8


def stability():
    results = []
    for shape in random_shapes(200, 6):
        try:
            results.append(simulate(shape, "draft"))
        except Diverged as diverged:
            print(shape, diverged)
    converged = sum(result.converged for result in results)
    yield f"of 200 shapes at draft, {200 - len(results)} diverged and {converged} converged", len(results) == 200


def cost():
    """From a request to the stored form of its result, beside the solver alone on the thesis grid."""
    flow, seconds = thesis_flow(np.hypot(*np.mgrid[:64, :64] - 31.5) < 20, steps=100_000), []
    simulate(SHAPES["circle"], "draft")  # compiles
    for _ in range(3):
        start = time.perf_counter()
        cpu.simulate(flow)
        seconds.append(time.perf_counter() - start)
    print(f"A thesis simulation: {(thesis := statistics.median(seconds)):.2f} s")
    for fidelity, count, limit in (("draft", 30, 0.5), ("standard", 10, 6)):
        shares = {True: [], False: []}
        for shape in random_shapes(count, 7):
            start = time.perf_counter()
            converged = simulate(shape, fidelity).converged
            shares[converged].append((time.perf_counter() - start) / thesis)
        print(f"{fidelity}: those that did not converge cost {np.round(shares[False], 2)} of it")
        median, most = statistics.median(shares[True]), max(shares[True])
        yield (
            f"{fidelity}: {len(shares[True])} converged, for {median:.2f} in the median, {most:.2f} at most",
            most < limit,
        )


if __name__ == "__main__":
    parts, missed = {part.__name__: part for part in (known, changes, passages, ranks, stability, cost)}, False
    for name in sys.argv[1:] or parts:
        for text, met in parts[name]():
            print(f"{'ok' if met else 'MISSED':8}{text}", flush=True)
            missed |= not met
    sys.exit(missed)
