"""A judgement as a picture: held-out predictions against the truth, and what the model relies on."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from illumap.arrays import Floats
from illumap.contracts.models import Fit, Score
from illumap.pictures import png
from illumap.surrogate.judging import Judged

POINTS, BARS, TARGETS = 2000, 12, 8  # at most
INSIDE, OUTSIDE = "#1f6fb2", "#d1495b"


def picture(fit: Fit, y: Floats, judged: Judged) -> bytes:
    names = fit.targets[:TARGETS]

    def draw(figure: Figure) -> None:
        panels = figure.subplots(len(names), 2, squeeze=False, width_ratios=[1.25, 1])
        for i, (name, (left, right)) in enumerate(zip(names, panels, strict=True)):
            _scatter(left, _short(name), y[:, i], judged.held_out[:, i], log=fit.log)
            left.set_title(summary(judged.verdict.scores[name]), fontsize=9)
            _bars(right, judged.verdict.scores[name])

    return png(draw, inches=(9, 4.3 * len(names)))


def summary(score: Score) -> str:
    figures = [
        ("RMSE {:.3g}", score.rmse),
        ("R² {:.3f}", score.r2),
        ("MAPE {:.3g}%", score.mape),
        ("τ {:.2f}", score.kendall_tau),
        ("coverage {:.0%}", score.coverage),
    ]
    return ", ".join(text.format(value) for text, value in figures if value is not None) or "too few rows to judge"


def _scatter(ax: Axes, name: str, y: Floats, held_out: Floats, *, log: bool) -> None:
    shown = np.random.default_rng(0).permutation(len(y))[:POINTS]
    y, (mean, low, high) = y[shown], held_out[shown].T
    inside, size = (low <= y) & (y <= high), 14 if len(y) < 300 else 5
    ax.scatter(y[inside], mean[inside], size, INSIDE, linewidths=0, label="within its 95% interval", zorder=3)
    ax.scatter(y[~inside], mean[~inside], size, OUTSIDE, marker="D", linewidths=0, label="missed by it", zorder=3)
    if log:
        ax.set(xscale="log", yscale="log")
    ax.update_datalim(np.column_stack([y, y]))
    ax.autoscale_view()
    limits = (min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1]))
    ax.vlines(y, low, high, color=INSIDE, alpha=0.25 if len(y) < 300 else 0.04, linewidth=0.8)
    ax.plot(limits, limits, color="#555555", linewidth=0.8)
    ax.set(xlim=limits, ylim=limits, xlabel=f"true {name}", ylabel=f"predicted {name}, held out")
    ax.legend(loc="upper left", fontsize=8)


def _bars(ax: Axes, score: Score) -> None:
    top = sorted(score.relevance.items(), key=lambda item: -item[1])[:BARS]
    ax.barh(range(len(top)), [100 * share for _, share in top], color=INSIDE)
    ax.set_yticks(range(len(top)), [_short(name) for name, _ in top])
    ax.set(xlabel="relevance, %", xlim=(0, None), ylim=(max(len(top), 5) - 0.5, -0.5))
    if len(score.relevance) > BARS:
        ax.set_title(f"the {BARS} most relevant of {len(score.relevance):,} inputs", fontsize=9)


def _short(name: str) -> str:
    return name if len(name) <= 28 else name[:27] + "…"
