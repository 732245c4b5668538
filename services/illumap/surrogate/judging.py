"""How far a model can be trusted, by cross-validation in which each fold repeats the whole fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.models import Fit, Score, Verdict
from illumap.predictor.predictor import Predictor
from illumap.predictor.rows import Rows
from illumap.surrogate.building import Recipe, build
from illumap.surrogate.folds import deal, repeats
from illumap.surrogate.precedence import give_way
from illumap.surrogate.relevance import relevance
from illumap.surrogate.sizing import is_approximate

FEW_ROWS = 512  # up to which ten folds are cheap; more rows get five


class Judged(NamedTuple):
    verdict: Verdict
    held_out: Floats
    """(n, targets, 3): each row's mean and the ends of its interval, from a model that has not seen it."""


def judge(fit: Fit, rows: Rows, recipe: Recipe, *, meanwhile: Callable[[], object] = give_way) -> Judged:
    """Calls `meanwhile` before each fold."""
    groups, held_out, scores = repeats(rows.x), np.full((*rows.y.shape, 3), np.nan), {}
    if is_approximate(len(groups), recipe.options):  # though a fold may have few enough rows to be exact
        recipe = recipe._replace(options=recipe.options.model_copy(update={"approximate": True}))
    if not groups.any():
        groups = np.arange(len(groups))  # one design only: all that can be judged is another measurement of it
    for i, name in enumerate(fit.targets):
        layout = fit.layout.model_copy(update={"targets": [name], "nested": False})
        folds = deal(groups, rows.y[:, i], 10 if len(groups) <= FEW_ROWS else 5)
        for held in folds if len(folds) > 1 else []:
            meanwhile()
            used = Rows(
                rows.x[~held], rows.y[~held, i, None], None if rows.y_std is None else rows.y_std[~held, i, None]
            )
            predicted = Predictor(build(layout, used, recipe), used).at(rows.x[held])
            held_out[held, i] = np.column_stack([predicted.mean, predicted.low, predicted.high])
        shares = dict(zip(fit.inputs, relevance(fit, rows, i).tolist(), strict=True))
        scores[name] = Score(**_figures(rows.y[:, i], *held_out[:, i].T), relevance=shares)
    return Judged(Verdict(folds=len(folds) if len(folds) > 1 else 0, scores=scores), held_out)


def _figures(y: Floats, mean: Floats, low: Floats, high: Floats) -> dict[str, float | None]:
    from scipy.stats import kendalltau  # slow to import

    errors, varies = mean - y, np.ptp(y) > 0
    with np.errstate(over="ignore"):
        figures = {
            "rmse": np.sqrt(np.mean(errors**2)),
            "r2": 1 - np.mean(errors**2) / y.var() if y.var() > 0 and varies else np.nan,
            "mape": 100 * np.mean(abs(errors[y != 0] / y[y != 0])) if y.any() else np.nan,
            "kendall_tau": kendalltau(y, mean).statistic if varies else np.nan,
            "coverage": np.mean((low <= y) & (y <= high)) if len(y) > 1 else np.nan,
        }
    return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}
