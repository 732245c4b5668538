"""From one target's rows to its model: choosing the kind, fitting it and calibrating its intervals."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from illumap.arrays import Bools, Floats, Ints
from illumap.contracts.models import NO_EFFECT, Hyperparameters, Kind, ModelOptions, Output
from illumap.gp.patchwork import Patchwork
from illumap.gp.posterior import Normal
from illumap.predictor.conditioning import Conditioned, condition, noise_of
from illumap.predictor.regression import Regression
from illumap.surrogate import fitting, kpls
from illumap.surrogate.doubt import noise_bound
from illumap.surrogate.folds import FEWEST_ROWS, deal, held_out, least_widening, repeats, widening
from illumap.surrogate.likelihood import Target
from illumap.surrogate.selection import select
from illumap.surrogate.sizing import is_approximate

PLENTY = 10  # rows for each unknown, from which on maximum likelihood hardly overfits
CLEARLY = 0.9  # of the held-out squared error: what a candidate must get under to replace an earlier one
CLOSE = 1.5  # times Kriging's squared error: a plane within this makes simpler models worth trying
COMPARED_ROWS = 2048
LINEAR_CELLS = 2**21  # `auto` tries forward selection on no larger data
FEW_ROWS = 64  # below which the doubt about the variance itself counts
SMALL_CELLS = 4000  # up to which ten folds are cheap
LEAST_NOISE = 1e-12  # of the targets' variance


class Beaten(Exception):
    pass


class Candidate(NamedTuple):
    output: Output
    error: float = 0.0


def learn(x: Floats, y: Floats, noise: Floats | None, options: ModelOptions) -> Output:
    """For encoded inputs x (n, d), targets y (n,) and each row's noise variance, if that is known."""
    d, approximate = x.shape[1], is_approximate(len(x), options)
    varied = np.flatnonzero(x.max(axis=0) > x.min(axis=0))
    if not len(varied):
        varied = np.arange(d)
    groups = repeats(x)
    rows = np.random.default_rng(0).permutation(_originals(groups, y))  # so that the first block is a fair sample
    learned_from = x[rows] if len(varied) == d else x[np.ix_(rows, varied)]
    target = Target(y, options.mean, noise).at(rows)
    output = _choose(learned_from, target, groups[rows], options.model_copy(update={"approximate": approximate}))

    if output.plane is not None:
        return output.model_copy(update={"plane": Regression(varied[output.plane.terms].tolist(), x, y).plane})
    assert output.hyperparameters
    if noise is None and len(rows) < fitting.HANDFUL and np.ptp(y) > 0:
        # At its own rows a model claims up to twice its noise: once for its mean, and once for the observation.
        claimed = 2 * output.widening**2 * output.hyperparameters.noise
        output.hidden_noise = max(noise_bound(output.hyperparameters, learned_from, target.y) - claimed, 0)
    hyperparameters = _among(output.hyperparameters, varied, d)
    hyperparameters.mean_estimated = options.mean is None and not approximate
    return output.model_copy(update={"hyperparameters": hyperparameters, "approximate": approximate})


def _originals(groups: Ints, y: Floats) -> Ints:
    """The rows that are no copy of another. Copies would pass for proof that there is no noise.

    Where many rows are measured again and some of them differ, those that agree are real measurements too.
    """
    rows = np.arange(len(y))
    repeated = groups != rows
    copies = repeated & (y == y[groups])
    are_copies = copies.sum() == repeated.sum() or (repeated.mean() <= 0.5 and copies.sum() > repeated.sum() / 2)
    return rows[~copies] if are_copies else rows


