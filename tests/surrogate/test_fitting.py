import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, PairwiseKernel

from illumap.contracts.models import Hyperparameters, ModelOptions
from illumap.gp.kernels import KERNELS
from illumap.gp.posterior import Posterior
from illumap.gp.triangle import Triangle
from illumap.surrogate.fitting import fit
from illumap.surrogate.likelihood import Target, cost_at, likelihood

PEERS = {
    "squared-exponential": RBF,
    "matern32": lambda lengths: Matern(lengths, nu=1.5),
    "matern52": lambda lengths: Matern(lengths, nu=2.5),
    "exponential": lambda _: PairwiseKernel(1.0, metric="laplacian"),
}
MIXED = [(kernel, mixing) for kernel in KERNELS for mixing in (False, True) if kernel != "exponential" or not mixing]
OPTIONS = [ModelOptions(), ModelOptions(isotropic=True), ModelOptions(mixing=True), ModelOptions(block=64)]
OPTION_IDS = ["plain", "isotropic", "mixing", "blocks"]


def data(rows, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 3))
    return x, np.sin(5 * x[:, 0]) + x[:, 1] ** 2 + noise * rng.normal(size=rows)


def peer(h, x, y, noise=None):
    kernel = ConstantKernel(h.variance) * PEERS[h.kernel](np.ones(1))
    alpha = h.noise if noise is None else noise
    return GaussianProcessRegressor(kernel, alpha=alpha, optimizer=None).fit(scaled(h, x), y - h.mean)


def scaled(h, x):
    return x / h.length_scales @ np.array(h.mixing or np.eye(x.shape[1]))


def error(options, x, y, train):
    h = fit(x[:train], y[:train], options)
    return np.std(Posterior(h, x[:train], y[:train]).mean(x[train:]) - y[train:])


@pytest.mark.parametrize("kernel", KERNELS)
def test_compiled_kernels_agree_with_scikit_learn(kernel):
    distances = np.append(0, np.geomspace(1e-8, 1e4, 2000))[:, None]
    expected = PEERS[kernel](1.0)(distances, np.zeros((1, 1)))
    np.testing.assert_allclose(
        KERNELS[kernel].correlation(distances ** KERNELS[kernel].power), expected, rtol=0, atol=2e-14
    )


@pytest.mark.parametrize(("kernel", "mixing"), MIXED)
def test_predictions_agree_with_scikit_learn(kernel, mixing):
    (x, y), (query, _) = data(80, noise=0.05), data(5000, seed=1)
    h = fit(x, y, ModelOptions(kernel=kernel, mixing=mixing))
    mean, std = peer(h, x, y).predict(scaled(h, query), return_std=True)
    posterior = Posterior(h, x, y)
    np.testing.assert_allclose(posterior.predict(query).mean, mean + h.mean, rtol=0, atol=1e-6)
    np.testing.assert_allclose(posterior.mean(query), mean + h.mean, rtol=0, atol=1e-6)
    np.testing.assert_allclose(np.sqrt(posterior.predict(query).variance), std, rtol=0, atol=1e-6)


@pytest.mark.parametrize("noise", [1e-8, 1.1e-4, 1e-2])
def test_a_rough_prediction_has_the_standard_deviation_to_a_percent(noise):
    (x, y), (query, _) = data(600), data(300, seed=1)
    posterior = Posterior(Hyperparameters(kernel="matern52", length_scales=[2], variance=1, noise=noise, mean=0), x, y)
    rough, exact = (np.sqrt(posterior.predict(query, rough=rough).variance + noise) for rough in (True, False))
    np.testing.assert_allclose(rough, exact, rtol=0.01)


@pytest.mark.parametrize(("kernel", "mixing"), MIXED)
def test_the_slope_is_the_gradient_of_the_mean(kernel, mixing):
    (x, y), at = data(40, noise=0.1), np.array([0.3, 0.6, 0.2])
    posterior = Posterior(fit(x, y, ModelOptions(kernel=kernel, mixing=mixing)), x, y)
    differences = approx_fprime(at, lambda point: posterior.mean(point[None])[0], 1e-7)
    np.testing.assert_allclose(posterior.slope(at[None])[0], differences, atol=1e-4)


