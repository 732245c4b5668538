import io
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from illumap.cfd import worker
from illumap.cfd.masks import mask_of, pack_mask
from illumap.cfd.solver import cpu, thesis_flow
from illumap.cfd.thesis import preset
from illumap.client import Refusal
from illumap.context import Context
from illumap.contracts.simulations import Shape
from illumap.jobs.job import Job
from illumap.settings import Settings
from illumap.store.records import find
from illumap.store.tables import simulations
from support import CIRCLE, eventually, problem

SHAPES = [{"genome": CIRCLE}, {"mask": [[1] * 20] * 10}, {"outline": [[0, 0], [0.5, 0], [0.1, 0.7]]}]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_result_is_the_solvers_mean_over_the_last_half(client, shape):
    simulation = client.simulate(shape, preset="thesis", steps=2000)
    run = cpu.simulate(thesis_flow(mask_of(Shape(**shape)), steps=2000))
    result, series = simulation.result, client.series(simulation.id)
    assert series.step == list(range(50, 2001, 50))
    assert series.u_max == run.u_max.tolist()
    assert result.u_max == pytest.approx(run.u_max[20:].mean())
    assert result.enstrophy == pytest.approx(run.enstrophy[20:].mean())
    assert 0 < result.u_max_se < 0.2 * result.u_max
    assert 0 < result.enstrophy_se < 0.2 * result.enstrophy
    assert result.engine == "cpu"


def test_there_is_a_picture(server):
    simulation = server.client.simulate({"genome": CIRCLE}, preset="thesis", steps=2000)
    picture = Image.open(io.BytesIO(server.get(simulation.picture).content))
    assert len(np.unique(np.asarray(picture.convert("L")))) > 100


def test_the_same_request_is_simulated_once(server):
    body = {"shape": {"genome": CIRCLE}, "preset": "thesis", "steps": 1050}
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: server.post("/v1/simulations", body), range(8)))
    assert {reply.status_code for reply in replies} == {202}
    (id,) = {reply.json()["id"] for reply in replies}
    first = server.client.simulation(id, wait=60)
    as_mask = {"mask": mask_of(Shape(genome=CIRCLE)).astype(int).tolist()}
    assert server.client.start_simulation(as_mask, preset="thesis", steps=1050) == first  # down to the seconds it took
    assert server.client.start_simulation(as_mask, preset="thesis", steps=1100).id != id


def test_a_cancelled_simulation_frees_its_core_and_can_be_posted_again(client):
    shapes = [{"genome": [radius] * 8 + [0] * 8} for radius in (0.3, 0.4)]
    ids = [client.start_simulation(shape, preset="thesis", steps=2_000_000).id for shape in shapes]
    eventually(lambda: all(client.simulation(id).steps_done for id in ids))
    assert [client.cancel_simulation(id).state for id in ids] == ["cancelled"] * 2
    assert client.simulation(client.start_simulation(shapes[0], preset="thesis", steps=100).id, wait=60).state == "done"
    with pytest.raises(Refusal, match="cancelled"):
        client.series(ids[0])
    assert client.start_simulation(shapes[0], preset="thesis", steps=2_000_000).state in ("queued", "running")
    client.cancel_simulation(ids[0])


def test_a_killed_workers_simulation_goes_to_another(server):
    started = server.client.start_simulation({"genome": CIRCLE}, preset="thesis", steps=30_000)
    eventually(lambda: server.client.simulation(started.id).state == "running")
    for process in server.workers("cpu"):
        process.kill()
    assert server.client.simulate({"genome": CIRCLE}, preset="thesis", steps=30_000).steps_done == 30_000


def test_a_worker_stays_under_500_mb(server):
    server.client.simulate({"genome": CIRCLE}, preset="thesis", steps=2000)
    sizes = [process.memory_info().rss for process in server.workers("worker") if "lettuce" not in process.cmdline()]
    assert len(sizes) == 5
    assert max(sizes) < 500e6