def _choose(x: Floats, target: Target, groups: Ints, options: ModelOptions) -> Output:
    n, d = x.shape
    distinct = len(np.unique(groups))
    if distinct == 1 or np.ptp(target.y) == 0:
        kind = "linear" if options.kind == "linear" else "gp"
        return _fit(x, target, options.model_copy(update={"kind": kind, "isotropic": False}))

    first = slice(options.block)
    # Selecting terms can fit a few rows exactly, and only held-out ones show that.
    enough = len(np.unique(groups[first])) >= (3 if options.kind == "linear" else FEWEST_ROWS)
    folds = deal(groups[first], target.y[first], 10 if x.size <= SMALL_CELLS else 5) if enough else None
    scarce = distinct < PLENTY * (d + 2 + (d * d / 10 if options.mixing else 0))
    may_be_linear = options.kind == "auto" and target.noise is None and x.size <= LINEAR_CELLS
    may_be_linear &= not (options.kernel or options.isotropic or options.mixing or options.components)
    may_be_linear &= options.mean is None

    tried = [options.model_copy(update=change) for change in _worth_trying(options, n, d, scarce=scarce)]
    if may_be_linear and scarce:
        tried.append(ModelOptions(kind="linear", block=options.block))
    best = _candidate(x, target, tried[0], folds, scarce=scarce)
    for other in tried[1:] if folds is not None else []:
        with suppress(Beaten):
            candidate = _candidate(x, target, other, folds, scarce=scarce, bar=CLEARLY * best.error)
            best = candidate if candidate.error < CLEARLY * best.error else best
    if may_be_linear and not scarce and best.output.kind == "gp":
        return _simplest(x, target, options, best.output)
    return best.output


def _simplest(x: Floats, target: Target, options: ModelOptions, kriging: Output) -> Output:
    """A simpler model, if it does as well. With plenty of rows, leaving one out at a time needs no new fit.

    The likelihood trusts normal noise too much: on real tables a few wild rows can lead it to needless detail.
    """
    rows, y = x[:COMPARED_ROWS], target.y[:COMPARED_ROWS]

    def error(output: Output) -> float:
        # A plane needs all the rows, since one of its terms may be constant in a part of them.
        model = condition(output, x, target.y, None) if output.plane else condition(output, rows, y, None)
        assert not isinstance(model, Patchwork)
        return float(np.mean(model.left_out()[: len(rows)] ** 2))

    linear = _fit(x, target, ModelOptions(kind="linear"))
    assert linear.plane
    assert kriging.hyperparameters
    # Each length scale has seen the row that is left out, which flatters it by about one part in n.
    errors = [error(kriging) * (1 + x.shape[1] / len(x)), error(linear)]
    if errors[1] > CLOSE * errors[0]:
        return kriging
    if len(x) > len(rows) and linear.plane.noise > kriging.hyperparameters.noise * (1 + x.shape[1] / len(x)):
        errors[1] = np.inf  # all the rows show a curve that these few don't
    isotropic = _fit(x, target, options.model_copy(update={"kind": "gp", "isotropic": True}))
    return [kriging, linear, isotropic][int(np.argmin([*errors, error(isotropic) * (1 + 3 / len(x))]))]


def _worth_trying(options: ModelOptions, n: int, d: int, *, scarce: bool) -> list[dict[str, Kind | bool]]:
    """Changes to the options, the likeliest first."""
    if options.kind != "auto":
        return [{}]
    if options.components:
        return [{"kind": "kpls"}]
    if options.isotropic or options.mixing or (d <= fitting.NEWTON_COLUMNS and not scarce):
        return [{"kind": "gp"}]
    each: list[dict[str, Kind | bool]] = [{"kind": "gp"}] if d <= min(max(n / 2, 8), fitting.NEWTON_COLUMNS) else []
    return each if d <= 8 else [*each, {"kind": "gp", "isotropic": True}, {"kind": "kpls"}]


