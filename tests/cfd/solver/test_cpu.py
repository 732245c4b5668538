"""The CPU engine against a plain NumPy solver written from the definition."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from illumap.cfd.solver import Diverged, Flow, cpu, thesis_flow

C = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
W = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)[:, None, None]
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)


def equilibrium(rho, u):
    cu = np.einsum("qa,axy->qxy", C, u)
    return W * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * (u**2).sum(0))


def velocity(f):
    return np.einsum("qa,qxy->axy", C, f) / f.sum(0)


def plain_fields(flow):
    """The velocity at each sample, in float64."""
    f = equilibrium(1, flow.start_velocity().astype(float))
    for step in range(1, flow.steps + 1):
        rho = f.sum(0)
        away = f - equilibrium(rho, velocity(f))
        flux = np.einsum("qa,qb,qxy->abxy", C, C, away)
        tau = flow.tau
        for _ in range(2):
            strain = flux / (2 * rho / 3 * tau)
            tau = flow.tau + 3 * flow.smagorinsky**2 * (strain**2).sum((0, 1))
        f = np.where(flow.solid, f[OPPOSITE], f - away / tau)
        f[:, :1] = equilibrium(1, np.array([flow.speed, 0])[:, None, None])
        f = np.array([np.roll(f[q], C[q], (0, 1)) for q in range(9)])
        if step % flow.interval == 0:
            yield velocity(f)


def enstrophy(u):
    curl = (np.roll(u[0], -1, 1) - np.roll(u[0], 1, 1)) / 2 - np.gradient(u[1], axis=0)
    return (curl**2).sum()


def scattered(nx, ny, seed=0, **options):
    """A flow with solid cells anywhere, the edges included, in about half of the columns."""
    rng = np.random.default_rng(seed)
    solid = (rng.random((nx, ny)) < 0.15) & (rng.random((nx, 1)) < 0.5)
    solid[0] = False
    return Flow(solid, **{"speed": 0.05, "tau": 0.52, "steps": 20, "interval": 10, "seed": seed} | options)


def assert_plain(flow):
    run, fields = cpu.simulate(flow), list(plain_fields(flow))
    np.testing.assert_allclose(run.velocity, fields[-1], rtol=0, atol=2e-6)
    np.testing.assert_allclose(run.u_max, [u[0].max() for u in fields], rtol=0, atol=2e-6)
    np.testing.assert_allclose(run.enstrophy, [enstrophy(u) for u in fields], rtol=1e-4, atol=1e-9)


@quick
@given(nx=st.integers(3, 40), ny=st.integers(3, 70), seed=st.integers(0, 999))
@example(nx=3, ny=3, seed=1)
@example(nx=9, ny=16, seed=1)
@example(nx=45, ny=1031, seed=1)  # several blocks in a sweep
def test_any_grid_matches_the_definition(nx, ny, seed):
    assert_plain(scattered(nx, ny, seed))


def test_the_eddy_viscosity_matches_the_definition_where_it_dominates():
    assert_plain(scattered(30, 21, speed=0.12, tau=0.5005, smagorinsky=2.0))


@quick
@given(nx=st.integers(3, 40), ny=st.integers(3, 70), seed=st.integers(0, 999))
def test_a_mirrored_body_gives_the_mirrored_flow(nx, ny, seed):
    flow = scattered(nx, ny, seed, perturbation=0)
    ux, uy = cpu.simulate(flow).velocity
    mirrored = cpu.simulate(replace(flow, solid=flow.solid[:, ::-1])).velocity
    np.testing.assert_allclose(mirrored[:, :, ::-1], [ux, -uy], rtol=0, atol=2e-6)


def test_a_run_has_a_sample_every_interval_and_depends_only_on_the_flow():
    flow = thesis_flow(np.tri(64, dtype=bool), steps=200)
    run, again, reseeded = cpu.simulate(flow), cpu.simulate(flow), cpu.simulate(replace(flow, seed=1))
    assert run.step.tolist() == [50, 100, 150, 200]
    assert run.u_max.shape == run.enstrophy.shape == (4,)
    assert (run.velocity.shape, run.velocity.dtype) == ((2, 300, 200), np.float32)
    assert run.u_max[-1] == run.velocity[0].max()
    np.testing.assert_array_equal(run.velocity, again.velocity)
    assert not np.array_equal(run.velocity, reseeded.velocity)


def test_the_sampling_interval_leaves_the_flow_alone():
    flow = scattered(120, 300, steps=200, interval=200)
    np.testing.assert_array_equal(cpu.simulate(flow).velocity, cpu.simulate(replace(flow, interval=2)).velocity)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"speed": np.nan}, "non-finite"),
        ({"speed": 0.7, "interval": 2}, "speed of"),
        ({"speed": 0.4, "tau": 0.500001, "smagorinsky": 1e-6, "steps": 5000, "interval": 1000}, "non-finite"),
    ],
)
def test_divergence_names_its_step_and_reason(options, reason):
    with pytest.raises(Diverged, match=rf"step \d+: .*{reason}"):
        cpu.simulate(scattered(40, 30, **options))


@pytest.mark.parametrize(("factor", "reason"), [(np.nan, "non-finite"), (np.inf, "non-finite"), (3, "density")])
def test_one_bad_cell_is_noticed(factor, reason):
    lattice = cpu.CpuLattice(scattered(20, 37))
    lattice.f[10, 2, :, 3] *= factor
    assert reason in lattice.advance(0).fault()


def test_progress_rises_to_the_last_step():
    seen = []
    cpu.simulate(scattered(20, 20, steps=500), on_progress=seen.append)
    assert seen == sorted(set(seen))
    assert (seen[0], seen[-1]) == (10, 500)


def test_raising_from_progress_cancels():
    def cancel(step):
        raise InterruptedError(step)

    with pytest.raises(InterruptedError, match=r"^50$"):
        cpu.simulate(thesis_flow(np.tri(64, dtype=bool), steps=10_000_000), on_progress=cancel)


def test_a_changing_number_of_cores_gives_the_same_bits():
    flow = scattered(701, 1003, steps=250, interval=50)
    answers = iter([2, 6, 1, 0, 64])
    shared, alone = cpu.simulate(flow, cores=lambda: next(answers)), cpu.simulate(flow)
    assert next(answers, None) is None
    for name in ("velocity", "u_max", "enstrophy"):
        np.testing.assert_array_equal(getattr(shared, name), getattr(alone, name))


def test_a_small_grid_asks_for_no_cores():
    asked = []
    cpu.simulate(scattered(150, 100, steps=100, interval=50), cores=lambda: asked.append(1) or 2)
    assert not asked