def test_a_diverged_run_fails_with_its_reason_and_is_not_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(
        preset, "thesis_flow", lambda *a, **k: replace(thesis_flow(*a, **k), speed=0.4, smagorinsky=1e-6)
    )
    context = Context(Settings(data=tmp_path))
    columns = {"settings": {"preset": "thesis", "most_steps": 2000}, "shape": pack_mask(mask_of(Shape(genome=CIRCLE)))}
    with context.store.begin() as connection:
        context.queues.submit(connection, "test", simulations, "a", **columns)
    worker.handlers(context)[0].run(Job(context.store, simulations, "a", 0))
    with context.store.begin() as connection:
        context.queues.submit(connection, "test", simulations, "a", **columns)
    row = find(context.store, simulations, "a")
    assert (row.state, row.result, row.attempt) == ("failed", None, 0)
    assert "diverged" in row.reason


def test_the_lettuce_engine_gives_the_same_result(client):
    pytest.importorskip("lettuce")
    ours, theirs = (
        client.simulate(SHAPES[2], preset="thesis", steps=200, engine=engine).result for engine in ("cpu", "lettuce")
    )
    assert (ours.engine, theirs.engine) == ("cpu", "lettuce")
    assert (ours.u_max, ours.enstrophy) == pytest.approx((theirs.u_max, theirs.enstrophy), rel=1e-4)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"shape": {"mask": []}}, "shape.mask: the mask is empty"),
        ({"shape": {"mask": [[]]}}, "shape.mask: the mask is empty"),
        ({"shape": {"mask": [[0] * 64] * 64}}, "shape.mask: the mask is empty"),
        ({"shape": {"mask": [[1] * 65] * 64}}, "64 x 65 cells is too large"),
        ({"shape": {"mask": [[1, 1], [1]]}}, "row 1 has 1 cells"),
        ({"shape": {"mask": [[2]]}}, "shape.mask.0.0"),
        ({"shape": {"mask": [[float("nan")]]}}, "NaN"),
        ({"shape": {"outline": []}}, "the outline is empty"),
        ({"shape": {"outline": [[0, 0], [0.5, 0], [1, 0]]}}, "its mask is empty"),
        ({"shape": {"outline": [[0, 0], [0, 0], [0, 0]]}}, "its mask is empty"),
        ({"shape": {"outline": [[0, 0], [20, 0], [0, 30]]}}, "20 x 30 m, too large"),
        ({"shape": {"outline": [[0, 0], [float("inf"), 0], [0, 1]]}}, "shape.outline.1.0: NaN and infinity"),
        ({"shape": {"outline": [[0, 0, 0], [1, 0, 0], [0, 1, 0]]}}, "shape.outline.0"),
        ({"shape": {"genome": [float("nan"), *CIRCLE[1:]]}}, "shape.genome.0: NaN"),
        ({"shape": {"genome": CIRCLE[1:]}}, "the length is 15; give 16"),
        ({"shape": {"genome": [2, *CIRCLE[1:]]}}, "r0 is 2"),
        ({"shape": {}}, "exactly one"),
        ({"shape": {"genome": CIRCLE, "mask": [[1]]}}, "exactly one"),
        ({"shape": {"genome": CIRCLE}, "steps": 10**9}, "steps"),
        ({"shape": {"genome": CIRCLE}, "preset": "tunnel"}, "'thesis'"),
        ({"shape": {"genome": CIRCLE}, "stpes": 100}, "stpes: there is no such field"),
        ({}, "shape: this is required"),
    ],
)
def test_bad_input_is_refused_with_its_cause(server, body, cause):
    assert cause in problem(server.post("/v1/simulations", data=json.dumps({"preset": "thesis"} | body)), 422)


@pytest.mark.parametrize("path", ["nothing", "nothing/series", "nothing/flow.png", "%00", "nothing?wait=30"])
def test_an_unknown_id_is_named(server, path):
    assert "unknown id: there is no simulation" in problem(server.get(f"/v1/simulations/{path}"), 404)
