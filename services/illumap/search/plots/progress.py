"""Coverage, QD score, the best objective and each model's error, against evaluations spent."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from illumap.contracts.definitions import Definition
from illumap.contracts.results import Point
from illumap.contracts.simulations import CAVEAT
from illumap.pictures import png

COLUMNS = 3


def picture(definition: Definition, points: Sequence[Point]) -> bytes:
    curves: dict[str, list[float | None]] = {
        "Cells filled (%)": [100 * point.coverage for point in points],
        "QD score": [point.qd_score for point in points],
        f"Best {definition.objective.name}": [point.best for point in points],
    }
    for name in dict.fromkeys(name for point in points for name in point.errors):
        curves[f"RMSE of the {name} model"] = [point.errors.get(name) for point in points]
    rows = -(-len(curves) // COLUMNS)

    def draw(figure: Figure) -> None:
        figure.suptitle(definition.name or "Progress", fontweight="bold")
        if definition.simulation:
            figure.supxlabel(CAVEAT, fontsize=9)
        for i, (title, curve) in enumerate(curves.items()):
            axes = figure.add_subplot(rows, COLUMNS, i + 1, title=title, xlabel="Evaluations")
            axes.plot([point.evaluations for point in points], curve, marker=".")  # type: ignore[arg-type]
            axes.grid(alpha=0.3)
            axes.set_xlim(0, 1.03 * max([1, *(point.evaluations for point in points)]))
            if title.startswith("RMSE"):
                axes.set_ylim(0, 1.1 * max(filter(None, curve), default=1))

    return png(draw, inches=(12, 3.4 * rows))
