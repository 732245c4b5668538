import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from illumap.cfd.engines import queue_of
from illumap.cli.apps import app_of
from illumap.client import Refusal
from illumap.context import Context
from illumap.jobs.heartbeat import Heartbeat
from illumap.settings import Settings
from illumap.store.database import connect
from illumap.store.tables import simulations
from support import BOWL, Server, eventually, problem

WIND = {"problem": "wind-thesis", "simulation": {"steps": 200}, "strategy": {"name": "sphen", "generations": 16}}


def test_a_wind_study_records_its_simulations_while_fifty_clients_wait(server):
    client = server.client
    study = client.create_study(**WIND, budget=48)
    with ThreadPoolExecutor(50) as pool:
        waiting = [pool.submit(study.wait) for _ in range(50)]
        assert server.get("/healthz").ok
    assert {call.result().evaluations for call in waiting} == {48}
    samples = list(study.samples())
    assert [sample.id for sample in samples] == list(range(48))
    for sample in samples[::8]:
        simulation = client.simulate({"genome": list(sample.parameters.values())}, preset="thesis", steps=200)
        assert (sample.simulation, sample.values["u_max"]) == (simulation.id, simulation.result.u_max)
    assert "u_max" in study.progress()[-1].errors


def test_a_new_study_keeps_the_live_workers_busy_with_at_most_a_third_of_its_budget(tmp_path):
    context = Context(Settings(data=tmp_path, heartbeat_timeout=600))
    web = app_of(context, ["search"]).test_client()

    def overlap(cpu=0, cuda=0, **fields):
        for engine in ["cpu"] * cpu + ["cuda"] * cuda:
            Heartbeat(context.store, [queue_of(engine)], timeout=600).beat()
        made = web.post("/v1/studies?paused=true", json={"problem": "wind-thesis", **fields})
        return made.json["definition"]["strategy"]["overlap"]

    assert [overlap(cpu=2), overlap(cpu=10), overlap(cuda=2)] == [8, 24, 32]
    assert [overlap(budget=60), overlap(strategy={"overlap": 3}), overlap(strategy="expected-gain")] == [20, 3, 42]


def test_a_shape_that_covers_no_cell_is_a_failed_sample(client):
    study = client.create_study(**WIND, budget=1)
    names = [parameter.name for parameter in study.status().definition.parameters]
    study.add_designs([dict(zip(names, [0.01] * 8 + [0] * 8, strict=True))])
    assert (study.wait().evaluations, study.status().failed) == (2, 1)
    assert any("covers the centre of no cell" in (sample.reason or "") for sample in study.samples())


def test_pausing_a_wind_study_frees_the_cores(client):
    study = client.create_study(**WIND | {"simulation": {"steps": 1_999_950}}, budget=4)

    def states():
        return [simulation.state for simulation in client.simulations() if simulation.steps == 1_999_950]

    eventually(lambda: len(states()) == 4)
    study.pause()
    eventually(lambda: states() == ["cancelled"] * 4)
    study.resume()
    eventually(lambda: "cancelled" not in states())
    study.delete()
    eventually(lambda: states() == ["cancelled"] * 4)


def test_a_lost_simulation_is_no_sample_and_costs_no_budget(server):
    store = connect(Settings(data=server.data))
    study = server.client.create_study(**WIND | {"simulation": {"steps": 1_999_900}}, budget=1)
    c = simulations.c
    active = c.state.in_(["queued", "running"])

    def lose_it():
        with store.begin() as connection:
            lost = simulations.update().where(active).values(state="failed", reason="workers were lost")
            connection.execute(lost)
        return study.status().state == "failed"

    eventually(lose_it)
    ended = study.status()
    assert "in a row were lost" in ended.reason
    assert (ended.evaluations, list(study.samples())) == (0, [])
    with store.connect() as connection:
        assert connection.scalar(sa.select(sa.func.count()).where(c.reason == "workers were lost")) >= 8


