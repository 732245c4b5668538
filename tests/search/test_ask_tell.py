import json
import subprocess
import sys
import threading
import time

import pytest

from illumap.client import Refusal
from support import BOWL, Server, bowl, eventually, problem


def results(trials):
    return [{"id": trial.id, "values": bowl(trial.parameters)} for trial in trials]


@pytest.fixture
def study(client):
    return client.create_study(**BOWL, strategy="map-elites", budget=6)


def test_a_function_is_searched_and_the_archive_holds_each_cells_best(client):
    study = client.create_study(**BOWL, budget=40)
    ended = study.evaluate(bowl, batch=4)
    assert (ended.state, ended.evaluations, ended.definition.strategy.name) == ("done", 40, "expected-gain")
    best = {}
    for sample in sorted(study.samples(), key=lambda sample: -sample.values["cost"]):
        assert sample.values == bowl(sample.parameters)
        best[min(int((sample.values["sum"] + 2) * 2 + 1e-9), 7)] = sample.values["cost"]
    elites = study.archive().elites
    assert {elite.cell: elite.values["cost"] for elite in elites} == best
    assert len(elites) == 8
    for elite in elites:  # the least cost with a given sum is half its square
        assert elite.values["cost"] < (abs(elite.centre[0]) - 0.25) ** 2 / 2 + 0.15
    assert study.ask(1) == []


@pytest.mark.parametrize("strategy", ["auto", "sphen", "map-elites", "cma-mae"])
def test_every_kind_of_parameter_with_a_constraint_and_open_ranges(client, strategy):
    def beam(p):
        assert type(p["ribs"]) is int
        if p["steel"] == "scrap":
            raise ValueError("it rusts")
        return {"mass": p["depth"] * p["ribs"], "sag": 1 / p["depth"]}

    study = client.create_study(
        parameters=[
            {"name": "depth", "low": 0.01, "high": 100, "log": True},
            {"name": "ribs", "low": 1, "high": 5, "integer": True},
            {"name": "steel", "choices": ["mild", "hard", "scrap"]},
        ],
        objective={"name": "mass", "goal": "min"},
        features=[{"name": "ribs", "bins": 5}, {"name": "sag", "bins": 3}],
        constraints=[{"name": "sag", "high": 5}],
        strategy={"name": strategy, "generations": 16},
        budget=56,
    )
    ended = study.evaluate(beam, batch=8)
    failed = [sample for sample in study.samples() if sample.reason]
    assert (ended.evaluations, ended.failed) == (56, len(failed))
    assert {(s.parameters["steel"], s.reason) for s in failed} == {("scrap", "ValueError('it rusts')")}
    elites = study.archive().elites
    assert {elite.parameters["ribs"] for elite in elites} == {1, 2, 3, 4, 5}
    assert all(elite.values["sag"] <= 5 for elite in elites)


def test_a_lost_trial_is_offered_again_and_the_first_tell_wins(study):
    lost, held = study.ask(2, lease_seconds=0.5), study.ask(4)
    time.sleep(0.5)
    assert study.ask(6) == lost
    assert study.ask(6) == []
    assert study.tell(results(lost)).accepted == [0, 1]
    late = study.tell([{"id": 0, "values": {"cost": -1, "sum": 0}}, *results(held[:1] * 2)])
    assert (late.accepted, late.ignored) == ([2], [0, 2])
    assert next(study.samples()).values == bowl(lost[0].parameters)


def test_a_repeated_ask_gets_the_same_trials_and_a_lease_can_be_ended(server, study):
    path = f"/v1/studies/{study.id}"
    first, again = (server.post(f"{path}/ask", {"count": 2}, headers={"Idempotency-Key": "k"}).json() for _ in "12")
    assert first == again
    assert len(server.post(f"{path}/leases/{first['lease']}", {"seconds": 0}).json()["trials"]) == 2
    assert [trial.id for trial in study.ask(2)] == [0, 1]
    assert server.post(f"{path}/leases/{first['lease']}", {"seconds": 0}).json()["trials"] == []
    assert [trial.id for trial in study.ask(1)] == [2]


