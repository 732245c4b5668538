"""Each kind of model against outside truth, and the faults that users of other libraries have reported."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import kendalltau
from sklearn.cross_decomposition import PLSRegression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LinearRegression

from illumap.contracts.models import Columns, Hyperparameters, ModelOptions
from illumap.errors import Refusal
from illumap.gp.patchwork import Patchwork
from illumap.gp.posterior import Posterior
from illumap.predictor.conditioning import condition
from illumap.predictor.predictor import Predictor
from illumap.predictor.reading import from_arrays
from illumap.surrogate.building import Recipe, build
from illumap.surrogate.judging import judge
from illumap.surrogate.kpls import rotations
from illumap.surrogate.selection import select
from illumap.surrogate.sizing import check_size
from support import ROOT

UCI = ROOT.parent / "shared" / "data" / "uci"
KINDS = ["auto", "gp", "kpls", "kplsk", "linear"]
every_kind = pytest.mark.parametrize("kind", KINDS)


def model(x, y, y_std=None, **options):
    layout, rows = from_arrays(x, y, y_std, Columns(), log=options.get("log", False))
    return Predictor(build(layout, rows, Recipe(ModelOptions(**options))), rows)


def judged(x, y, **options):
    fitted = model(x, y, **options)
    return judge(fitted.fit, fitted.rows, Recipe(ModelOptions(**options)))


def curved(rows, noise=0.0, seed=0, columns=3):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns))
    return x, rng.normal(np.sin(4 * x[:, 0]) + 2 * x[:, 1] ** 2, noise)


def wide(rows, columns, noise=0.2, seed=0):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(rows, 4))
    x = hidden @ rng.normal(size=(4, columns)) + rng.normal(size=(rows, columns))
    return x, rng.normal(np.sin(hidden[:, 0]) + hidden[:, 1], noise)


def pure_noise(rows, columns, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.normal(size=rows)


def rmse(predicted, y):
    return np.sqrt(np.mean((predicted.mean - y) ** 2))


def coverage(predicted, y):
    return np.mean((predicted.low <= y) & (y <= predicted.high))


def test_the_rotations_of_each_set_of_rows_are_scikit_learns():
    x, y = wide(40, 90)
    used = np.arange(40) % np.array([[41], [3], [5]]) != 2
    for rows, ours in zip(used, rotations(x, y, used, 4), strict=True):
        theirs = PLSRegression(4, scale=False).fit(x[rows], y[rows]).x_rotations_
        np.testing.assert_allclose(abs(ours), abs(theirs.T), atol=1e-10)


@pytest.mark.parametrize(("kernel", "name"), [("squared-exponential", "squar_exp"), ("exponential", "abs_exp")])
def test_kpls_equals_smts_with_the_same_hyperparameters(kernel, name):
    from smt.surrogate_models import KPLS

    x, y = wide(90, 120)
    ours = model(x[:60], y[:60], kind="kpls", components=3, kernel=kernel)
    h, power = ours.fit.hyperparameters, 2 if name == "squar_exp" else 1
    # SMT's standard deviations divide by n - 1.
    thetas = np.array(ours.fit.outputs[0].thetas) * (60 / 59) ** (power / 2)
    fixed = {"theta0": thetas, "theta_bounds": [1e-30, 1e30], "nugget": h.noise / h.variance, "hyper_opt": "NoOp"}
    theirs = KPLS(n_comp=3, corr=name, print_global=False, **fixed)
    theirs.set_training_values(x[:60], y[:60])
    with warnings.catch_warnings(action="ignore"):
        theirs.train()
    mean, variance = ours.models[0].predict(x[60:])
    np.testing.assert_allclose(mean, theirs.predict_values(x[60:]).ravel(), rtol=0, atol=1e-6)
    np.testing.assert_allclose(variance, theirs.predict_variances(x[60:]).ravel(), rtol=0, atol=1e-6)


def test_noise_given_by_row_equals_scikit_learns_and_discounts_the_noisy_rows():
    (x, y), (query, truth), std = curved(120), curved(300, seed=1), np.resize([0.01, 2], 120)
    y = np.random.default_rng(2).normal(y, std)
    ours = model(x, y, std, kernel="matern52", mean=0)
    h = ours.fit.hyperparameters
    theirs = GaussianProcessRegressor(
        h.variance * Matern(h.length_scales, nu=2.5), alpha=std**2 + 1e-8 * h.variance, optimizer=None
    )
    mean, spread = theirs.fit(x, y).predict(query, return_std=True)
    np.testing.assert_allclose(ours.models[0].predict(query), [mean, spread**2], rtol=0, atol=1e-6)
    assert rmse(ours.predict(query), truth) < 0.1 * rmse(model(x, y).predict(query), truth)


@pytest.mark.parametrize("kind", ["gp", "kpls", "kplsk"])
def test_rows_without_noise_are_interpolated_and_a_fixed_mean_holds_far_away(kind):
    x, y = curved(30, noise=0.1)
    assert model(x, y, 0, kind=kind).predict(x).mean == pytest.approx(y, abs=1e-3)
    assert model(x, y, kind=kind, mean=7).predict([[1e9] * 3]).mean == pytest.approx([7])
    with pytest.raises(Refusal, match="rows 0 and 2"):
        model([[0], [1], [0]], [1, 2, 3], 0, kind=kind)


def test_log_targets_keep_their_units_and_their_intervals_stay_positive():
    (x, y), (query, truth) = curved(150, 0.2), curved(2000, 0.2, seed=1)
    predicted = model(x, np.exp(3 * y), log=True).predict(query)
    assert (predicted.low > 0).all()
    assert 0.9 < coverage(predicted, np.exp(3 * truth)) < 0.98
    assert np.mean(np.exp(3 * truth) / predicted.mean) == pytest.approx(1, abs=0.08)


@given(st.integers(0, 1000))
def test_forward_selection_equals_a_plain_search_by_aic(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, 8)) @ rng.normal(size=(8, 8))
    y = x[:, :3].sum(axis=1) + rng.normal(0, 2, 30)

    def aic(terms):
        design = np.column_stack([np.ones(30), x[:, terms]])
        return 30 * np.log(np.linalg.lstsq(design, y)[1][0]) + 2 * len(terms)

    terms = []
    while (best := min([terms, *([*terms, i] for i in range(8) if i not in terms)], key=aic)) != terms:
        terms = best
    assert select(x, y) == terms


def test_the_linear_models_variance_is_that_of_least_squares():
    x, y = curved(200, 0.3)
    fitted = model(x, y, kind="linear")
    plane = fitted.fit.outputs[0].plane
    design, query = (np.column_stack([np.ones(len(rows)), rows[:, plane.terms]]) for rows in (x, 3 * x[:9]))
    coefficients, (squares,), *_ = np.linalg.lstsq(design, y)
    variance = squares / (200 - design.shape[1]) * (1 + np.diag(query @ np.linalg.inv(design.T @ design) @ query.T))
    assert [plane.intercept, *plane.coefficients] == pytest.approx(coefficients)
    np.testing.assert_allclose(fitted.predict(3 * x[:9])[:2], [query @ coefficients, np.sqrt(variance)])


def test_auto_chooses_by_the_data():
    rng = np.random.default_rng(0)
    x, broad = rng.normal(size=(200, 3)), rng.normal(size=(150, 400))
    assert model(x, rng.normal(x @ [1, 2, 3], 0.1)).fit.outputs[0].kind == "linear"
    assert model(*curved(200, 0.1)).fit.outputs[0].kind == "gp"
    assert model(broad, np.tanh(2 * broad[:, :2]).sum(axis=1)).fit.outputs[0].kind == "kpls"


@pytest.mark.parametrize(
    ("kind", "rows", "data"),
    [
        ("gp", 200, partial(curved, 700, 0.2, columns=8)),
        ("gp", 70, partial(curved, 570, 0.2, columns=16)),
        ("kpls", 100, partial(wide, 600, 336)),
        ("kpls", 100, partial(pure_noise, 600, 2016)),
        ("kplsk", 100, partial(wide, 600, 336)),
        ("linear", 100, partial(wide, 600, 336)),
    ],
    ids=["gp", "gp on few rows", "kpls", "kpls on noise", "kplsk", "linear"],
)
def test_intervals_cover_new_observations(kind, rows, data):
    sets = [data(seed=seed) for seed in range(4)]
    covered = [coverage(model(x[:rows], y[:rows], kind=kind).predict(x[rows:]), y[rows:]) for x, y in sets]
    assert 0.9 < np.mean(covered) < 0.98


@pytest.mark.parametrize(("kind", "rows", "columns"), [("auto", 4, 2), ("auto", 9, 2), ("linear", 8, 12)])
def test_intervals_cover_new_observations_from_a_handful_of_noisy_rows(kind, rows, columns):
    sets = [curved(rows + 100, 0.5, seed, columns) for seed in range(40)]
    covered = [coverage(model(x[:rows], y[:rows], kind=kind).predict(x[rows:]), y[rows:]) for x, y in sets]
    assert 0.91 < np.mean(covered) < 0.99


def test_a_handful_of_rows_that_lie_on_a_smooth_curve_rule_noise_out():
    x = np.linspace(0, 1, 9)[:, None]
    assert model(x, np.sin(4 * x[:, 0])).predict(x[1:] - 0.06).std.max() < 0.01


def test_the_approximation_is_near_the_exact_model_and_grows_like_one_made_anew():
    (x, y), (query, _) = curved(2400, 0.1, columns=4), curved(300, seed=1, columns=4)
    h = Hyperparameters(kernel="matern52", length_scales=[0.6], variance=1, noise=0.01, mean=0)
    earlier, exact = Patchwork(h, x[:1100], y[:1100]), Posterior(h, x, y).predict(query)
    grown = Patchwork(h, x, y, first=1100, earlier=earlier).predict(query)
    np.testing.assert_allclose(grown, Patchwork(h, x, y, first=1100).predict(query), atol=1e-8)
    assert np.sqrt(np.mean((grown.mean - exact.mean) ** 2)) < 0.2 * np.sqrt(exact.variance.mean())
    assert 1 < np.mean((grown.variance + 0.01) / (exact.variance + 0.01)) < 1.05  # it knows less at a patch's edge


def test_many_rows_are_approximated_and_the_detail_between_the_anchors_is_kept():
    rng = np.random.default_rng(0)
    x = rng.random((14_000, 2))
    y = rng.normal(np.sin(60 * x[:, 0]) * np.sin(60 * x[:, 1]), 0.1)
    fitted = model(x[2000:], y[2000:])
    predicted = fitted.predict(x[:2000])
    assert fitted.fit.outputs[0].approximate
    assert rmse(predicted, y[:2000]) < 0.115
    assert 0.93 < coverage(predicted, y[:2000]) < 0.97


def test_pure_noise_in_thousands_of_columns_is_judged_worthless():
    score = judged(*pure_noise(100, 6264, 0), kind="kpls", components=3).verdict.scores["y"]
    assert abs(score.kendall_tau) < 0.15  # chance alone has a standard deviation of 0.07
    assert score.r2 < 0.05


@pytest.mark.parametrize(("kind", "columns"), [("linear", 200), ("linear", 1), ("kpls", 200)])
def test_on_pure_noise_the_rank_correlation_is_neither_above_nor_below_chance(kind, columns):
    scores = [judged(*pure_noise(60, columns, seed), kind=kind).verdict.scores["y"] for seed in range(6)]
    assert abs(np.mean([score.kendall_tau for score in scores])) < 0.1


@pytest.mark.parametrize("change", [0, 0.01])
def test_copies_of_rows_flatter_neither_the_model_nor_its_judgement(change):
    x, y = curved(60, 0.3)
    x, y = np.tile(x, (2, 1)), np.tile(y, 2)
    y[-1] += change
    assert np.sqrt(model(x, y, kind="gp").fit.hyperparameters.noise) == pytest.approx(0.3, rel=0.25)
    assert judged(x, y).verdict.scores["y"].rmse > 0.27


def test_the_scores_are_those_of_the_held_out_predictions_and_foretell_new_rows():
    (x, y), (query, truth) = curved(150, 0.1), curved(2000, 0.1, seed=1)
    verdict, held_out = judged(x, y + 5)
    score, (mean, low, high) = verdict.scores["y"], held_out[:, 0].T - 5
    assert score.kendall_tau == pytest.approx(kendalltau(y, mean).statistic)
    assert score.mape == pytest.approx(100 * np.mean(abs(mean - y) / (y + 5)))
    assert score.coverage == np.mean((low <= y) & (y <= high))
    assert score.rmse == pytest.approx(rmse(model(x, y).predict(query), truth), rel=0.15)
    parts = np.var([np.sin(4 * query[:, 0]), 2 * query[:, 1] ** 2, 0 * truth], axis=1)
    assert list(score.relevance.values()) == pytest.approx(parts / parts.sum(), abs=0.08)


@pytest.mark.parametrize("kernel", ["squared-exponential", "exponential"])
def test_relevance_finds_the_few_inputs_that_matter_among_many(kernel):
    x = np.random.default_rng(0).normal(size=(120, 150))
    relevance = judged(x, x[:, 7] + x[:, 99], kind="kpls", components=1, kernel=kernel).verdict.scores["y"].relevance
    assert set(sorted(relevance, key=relevance.get)[-2:]) == {"x7", "x99"}


def test_rows_beyond_the_training_data_or_in_a_gap_are_flagged_and_typical_ones_are_not():
    x = np.append(np.linspace(0, 2, 20), np.linspace(8, 10, 20))[:, None]
    flags = model(x, np.sin(3 * x[:, 0])).predict([[0], [1.03], [5], [10], [10.5], [-1]]).outside
    assert flags.tolist() == [False, False, True, False, True, True]
    x, y = wide(600, 1000)
    fitted = model(x[:100], y[:100], kind="kpls")
    assert fitted.predict(x[100:]).outside.mean() < 0.12
    assert fitted.predict(x[100:] + 15).outside.all()


@every_kind
@pytest.mark.parametrize("apart", [0, 1e-10])
def test_repeated_rows_with_different_targets_give_their_mean_and_their_scatter(kind, apart):
    x = np.linspace(0, 1, 15)[:, None]
    predicted = model(np.vstack([x, x + apart]), np.append(5 * x - 0.2, 5 * x + 0.2), kind=kind).predict(x)
    assert predicted.mean == pytest.approx(5 * x[:, 0], abs=0.05)
    assert predicted.std == pytest.approx(0.22, abs=0.04)


@every_kind
def test_rows_that_nearly_coincide_change_nothing(kind):
    (x, y), (query, _) = curved(25), curved(50, seed=1)
    twins = model(np.vstack([x, x[:5] + 1e-10]), np.append(y, y[:5]), kind=kind).predict(query)
    assert twins.mean == pytest.approx(
        model(x, y, kind=kind).predict(query).mean, abs=0.15 if kind == "linear" else 0.02
    )


@every_kind
@pytest.mark.parametrize("level", [0, 0.1, -3e9])
def test_a_constant_target_is_predicted_with_certainty(kind, level):
    predicted = model(curved(30)[0], np.full(30, level), kind=kind).predict(curved(5, seed=1)[0])
    assert predicted.mean == pytest.approx(level)
    assert (predicted.std <= 1e-6 * (abs(level) or 1)).all()
    assert judged(curved(30)[0], np.full(30, level), kind=kind).verdict.scores["y"].kendall_tau is None


@every_kind
def test_a_single_row_is_predicted_everywhere_with_doubt(kind):
    predicted = model([[1, 2]], [5], kind=kind).predict([[1, 2], [4, 9]])
    assert predicted.mean == pytest.approx([5, 5])
    assert predicted.std[1] > 1
    assert predicted.outside.tolist() == [False, True]
    assert judged([[1, 2]], [5], kind=kind).verdict.scores["y"].rmse is None


@pytest.mark.parametrize(
    "options", [*({"kind": kind} for kind in KINDS), {"mixing": True}, {"isotropic": True}], ids=str
)
def test_a_column_that_was_constant_has_no_effect_but_is_flagged(options):
    (x, y), (query, _) = curved(40, 0.05), curved(10, seed=1)
    fitted, query = model(np.insert(x, 1, 0.1, axis=1), y, **options), 0.25 + query / 2
    same, varied = (fitted.predict(np.insert(query, 1, value, axis=1)) for value in (0.1, 1e6))
    np.testing.assert_allclose(varied[:2], same[:2], rtol=1e-12)
    assert same.mean == pytest.approx(model(x, y, **options).predict(query).mean, abs=1e-6)
    assert varied.outside.all()
    assert not same.outside.any()


@every_kind
@pytest.mark.parametrize(("units", "factor"), [(1, 1e-9), (1, 1e9), ([1e-4, 1, 1e4], 1), ([1e-8, 1e8, 1], 1)])
def test_other_units_give_the_same_fit_scaled(kind, units, factor):
    (x, y), (query, _) = curved(40, 0.05), curved(20, seed=1)
    scaled = model(x * units, y * factor, kind=kind).predict(query * units)
    np.testing.assert_allclose(np.array(scaled[:2]) / factor, model(x, y, kind=kind).predict(query)[:2], atol=1e-6)


@every_kind
def test_more_columns_than_rows_still_predict(kind):
    x, y = wide(260, 300)
    assert rmse(model(x[:60], y[:60], kind=kind).predict(x[60:]), y[60:]) < (0.7 if kind == "linear" else 0.5) * y.std()


@every_kind
@given(st.data())
def test_any_rows_give_finite_predictions_and_no_negative_variance(kind, data):
    numbers = st.floats(-1e100, 1e100) | st.sampled_from([0.0, 1.0, 1 + 1e-10, 2.0, 1e-9])
    n, d = data.draw(st.integers(1, 14)), data.draw(st.integers(1, 12))
    x, y, query = (data.draw(arrays(float, shape, elements=numbers)) for shape in [(n, d), n, (9, d)])
    predicted = model(x, y, kind=kind).predict(np.vstack([x, query]))
    assert np.isfinite(predicted[:4]).all()
    assert (predicted.std >= 0).all()


def test_a_fit_is_refused_when_the_memory_is_not_free():
    layout, _ = from_arrays([[1]], [1], None, Columns(), log=False)
    check_size(layout, 100_000, ModelOptions(), free=2**29)
    with pytest.raises(Refusal, match=r"needs 0\.5 GiB .* 0\.2 that are free; set approximate"):
        check_size(layout, 4000, ModelOptions(), free=2**28)


@pytest.mark.parametrize("kind", ["gp", "linear"])
def test_the_errors_of_rows_left_out_are_those_of_fits_without_them(kind):
    x, y = curved(25, 0.1)
    fitted = model(x, y, kind=kind)
    others = [condition(fitted.fit.outputs[0], np.delete(x, i, 0), np.delete(y, i), None) for i in range(25)]
    assert fitted.models[0].left_out() == pytest.approx(
        [y[i] - other.mean(x[[i]])[0] for i, other in enumerate(others)]
    )


@pytest.mark.skipif(not UCI.exists(), reason="the UCI tables are not beside the repository")
@pytest.mark.parametrize(("name", "target"), [("yeast", "mcg"), ("yeast", "nuc"), ("abalone", "whole_weight")])
def test_on_untidy_real_tables_auto_is_as_good_as_least_squares(name, target):
    table = pd.get_dummies(pd.read_csv(UCI / f"{name}.csv")).astype(float).sample(frac=1, random_state=0)[:1400]
    x, y, n = table.drop(columns=target).to_numpy(), table[target].to_numpy(), int(0.7 * len(table))
    plain = np.sqrt(np.mean((LinearRegression().fit(x[:n], y[:n]).predict(x[n:]) - y[n:]) ** 2))
    assert rmse(model(x[:n], y[:n]).predict(x[n:]), y[n:]) < 1.03 * plain


@pytest.mark.parametrize("kind", ["auto", "kpls"])
@pytest.mark.parametrize("y", [[1, 2], [0, 1, 0], [0, 1, 1.5, 0.9, 1]], ids=str)
def test_a_handful_of_rows_is_taken_at_its_word(kind, y):
    x = np.arange(len(y))[:, None]
    assert model(x, y, kind=kind).predict(x).mean == pytest.approx(y, abs=0.02)
    assert model(x, np.exp(y), kind=kind, log=True).predict(x).mean == pytest.approx(np.exp(y), rel=0.03)


@pytest.mark.parametrize("given", [{"mean": 1e100}, {"y_std": 1e100}], ids=str)
def test_a_mean_or_noise_out_of_all_proportion_overflows_nothing(given):
    assert np.isfinite(model([[1], [2]], [1e-100, 2e-100], **given).predict([[1.5]])[:4]).all()


def test_choices_that_only_one_of_many_rows_has_do_no_harm():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(2600), np.eye(2600, 12)])
    y = rng.normal(x @ np.full(13, 2), 0.1)
    assert rmse(model(x, y, block=128).predict(x[12:]), y[12:]) < 0.11
    assert judged(x, y, kind="linear").verdict.scores["y"].relevance["x0"] > 0.8


def test_auto_weighs_hundreds_of_inputs_also_when_rows_are_plenty():
    x = np.random.default_rng(0).normal(size=(2400, 201))
    y = np.tanh(3 * x[:, 0])
    assert rmse(model(x[200:], y[200:], block=256).predict(x[:200]), y[:200]) < 0.1
