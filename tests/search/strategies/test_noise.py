import numpy as np
import pytest

from harness import Study
from illumap.search.problems import PROBLEMS


def with_noise(std):
    rng = np.random.default_rng(0)
    return lambda x, values: {**values, "y": rng.normal(values["y"], std)}


def repeats(study):
    return len(study.history.designs) - len(np.unique(study.history.designs, axis=0))


def true_objective(study):
    return 1 - ((study.history.points() - 0.6) ** 2).mean(axis=1)


def test_repeats_reveal_noise_and_only_the_noisy_value_is_smoothed(study):
    made = study("expected-gain", change=with_noise(0.05)).run(96)
    raw, estimates, truth = made.history.values, made.search.estimates(made.history), true_objective(made)
    assert 2 <= repeats(made) <= 4
    assert np.std(estimates["y"] - truth) < 0.6 * np.std(raw["y"] - truth)
    assert estimates["u"] is raw["u"]


@pytest.mark.parametrize(("evaluator", "probes"), [("external", 2), ("built-in", 0)])
def test_a_rough_but_deterministic_function_keeps_its_values(evaluator, probes):
    study = Study(
        PROBLEMS["rastrigin"].evaluate, problem="rastrigin", evaluator={"kind": evaluator}, strategy={"batch": 16}
    ).run(96)
    assert repeats(study) == probes
    assert study.search.estimates(study.history)["quality"] is study.history.values["quality"]


def test_a_study_declared_free_of_noise_is_taken_at_its_word(study):
    made = study("expected-gain", change=with_noise(0.05), noisy=False).run(48)
    assert repeats(made) == 0
    assert made.search.estimates(made.history)["y"] is made.history.values["y"]


@pytest.mark.parametrize(
    ("strategy", "evaluations"), [("expected-gain", 96), ("sphen", 96), ("map-elites", 512), ("cma-mae", 512)]
)
def test_one_lucky_evaluation_does_not_hold_a_cell(study, strategy, evaluations):
    features = [{"name": name, "low": 0, "high": 1, "bins": 3} for name in "uv"]
    made = study(strategy, change=with_noise(0.02), noisy=True, features=features).run(32)
    poor = made.hand_out(np.array([[0.0, 1.0, 0.0, 1.0]]))  # 0.74, in the cell of the optimum
    made.tell(poor, {"y": [1.15], "u": [0.5], "v": [0.5]})
    assert made.history.values["y"].argmax() == 32
    elites = made.run(evaluations).elites()
    assert not (made.history.points(elites) == [0, 1, 0, 1]).all(axis=1).any()


def test_without_models_repeats_are_averaged(study):
    made = study("map-elites")
    trials = made.hand_out(np.array([[0.1] * 4, [0.2] * 4, [0.1] * 4, [0.1] * 4]))
    made.tell(trials, {"y": [1, 5, 2, np.nan], "u": [0.1, 0.2, 0.1, np.nan], "v": [0.1, 0.2, 0.1, np.nan]})
    np.testing.assert_array_equal(made.search.estimates(made.history)["y"], [1.5, 5, 1.5, np.nan])
