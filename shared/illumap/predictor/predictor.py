"""A fitted model with its rows, ready to predict."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from illumap.arrays import Bools, Floats
from illumap.contracts.models import Fit
from illumap.errors import Refusal
from illumap.predictor.conditioning import Conditioned, condition, noise_of
from illumap.predictor.extent import Extent
from illumap.predictor.files import File, npz
from illumap.predictor.reading import query_from_arrays
from illumap.predictor.rows import Rows, encode

Z95 = 1.959963984540054
LONELY = 4  # times the variance of the most isolated training row: a row with more lies in a gap
LARGEST_LOG = 230.0  # of 1e100


class Predicted(NamedTuple):
    """Like the service's `Prediction`, in arrays."""

    mean: Floats
    std: Floats
    low: Floats
    high: Floats
    outside: Bools


class Predictor:
    def __init__(self, fit: Fit, rows: Rows, *, earlier: "Predictor | None" = None) -> None:
        """`earlier` is the same model before the last rows were added, and saves most of the work."""
        self.fit, self.rows = fit, rows
        self._x = encode(fit, rows.x)
        self.models: list[Conditioned] = [
            condition(
                output,
                self._x,
                *rows.modelled(i, log=fit.log),
                first=fit.learned_rows,
                earlier=earlier.models[i] if earlier else None,
            )
            for i, output in enumerate(fit.outputs)
        ]

    @classmethod
    def load(cls, source: Path | str | bytes) -> "Predictor":
        """From a downloaded model, or one that `illumap fit` wrote."""
        data = source if isinstance(source, bytes) else Path(source).read_bytes()
        try:
            arrays = File("model.npz", data).arrays(["fit", "x", "y"], ["y_std"])
            fit = Fit.model_validate_json(arrays.pop("fit").tobytes())
        except (Refusal, ValidationError) as error:
            cause = error.detail if isinstance(error, Refusal) else "its description is damaged"
            raise Refusal(f"this is not a model that illumap wrote ({cause})") from None
        if (arrays["x"].shape, arrays["y"].shape) != ((fit.rows, fit.columns), (fit.rows, len(fit.outputs))):
            raise Refusal("this is not a model that illumap wrote (its arrays don't suit its description)")
        return cls(fit, Rows(**arrays))

    def predict(self, x: Any) -> Predicted:
        """For rows as the service takes them, an array or a data frame."""
        return self.at(query_from_arrays(self.fit, x))

    def at(self, x: Floats) -> Predicted:
        """For rows that have been read."""
        x = encode(self.fit, x)
        outside, figures = self._extent.excludes(x), np.empty((4, len(x), len(self.models)))
        for i, (output, model) in enumerate(zip(self.fit.outputs, self.models, strict=True)):
            mean, variance = model.predict(x)
            variance += noise_of(model)
            outside |= variance > LONELY * model.loneliest
            variance *= output.widening**2
            std = np.sqrt(variance + output.hidden_noise)
            low, high = mean - Z95 * std, mean + Z95 * std
            if self.fit.log:
                mean, low, high = np.exp(np.minimum([mean + variance / 2, low, high], LARGEST_LOG))
                std = mean * np.sqrt(np.expm1(np.minimum(std**2, LARGEST_LOG)))
            figures[:, :, i] = mean, std, low, high
        mean, std, low, high = figures if self.fit.nested else figures[:, :, 0]
        return Predicted(mean, std, low, high, outside)

    @cached_property
    def _extent(self) -> Extent:
        return Extent(self._x)


def saved(fit: Fit, rows: Rows) -> bytes:
    """The .npz file that `Predictor.load` reads."""
    return npz(fit=np.array(fit.model_dump_json().encode()), **rows._asdict())