@pytest.mark.parametrize("strategy", ["auto", "sphen", "sail", "map-elites", "cma-mae"])
def test_an_extended_study_equals_one_that_had_the_budget_from_the_start(client, strategy):
    definition = {"problem": "polygons", "strategy": {"name": strategy, "generations": 8}}
    whole, extended = (client.create_study(**definition, budget=budget) for budget in (48, 32))
    extended.wait()
    assert extended.set_budget(48).state == "running"
    assert whole.wait().evaluations == extended.wait().evaluations == 48
    assert list(whole.samples()) == list(extended.samples())
    with pytest.raises(Refusal, match="48 trials are handed out"):
        whole.set_budget(47)


def test_pause_cancel_resume_and_delete(server):
    study = server.client.create_study(problem="sphere", budget=10_000_000)
    eventually(lambda: study.status().evaluations)
    paused = study.pause()
    assert paused.paused
    assert study.status(wait=1).evaluations == paused.evaluations
    study.resume()
    eventually(lambda: study.status().evaluations > paused.evaluations)
    cancelled = study.cancel()
    with pytest.raises(Refusal, match="cancelled"):
        study.wait()
    assert [sample.id for sample in study.samples()] == list(range(cancelled.evaluations))
    study.delete()
    assert "no study" in problem(server.get(f"/v1/studies/{study.id}/samples"), 404)


def test_lists_are_paged(server):
    study = server.client.create_study(problem="arm", strategy="map-elites", budget=25)
    study.wait()
    path, ids = f"/v1/studies/{study.id}/samples?limit=10", []
    while path:
        page = server.get(path).json()
        path = page["next"]
        ids.append([sample["id"] for sample in page["samples"]])
    assert ids == [list(range(10)), list(range(10, 20)), list(range(20, 25))]


def test_services_on_their_own_ports_share_one_store(tmp_path):
    with (
        Server(tmp_path, "cfd", "--workers", "1") as cfd,
        Server(tmp_path, "surrogate") as surrogate,
        Server(tmp_path, "search", cfd_url=cfd.url, surrogate_url=surrogate.url) as search,
    ):
        assert search.client.create_study(**WIND, budget=40).wait().evaluations == 40
        problem(search.get("/v1/simulations"), 404)
        assert len(list(cfd.client.simulations())) > 30


def parameter(**fields):
    return BOWL | {"parameters": [{"name": "a", **fields}]}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "name a built-in problem"),
        ({"problem": "rain"}, "choose from wind"),
        ({"problem": "sphere", "strategy": "luck"}, "'sphen'"),
        ({"problem": "sphere", "budget": 0}, "budget"),
        ({"problem": "sphere", "strategy": "sphen", "budget": 5000}, "at most 4,096 samples"),
        ({"problem": "sphere", "simulation": {}}, "only the problem wind or wind-thesis"),
        ({"problem": "wind", "strategy": "sail"}, "sail needs"),
        ({"problem": "wind", "features": [{"name": "height"}]}, "no value 'height'"),
        ({"problem": "wind", "parameters": BOWL["parameters"]}, "r0 to r7"),
        ({"problem": "wind-thesis", "parameters": BOWL["parameters"]}, "r0 to r7"),
        (parameter(low=1, high=0), "must be below high"),
        (parameter(low=float("nan"), high=0), "NaN"),
        (parameter(low=0, high=1, log=True), "above 0"),
        (parameter(low=0.5, high=3, integer=True), "whole"),
        (parameter(choices=["x", "x"]), "twice"),
        (parameter(), "needs low and high"),
        (BOWL | {"parameters": BOWL["parameters"] * 2}, "'a' 2 times"),
        (BOWL | {"features": [{"name": n} for n in "cdefghi"]}, "at most 6"),
        (BOWL | {"features": [{"name": n, "bins": 100} for n in "cde"]}, "1,000,000 cells"),
        (BOWL | {"constraints": [{"name": "c"}]}, "needs low, high or both"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(server, body, cause):
    assert cause in problem(server.post("/v1/studies", data=json.dumps(body)), 422)
