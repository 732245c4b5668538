"""What holds whichever strategy a study has."""

from dataclasses import replace

import numpy as np
import pytest

from harness import Study, qd_score
from illumap.search.loop import Search
from illumap.search.strategies.focus import RADIUS

MODEL_BASED = ["expected-gain", "sphen"]
ALL = [*MODEL_BASED, "map-elites", "cma-mae"]


def distinct(designs):
    return len(np.unique(designs, axis=0))


def fail_above(limit):
    return lambda x, values: {name: np.where(x[:, 0] > limit, np.nan, v) for name, v in values.items()}


@pytest.mark.parametrize(
    ("strategy", "evaluations"),
    [
        ({"name": "expected-gain"}, 64),
        ({"name": "sphen", "generations": 64}, 96),
        ({"name": "sail", "generations": 64}, 96),
        ({"name": "map-elites"}, 2048),
        ({"name": "map-elites", "mutation": "iso-line"}, 8192),
        ({"name": "cma-mae"}, 8192),
    ],
    ids=lambda case: "-".join(map(str, case.values())) if isinstance(case, dict) else None,
)
def test_beats_random_designs(strategy, evaluations):
    study = Study(problem="sphere", strategy=strategy, budget=4096).run(evaluations)
    chance = study.evaluate(np.random.default_rng(0).uniform(-5.12, 5.12, (evaluations, 10)))
    assert qd_score(study.task, study.history.values) > 1.15 * qd_score(study.task, chance)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("strategy", ALL)
def test_a_restart_gives_the_same_batch_whatever_the_budget(study, strategy, noisy):
    rng, calls = np.random.default_rng(0), []
    made = study(strategy, noisy=noisy, change=lambda x, v: fail_above(0.9)(x, {**v, "y": rng.normal(v["y"], 0.01)}))
    for count in [24, 7, 13] if strategy in MODEL_BASED else [24, *rng.integers(1, 99, 40)]:
        calls.append((made.history, count))
        made.ask(count)
        made.tell(rng.permutation(made.history.pending)[3:])

    fresh = Search(made.definition.model_copy(update={"budget": 4000}), made.fit)
    for call in calls if fresh.kind.replayed else []:
        fresh.propose(*call)
    np.testing.assert_array_equal(fresh.propose(made.history, 9).designs, made.search.propose(made.history, 9).designs)


@pytest.mark.parametrize("strategy", ALL)
def test_designs_are_legal_for_every_kind_of_parameter(study, strategy):
    parameters = [
        {"name": "plain", "low": -2, "high": 3},
        {"name": "log", "low": 1e-4, "high": 10, "log": True},
        {"name": "whole", "low": -3, "high": 4, "integer": True},
        {"name": "choice", "choices": ["a", "b", "c"]},
    ]
    features = [{"name": "u"}, {"name": "whole"}]
    made = study(strategy, parameters=parameters, features=features, objective={"name": "y", "goal": "min"}).run(24)
    assert [len(made.ask(count)) for count in (1, 50)] == [1, 50]
    space, designs = made.history.space, made.history.designs
    assert [space.read(settings, field="design") for settings in space.describe(designs)] == designs.tolist()


@pytest.mark.parametrize("strategy", ALL)
def test_focus_keeps_the_search_near_the_chosen_designs(study, strategy):
    made = study(strategy).run(32)
    chosen = made.history.designs[[3, 7]]

    def distances():
        designs = made.ask_designs(24)
        return np.sqrt(((designs[:, None] - chosen) ** 2).mean(axis=2)).min(axis=1), distinct(designs)

    made.history = replace(made.history, focus=np.array([3, 7]))
    near, different = distances()
    assert near.max() <= RADIUS + 1e-9
    assert different == 24
    made.history = replace(made.history, focus=np.arange(0))
    assert distances()[0].max() > 2 * RADIUS


@pytest.mark.parametrize("strategy", ALL)
@pytest.mark.parametrize("value", [0.0, 7e99, np.nan])
def test_goes_on_when_every_evaluation_is_alike(study, strategy, value):
    made = study(
        strategy,
        change=lambda x, values: dict.fromkeys(values, np.full(len(x), value)),
        objective={"name": "y", "goal": "max"},
        features=[{"name": "u"}, {"name": "v"}],
    ).run(40)
    assert np.isfinite(made.history.designs).all()
    assert distinct(made.history.designs) == 40


@pytest.mark.parametrize("strategy", ALL)
def test_goes_on_while_nothing_is_feasible(study, strategy):
    made = study(strategy, constraints=[{"name": "y", "low": 2}]).run(40)
    assert distinct(made.history.designs) == 40


@pytest.mark.parametrize("strategy", MODEL_BASED)
def test_a_small_space_is_used_up_before_any_design_returns(study, strategy):
    parameters = [
        {"name": "n", "low": 0, "high": 6, "integer": True},
        {"name": "m", "low": 1, "high": 3, "integer": True, "log": True},
        {"name": "choice", "choices": ["a", "b"]},
    ]
    made = study(strategy, parameters=parameters, change=fail_above(5), noisy=False, features=[{"name": "u"}])
    made.tell(made.ask(24)[3:])
    made.tell(made.ask(10)[3:])
    made.ask(8)
    assert distinct(made.history.designs) == 7 * 3 * 2
    assert made.ask_designs(50)[:, 0].max() <= 5, "a design that failed is not among the repeats"


@pytest.mark.parametrize("strategy", MODEL_BASED)
def test_avoids_the_region_where_evaluations_fail(study, strategy):
    made = study(strategy, change=fail_above(0.6)).run(128)
    assert np.isnan(made.history.values["y"][:32]).mean() > 0.3
    assert np.isnan(made.history.values["y"][64:]).mean() < 0.2


def test_sail_models_the_objective_alone():
    study = Study(problem="arm", strategy={"name": "sail", "generations": 8}).run(16)
    assert list(study.search.propose(study.history, 4).predicted) == ["quality"]


@pytest.mark.parametrize("strategy", ["expected-gain", "sphen"])
def test_a_log_scaled_parameter_as_a_feature_has_a_cell_for_each_decade(study, strategy):
    parameters = [{"name": "x0", "low": 1e-4, "high": 1, "log": True}, {"name": "x1", "low": 0, "high": 1}]
    task = study(strategy, parameters=parameters, features=[{"name": "x0", "bins": 4}]).run(32).task
    measures = task.measures({"x0": np.array([-1, 2e-4, 2e-3, 2e-2, 0.2, 5])})
    assert task.cells().locate(measures).tolist() == [0, 0, 1, 2, 3, 3]
    assert task.features(np.array([[0.5]])) == pytest.approx(1e-2)
