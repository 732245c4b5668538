"""Flows with known answers, through the open preset's own collision, walls, grids and sponge."""

import numpy as np

from illumap.cfd.solver import cpu, open_air
from illumap.cfd.solver.cpu.layout import MARGIN
from illumap.cfd.solver.nest import RIM, ROWS, OpenFlow
from illumap.cfd.solver.walls import Walls, enclosed


def circle(radius, centre=0j, points=720):
    ring = centre + radius * np.exp(2j * np.pi * (np.arange(points + 1) % points) / points)
    return np.column_stack([ring.real, ring.imag])


def schaefer_turek(reynolds, cells, speed):
    """The channel of Schäfer and Turek (1996), with `cells` across the cylinder and the mean inflow `speed`."""
    height, nx = 4.1 * cells, 2 * round(11 * cells + cells) + 4
    grid, origin = (nx, ROWS * int(height // ROWS + 2)), np.array([1.5, 1.5])
    channel = origin + np.array([(0, 0), (2 * nx, 0), (2 * nx, height), (0, height), (0, 0)])
    cylinder = circle(cells / 2) + origin + 2 * cells

    def inflow(y):
        return 6 * speed * np.clip((y - origin[1]) * (origin[1] + height - y), 0, None) / height**2

    walls, solid = Walls.of([cylinder, channel], grid), enclosed([cylinder], grid)
    air = enclosed([channel], grid) & ~solid
    inlet = (walls.ring == 1) & (walls.points[:, 0] < origin[0] + 1e-3) & air[tuple(walls.cell.T)]
    walls = walls.blowing(np.outer(inlet * inflow(walls.points[:, 1]), (1, 0)))
    x, y = np.indices(grid)
    start = np.zeros((5, *grid), np.float32)
    start[0], start[1] = 1, inflow(y) * air
    return OpenFlow(
        start=start,
        walls=walls,
        watched=(walls.ring == 0) & air[tuple(walls.cell.T)],
        keep=np.where(air | solid, open_air.sponge(nx - 1 - x, 2 * cells), 0).astype(np.float32),
        speed=speed,
        tau=0.5 + 3 * speed * cells / reynolds,
        mixing=np.zeros((1, *grid)),  # these flows are laminar
    )


def forces(flow, cells, *, settle, passes, engine=cpu):
    """Times in passes of the cylinder, and the coefficients of drag and lift."""
    lattice, interval = engine.OpenLattice(flow), 2 * round(cells / flow.speed / 20)
    lattice.advance(10 * settle * interval)
    snapshots = [lattice.advance(interval)[::2] for _ in range(10 * passes)]
    steps, force = map(np.array, zip(*snapshots, strict=True))
    return steps * flow.speed / cells, *(force.T / (flow.speed**2 * cells / 2))


def steady_drag(cells, speed=0.02):
    return forces(schaefer_turek(20, cells, speed), cells, settle=30, passes=10)[1].mean()


def strouhal(cells, speed=0.04):
    times, _, lift = forces(schaefer_turek(100, cells, speed), cells, settle=70, passes=20)
    lift = lift - lift.mean()
    rising = np.flatnonzero((lift[:-1] < 0) & (lift[1:] >= 0))
    crossings = times[rising] - lift[rising] / np.diff(lift)[rising] * (times[1] - times[0])
    return 1 / np.diff(crossings).mean()


def taylor_green_error(cells):
    """The velocity's relative error once a Taylor-Green vortex has lost half its speed, under diffusive scaling."""
    pad, tau, speed, k = 16, 0.6, 1.6 / cells, 2 * np.pi / cells
    x, y = k * np.indices((cells + 2 * pad, cells))
    u = speed * np.array([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)])
    density = 1 + 0.75 * speed**2 * (np.cos(2 * x) + np.cos(2 * y))
    stretch = -2 / 3 * tau * speed * k * np.cos(x) * np.cos(y)
    walls = Walls.of([], x.shape)
    start = np.array([density, *u, stretch, 0 * x], np.float32)
    lattice = cpu.OpenLattice(OpenFlow(start, walls, walls.ring > 0, np.ones(x.shape, np.float32), 0, tau, 0 * x[None]))

    rate = 2 * k**2 * (tau - 0.5) / 3
    for _ in range(round(np.log(2) / rate / pad)):
        step, velocity, _ = lattice.advance(pad)
        # The grid wraps only in y. Columns that its ends have spoilt are copied from a period away.
        f = lattice.f[0, MARGIN:]
        f[:pad], f[pad + cells : cells + 2 * pad] = f[cells : cells + pad], f[pad : 2 * pad]
    exact = (u * np.exp(-rate * step))[:, pad:-pad]
    return np.linalg.norm(velocity[:, pad:-pad] - exact) / np.linalg.norm(exact)


def echo(kind, cells=20, levels=open_air.LEVELS):
    """What is left in the finest grid after a pulse of `sound` or a `vortex` has gone, over its first peak speed.

    It is watched until the vortex has reached the far outlet, and sound has had time to come back from there.
    """
    site = circle(cells / 2)
    flow = open_air.open_flow([], [], extent := open_air.Extent.around(site, cells), width=cells, levels=levels)
    x, y = (np.indices(flow.grid) - extent.middle[:, None, None]) / (cells / 4)
    bump = np.exp(-(x * x + y * y) / 2)
    flow.start[2] = 0
    if kind == "sound":
        flow.start[0] += 0.05 * bump
    else:
        flow.start[1:3] += flow.speed * np.array([-y, x]) * bump
    lattice, wind = cpu.OpenLattice(flow), np.array([flow.speed, 0])[:, None, None]
    interval = 2**levels
    passes = np.arange(1, 100 * cells / flow.speed // interval) * interval * flow.speed / cells
    left = np.array([np.hypot(*lattice.advance(interval).velocity - wind)[RIM:-RIM, RIM:-RIM].max() for _ in passes])
    return left[passes > (1.5 if kind == "sound" else 6)].max() / left.max()
