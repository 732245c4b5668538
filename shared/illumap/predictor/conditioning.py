"""The model of one target, conditioned on its rows."""

from illumap.arrays import Floats
from illumap.contracts.models import Output
from illumap.gp.patchwork import Patchwork
from illumap.gp.posterior import Posterior
from illumap.predictor.regression import Regression

Conditioned = Posterior | Patchwork | Regression


def condition(
    output: Output,
    x: Floats,
    y: Floats,
    noise: Floats | None,
    *,
    first: int | None = None,
    earlier: Conditioned | None = None,
) -> Conditioned:
    """The output was learned from the `first` so many rows. `earlier` is the same on fewer rows, and saves work."""
    if output.plane is not None:
        return Regression(output.plane.terms, x, y)
    assert output.hyperparameters
    if output.approximate:
        patchwork = earlier if isinstance(earlier, Patchwork) else None
        return Patchwork(output.hyperparameters, x, y, noise, first=first, earlier=patchwork)
    return Posterior(output.hyperparameters, x, y, noise, earlier=earlier if isinstance(earlier, Posterior) else None)


def noise_of(model: Conditioned) -> float:
    """The variance that a new observation adds."""
    return model.plane.noise if isinstance(model, Regression) else model.hyperparameters.noise