def test_an_interrupted_evaluator_hands_its_trials_back(study):
    def interrupted(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.evaluate(interrupted, batch=3)
    assert [trial.id for trial in study.ask(6)] == list(range(6))


@pytest.mark.parametrize(("budget", "workers"), [(3, 1), (40, 1), (40, 3)])
def test_a_function_that_never_works_costs_no_budget(client, tmp_path, budget, workers):
    study = client.create_study(**BOWL, strategy="map-elites", budget=budget)
    with pytest.raises(Refusal, match=r"in a row.*FileNotFoundError"):
        study.evaluate(lambda _: (tmp_path / "solver").read_text(), workers=workers)
    assert study.status().evaluations == 0
    assert study.evaluate(bowl, batch=8).failed == 0


def test_a_function_that_stops_working_is_given_up_unless_patience_is_endless(client):
    study, results = client.create_study(**BOWL, strategy="map-elites", budget=16), [{"cost": 1, "sum": 0}]
    with pytest.raises(Refusal, match="8 designs in a row"):
        study.evaluate(lambda _: results.pop(), patience=2)
    assert study.status().failed == 7
    assert study.evaluate(lambda _: results.pop(), patience=None).failed == 15


def test_workers_evaluate_at_once_and_text_among_the_values_loses_nothing(study):
    together = threading.Barrier(3, timeout=60)

    def solve(p):
        together.wait()
        if p["a"] == first.parameters["a"]:
            subprocess.run([sys.executable, "-Sc", "raise SystemExit('no ' 'mesh')"], check=True, capture_output=True)
        return bowl(p) | {"log": "run/1.log"}

    (first,) = study.ask(lease_seconds=0.1)
    assert study.evaluate(solve, workers=3).failed == 1
    for sample in study.samples():
        assert "no mesh" in sample.reason if sample.id == first.id else sample.values == bowl(sample.parameters)


def test_a_design_that_cannot_be_evaluated_is_recorded_with_its_reason(server, study):
    study.ask(6)
    told = [
        {"values": {"cost": float("nan"), "sum": 0}},
        {"values": {"cost": 1, "sum": None}},
        {"values": {"cost": 1.7e308, "sum": 0}},
        {"values": None},
        {"reason": "the mesh broke"},
        {"values": {"cost": 1, "sum": 0, "optional": None}},
    ]
    body = json.dumps({"results": [{"id": id, **result} for id, result in enumerate(told)]})
    assert server.post(f"/v1/studies/{study.id}/tell", data=body).ok
    reasons = ["cost is nan", "sum is null", "cost is 1.7e+308", "no values were given", "the mesh broke", None]
    assert [sample.reason for sample in study.samples()] == reasons
    assert (study.status().state, study.status().failed) == ("done", 5)
    assert [elite.id for elite in study.archive().elites] == [5]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [({"id": 99, "reason": "x"}, "no trial 99"), ({"id": 1, "values": {"cots": 1, "sum": 1}}, "'cost' is missing")],
)
def test_a_bad_tell_records_nothing_and_can_be_sent_again(study, bad, cause):
    trials = study.ask(2)
    with pytest.raises(Refusal, match=cause):
        study.tell([*results(trials[:1]), bad])
    assert study.tell(results(trials)).accepted == [0, 1]


def test_a_paused_study_takes_results_but_gives_no_trials(study):
    trials = study.ask(2)
    study.pause()
    with pytest.raises(Refusal, match="paused"):
        study.ask(1)
    assert study.tell(results(trials)).accepted == [0, 1]
    study.resume()
    assert len(study.ask(1)) == 1


def test_ask_says_when_to_come_back_if_no_worker_answers(tmp_path):
    with Server(tmp_path, "search", "--workers", "0") as server:
        study = server.client.create_study(**BOWL)
        reply = server.post(f"/v1/studies/{study.id}/ask", {"count": 1, "wait": 0.1})
    assert "ask again" in problem(reply, 503)
    assert reply.headers["Retry-After"] == "1"


def test_the_same_seed_and_order_give_the_same_study_across_a_crash(server):
    def play(seed, *, crash):
        studies = [
            server.client.create_study(**BOWL, seed=seed, strategy={"name": name, "generations": 16})
            for name in ("auto", "sphen", "map-elites", "cma-mae")
        ]
        late = {study.id: [] for study in studies}
        for turn, count in enumerate([20, 9, 16, 7]):
            if crash and turn == 3:
                (worker,) = server.workers("search")
                worker.kill()
                eventually(lambda: server.workers("search") not in ([], [worker]))  # noqa: B023
            for study in studies:
                trials = study.ask(count)
                study.tell(results([*trials[:1:-1], *late[study.id]]))
                late[study.id] = trials[:2]
        return [list(study.samples()) for study in studies]

    first = play(1, crash=False)
    assert play(1, crash=True) == first
    assert server.client.create_study(**BOWL, seed=2).ask(20)[-1].parameters != first[0][0].parameters
