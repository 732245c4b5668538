import pytest

from illumap.cli import carrying
from illumap.contracts.definitions import StudyRequest
from illumap.search.defining import define
from support import BOWL, bowl, problem


@pytest.fixture
def run(client, monkeypatch):
    monkeypatch.setattr(carrying, "pause_others", lambda *_, **__: None)  # the server is shared
    fields = BOWL | {"name": "carried", "strategy": "map-elites", "budget": 4}
    return lambda **changes: carrying.find_or_create(client, define(StudyRequest(**fields | changes)))


def test_labels_and_the_evaluators_pace_carry_on_and_other_changes_are_named(server, run, capsys):
    (first := run()).evaluate(bowl, batch=4)
    changes = {
        "objective": BOWL["objective"] | {"label": "Cost (€)", "threshold": 1},
        "features": [BOWL["features"][0] | {"label": "Sum"}],
        "evaluator": {"kind": "external", "lease_seconds": 5},
        "budget": 6,
    }
    assert run(**changes).id == first.id
    wished = define(StudyRequest(**BOWL | {"name": "carried", "strategy": "map-elites"} | changes))
    assert first.status().definition == wished
    assert run(budget=6).status().definition.objective == StudyRequest(**BOWL).objective

    assert run(seed=1, budget=6, objective=BOWL["objective"] | {"high": 3}).id != first.id
    said = capsys.readouterr().out
    assert f"({first.id}) in objective.high, seed." in said
    assert f'start_from = {{study = "{first.id}"}}' in said
    assert "neither" in problem(server.request("PATCH", f"/v1/studies/{first.id}", json={"labels": {"a": "A"}}), 422)