def _candidate(
    x: Floats, target: Target, options: ModelOptions, folds: Bools | None, *, scarce: bool, bar: float = np.inf
) -> Candidate:
    """May raise `Beaten` once its held-out mean squared error is sure to pass the `bar`."""
    is_wide = scarce or x.shape[1] > fitting.NEWTON_COLUMNS
    if options.kind == "kpls" or (options.isotropic and not options.mixing and is_wide):
        output, predicted = kpls.fit(x, target, options, folds)
    else:
        output, predicted = _fit(x, target, options, folds), None
        if folds is not None and (scarce or options.kind == "kplsk"):
            output, predicted = _validate(x, target, options, output, folds, bar)
    factors, error = [], 0.0
    if scarce and len(x) < FEW_ROWS and target.noise is None:
        factors.append(least_widening(len(x)))
    if predicted is not None:
        errors = predicted.mean - target.y[: len(predicted.mean)]
        factors.append(widening(errors, predicted.variance + LEAST_NOISE * target.y.var()))
        error = float(np.mean(errors**2))
    return Candidate(output.model_copy(update={"widening": max(factors, default=1.0)}), error)


def _validate(
    x: Floats, target: Target, options: ModelOptions, whole: Output, folds: Bools, bar: float
) -> tuple[Output, Normal]:
    """Fits again for each fold. Gives the held-out means of those fits, and the variances that the result claims.

    They keep the kernel and the number of components, which are too few choices to overfit with.
    """
    kernel = whole.hyperparameters and whole.hyperparameters.kernel
    kept = options.model_copy(update={"kernel": kernel, "components": whole.thetas and len(whole.thetas)})
    parts, squares = [], []

    def conditioned(output: Output, held: Ints) -> Conditioned:
        part = target.at(used := np.delete(np.arange(len(x)), held))  # the folds cover only the first block
        return condition(output.model_copy(update={"approximate": options.approximate}), x[used], part.y, part.noise)

    def refit(_: Ints, held: Ints) -> Normal:
        used = np.delete(np.arange(len(x)), held)
        parts.append(_fit(x[used], target.at(used), kept))
        predicted = conditioned(parts[-1], held).predict(x[held])
        squares.append(np.sum((predicted.mean - target.y[held]) ** 2))
        if sum(squares) > bar * folds.shape[1]:
            raise Beaten
        return predicted

    def claim(_: Ints, held: Ints) -> Normal:
        mean, variance = (model := conditioned(whole, held)).predict(x[held])
        return Normal(mean, variance + (noise_of(model) if target.noise is None else target.noise[held]))

    means = held_out(folds, refit).mean
    if whole.plane is not None:  # at a row of average leverage
        spare = max(len(x) - len(whole.plane.terms) - 1, 1)
        return whole, Normal(means, np.full(len(means), whole.plane.noise * len(x) / spare))
    if whole.kind == "gp" and not options.mixing and x.shape[1] > 2:
        fits = [each.hyperparameters for each in (whole, *parts) if each.hyperparameters]
        whole = Output(kind="gp", hyperparameters=fitting.consensus(x, target, options, fits))
    return whole, Normal(means, held_out(folds, claim).variance)


def _fit(x: Floats, target: Target, options: ModelOptions, folds: Bools | None = None) -> Output:
    if options.kind == "linear":
        return Output(kind="linear", plane=Regression(select(x, target.y), x, target.y).plane)
    if options.kind == "kplsk":
        return kpls.free(x, target, options, kpls.fit(x, target, options, folds).output)
    return Output(kind="gp", hyperparameters=fitting.fit(x, target.y, options, target.noise))


def _among(hyperparameters: Hyperparameters, varied: Ints, d: int) -> Hyperparameters:
    """For all d inputs. Those that never varied can't have had an effect, so they get none."""
    if len(varied) == d:
        return hyperparameters
    lengths, mixing = np.full(d, NO_EFFECT), None
    lengths[varied] = hyperparameters.length_scales
    if hyperparameters.mixing is not None:
        mixing = np.zeros((d, len(varied)))
        mixing[varied] = hyperparameters.mixing
    changes = {"length_scales": lengths.tolist(), "mixing": None if mixing is None else mixing.tolist()}
    return hyperparameters.model_copy(update=changes)
