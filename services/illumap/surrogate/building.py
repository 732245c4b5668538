"""A whole model: one output for each target."""

from typing import Any, NamedTuple

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.base import MAX_MAGNITUDE
from illumap.contracts.models import Fit, Hyperparameters, Layout, ModelOptions, Output
from illumap.errors import Refusal
from illumap.gp.prior import JITTER
from illumap.predictor.regression import Regression
from illumap.predictor.rows import Rows, encode
from illumap.surrogate import fitting
from illumap.surrogate.folds import repeats
from illumap.surrogate.learning import learn
from illumap.surrogate.sizing import is_approximate


class Recipe(NamedTuple):
    options: ModelOptions
    bare: bool = False
    hyperparameters: Hyperparameters | None = None

    @classmethod
    def of(cls, request: dict[str, Any]) -> "Recipe":
        given = request.get("hyperparameters")
        return cls(ModelOptions(**request["options"]), request.get("bare", False), given and Hyperparameters(**given))


def build(layout: Layout, rows: Rows, recipe: Recipe) -> Fit:
    x, options = encode(layout, rows.x), recipe.options
    if options.log and options.mean is not None:
        recipe = recipe._replace(options=options.model_copy(update={"mean": float(np.log(options.mean))}))
    outputs = [_output(x, *rows.modelled(i, log=options.log), recipe) for i in range(len(layout.targets))]
    counts = {"rows": len(x), "learned_rows": len(x), "columns": len(layout.inputs)}
    return Fit(**dict(layout), outputs=outputs, log=options.log, **counts)


def extend(fit: Fit, rows: Rows) -> Fit:
    """The same hyperparameters or terms, for all these rows."""
    outputs = list(fit.outputs)
    for i, output in enumerate(outputs):
        if output.plane is not None:
            plane = Regression(output.plane.terms, encode(fit, rows.x), rows.modelled(i, log=fit.log)[0]).plane
            outputs[i] = output.model_copy(update={"plane": plane})
    return fit.model_copy(update={"outputs": outputs, "rows": len(rows.x), "sample_ids": None})


def is_outgrown(fit: Fit, rows: Rows, options: ModelOptions) -> bool:
    """Whether what was learned from the first of these rows can't be trusted for all of them."""
    n, whole = fit.learned_rows, np.hstack([encode(fit, rows.x), rows.y])
    if len(whole) >= 2 * n or is_approximate(len(whole), options) != is_approximate(n, options):
        return True
    return bool(((np.ptp(whole[:n], axis=0) == 0) & (np.ptp(whole, axis=0) > 0)).any())


def _output(x: Floats, y: Floats, noise: Floats | None, recipe: Recipe) -> Output:
    options, bare, given = recipe
    if noise is not None:
        if options.kind == "linear":
            raise Refusal("the linear model learns its noise; leave y_std out, or choose another kind", field="y_std")
        _check_consistent(x, y, noise)
    if given is None and not bare:
        return learn(x, y, noise, options)
    hyperparameters = _checked(given, x.shape[1]) if given else fitting.fit(x, y, options, noise)
    return Output(kind="gp", hyperparameters=hyperparameters, approximate=is_approximate(len(x), options))


def _check_consistent(x: Floats, y: Floats, noise: Floats) -> None:
    if len(exact := np.flatnonzero(noise == 0)):
        first = exact[repeats(x[exact])]
        if (clashes := abs(y[exact] - y[first]) > 1e-3 * np.ptp(y)).any():
            raise Refusal(
                f"rows {first[clashes][0]} and {exact[clashes][0]}, counted from 0, have the same inputs and different "
                "targets, so they are not exact; give their noise, or leave y_std out to have it learned",
                field="y_std",
            )


def _checked(given: Hyperparameters, d: int) -> Hyperparameters:
    if len(given.length_scales) not in (1, d):
        raise Refusal(f"give one length scale, or one for each of the {d} encoded inputs", field="hyperparameters")
    if given.mixing is not None and (
        len(given.mixing) != d or len({*map(len, given.mixing), len(given.mixing[0]) or -1}) > 1
    ):
        raise Refusal(f"mixing must have {d} rows of one length", field="hyperparameters")
    if given.noise > MAX_MAGNITUDE * given.variance:
        raise Refusal(f"the noise may be {MAX_MAGNITUDE:g} times the variance at most", field="hyperparameters")
    return given.model_copy(update={"noise": max(given.noise, JITTER / 100 * given.variance)})