@pytest.mark.parametrize("known", [False, True], ids=["learned", "given"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_likelihood_agrees_with_scikit_learn_and_its_gradient_with_differences(kernel, known):
    (x, y), logs = data(30, noise=0.1), np.log([0.4, 0.9, 2.0, 0.03])
    target = Target(y, 0.2, np.linspace(0.1, 1, 30)) if known else Target(y)

    def at(logs, x=x):
        return likelihood(KERNELS[kernel], x, target, np.exp(logs[:-1]), np.exp(logs[-1]))

    cost, gradient, by_rows, _ = at(logs)
    _, mean, variance, *_ = cost_at(KERNELS[kernel], x, target, np.exp(logs[:-1]), 0.03)
    h = Hyperparameters(kernel=kernel, length_scales=[0.4, 0.9, 2], variance=variance, noise=0.03 * variance, mean=mean)
    theirs = peer(h, x, y, target.noise).log_marginal_likelihood_value_
    assert cost + 15 * np.log(2 * np.pi * np.e) == pytest.approx(-theirs)
    np.testing.assert_allclose(gradient, approx_fprime(logs, lambda logs: at(logs).cost, 1e-7), atol=1e-4)
    if kernel != "exponential":
        differences = approx_fprime(x.ravel(), lambda flat: at(logs, flat.reshape(x.shape)).cost, 1e-8)
        np.testing.assert_allclose(by_rows.ravel(), differences, atol=1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_information_is_near_the_hessian_at_the_optimum(kernel):
    x, y = data(200, noise=0.1)
    x, h = x[:, :2] - 0.5, fit(x[:, :2], y, ModelOptions(kernel=kernel))
    logs = np.log([*h.length_scales, h.noise / h.variance])

    def at(logs):
        return likelihood(KERNELS[kernel], x, Target(y), np.exp(logs[:-1]), np.exp(logs[-1]), informed=True)

    hessian = approx_fprime(logs, lambda logs: at(logs).gradient, 1e-5)
    assert np.linalg.norm(at(logs).information - hessian) < 0.35 * np.linalg.norm(hessian)


def test_the_smoothness_of_the_kernel_follows_the_data():
    x, y = data(150)
    assert fit(x, y, ModelOptions()).kernel == "squared-exponential"
    walk = np.random.default_rng(0).normal(size=150).cumsum()
    assert fit(np.arange(150.0)[:, None], walk, ModelOptions()).kernel == "matern32"


@given(st.integers(1, 80), st.integers(1, 40))
def test_the_compiled_product_agrees_with_numpy(n, m):
    rng = np.random.default_rng([n, m])
    matrix, rows = np.tril(rng.normal(size=(n, n))), rng.normal(size=(m, n))
    np.testing.assert_allclose(Triangle(matrix).squared_lengths(rows), ((rows @ matrix.T) ** 2).sum(axis=1))


@given(st.lists(st.integers(1, 10), min_size=1, max_size=4), st.booleans())
def test_a_posterior_that_is_extended_equals_one_made_anew(steps, known):
    (x, y), (query, _), grown = data(100, noise=0.1), data(20, seed=1), None
    h = Hyperparameters(kernel="matern52", length_scales=[0.5], variance=2, noise=0.01, mean=1, mean_estimated=True)
    for n in np.cumsum([60, *steps]):
        rows = x[:n], y[:n], np.linspace(0.01, 0.1, 100)[:n] if known else None
        grown = Posterior(h, *rows, earlier=grown)
    np.testing.assert_allclose(grown.predict(query), Posterior(h, *rows).predict(query), atol=1e-9)
    assert grown.loneliest == pytest.approx(Posterior(h, *rows).loneliest)


@pytest.mark.parametrize("options", OPTIONS, ids=OPTION_IDS)
def test_noise_is_learned(options):
    assert np.sqrt(fit(*data(250, noise=0.2), options).noise) == pytest.approx(0.2, rel=0.15)
    assert np.sqrt(fit(*data(100), options).noise) < 0.01


def test_an_input_without_effect_gets_a_long_length_scale():
    lengths = fit(*data(80, noise=0.01), ModelOptions()).length_scales
    assert lengths[2] > 5 * lengths[0]


def test_mixing_finds_a_direction_that_is_no_axis():
    x = np.random.default_rng(0).random((400, 8))
    y = np.sin(3 * x @ [1, -1, 1, -1, 1, -1, 1, -1])
    assert error(ModelOptions(mixing=True), x, y, 150) < 0.3 * error(ModelOptions(), x, y, 150)


@pytest.mark.parametrize("options", OPTIONS, ids=OPTION_IDS)
def test_units_do_not_matter(options):
    (x, y), units = data(100, noise=0.1), np.array([1e-30, 1, 1e40])
    assert error(options, x * units, y * 1e80, 70) == pytest.approx(1e80 * error(options, x, y, 70), rel=1e-3)


@pytest.mark.parametrize("options", OPTIONS, ids=OPTION_IDS)
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([[1, 2]], [3]),
        ([[0], [1], [2]], [3, 3, 3]),
        ([[1, 1]] * 4, [2, 4, 2, 4]),
        ([[i] for i in range(130)], [3] * 129 + [4]),
    ],
    ids=["one row", "constant target", "one input repeated", "a constant block"],
)
def test_degenerate_data_gives_a_model(x, y, options):
    x, y = np.array(x, dtype=float), np.array(y, dtype=float)
    mean, variance = Posterior(fit(x, y, options), x, y).predict(x[:1])
    assert mean == pytest.approx(3, abs=0.05)
    assert np.isfinite(variance)
