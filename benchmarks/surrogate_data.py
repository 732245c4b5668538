"""The data of the surrogate benchmarks. Each function gives rows and their targets."""

import numpy as np


def friedman(rows, seed=0, *, columns=16, noise=0.5):
    """Friedman's (1991) smooth function of five inputs. The others have no effect."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return x, rng.normal(y, noise)


def polygons(rows, seed=0, *, columns=16):
    """The area of random polygons: no noise, kinks where edges cross, and all 16 inputs matter."""
    from illumap.search.problems import PROBLEMS

    x = np.random.default_rng(seed).uniform([0.01] * 8 + [-np.pi / 4] * 8, [1] * 8 + [np.pi / 4] * 8, (rows, columns))
    return x, PROBLEMS["polygons"].evaluate(x)["area"]


def phenotypes(rows, columns, seed=0, *, noise=0.2):
    """Relatives of one 4-8-2 network: their outputs on fixed probes, and their log loss there with noise added."""
    rng = np.random.default_rng(seed)
    probes = rng.normal(size=(columns // 2, 4))
    sizes = rng.uniform(0.1, 0.6, (rows, 1, 1))
    first, second = rng.normal(size=(4, 8)), rng.normal(size=(8, 2))
    labels = (np.tanh(probes @ first) @ second).argmax(axis=1)
    hidden = np.tanh(probes @ (first + sizes * rng.normal(size=(rows, 4, 8))))
    outputs = np.exp(hidden @ (second + sizes * rng.normal(size=(rows, 8, 2))))
    outputs /= outputs.sum(axis=2, keepdims=True)
    loss = np.log(-np.log(outputs[:, np.arange(len(labels)), labels]).mean(axis=1))
    return outputs.reshape(rows, -1), rng.normal(loss, noise * loss.std())


def factors(rows, columns, seed=0, *, noise=0.1):
    """Noisy mixtures of five hidden factors, like spectra, and a curved function of three of them."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(rows, 5))
    x = hidden @ rng.normal(size=(5, columns)) + rng.normal(0, 0.5, (rows, columns))
    return x, rng.normal(np.sin(hidden[:, 0]) + 0.3 * hidden[:, 1] ** 2 + 0.5 * hidden[:, 2], noise)


def split(x, y, rows):
    """So many rows to fit on, and the others held out."""
    return x[:rows], y[:rows], x[rows:], y[rows:]
