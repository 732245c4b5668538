"""A study's parameters as arrays.

A *design* is a row in the user's units, with a choice as its index. Strategies work on *points* of the unit cube,
one axis a parameter, and models on *inputs*, which are points with each choice spread over one column an option.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.definitions import Parameter
from illumap.errors import Refusal

Setting = int | float | str


class Space:
    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = list(parameters)
        self.names = [p.name for p in parameters]
        self.categorical = np.array([p.choices is not None for p in parameters])
        self.discrete = self.categorical | np.array([p.integer for p in parameters])
        self.low = np.array([0 if p.choices else p.low for p in parameters], dtype=float)
        self.high = np.array([len(p.choices) - 1 if p.choices else p.high for p in parameters], dtype=float)
        self._log = np.array([p.log for p in parameters])
        # Half a step beyond each end gives the end values of a discrete parameter their full share.
        self._start = self._warp(self.low - self.discrete / 2)
        self._span = self._warp(self.high + self.discrete / 2) - self._start

    def __len__(self) -> int:
        return len(self.names)

    def points(self, designs: Floats) -> Floats:
        return (self._warp(designs) - self._start) / self._span

    def designs(self, points: Floats) -> Floats:
        designs = self._unwarp(points)
        designs[:, self.discrete] = np.rint(designs[:, self.discrete])
        return np.clip(designs, self.low, self.high)

    def inputs(self, points: Floats) -> Floats:
        if not self.categorical.any():
            return points
        designs = self.designs(points)
        options = [designs[:, [i]] == np.arange(self.high[i] + 1) for i in np.flatnonzero(self.categorical)]
        return np.hstack([points[:, ~self.categorical], *options])

    def legalise(self, points: Floats, rng: np.random.Generator) -> Floats:
        """The legal points near mutated ones.

        Rounding is random, so that steps smaller than a discrete parameter's own still move it now and then.
        Choices have no order, so one that moves may become any other.
        """
        points = np.clip(points, 0, 1)
        if not self.discrete.any():
            return points
        exact = self._unwarp(points)
        nearest = np.clip(np.rint(exact), self.low, self.high)
        moves = rng.random(exact.shape) < np.abs(exact - nearest)
        any_other = (nearest + 1 + np.floor(rng.random(exact.shape) * self.high)) % np.abs(self.high + 1.0).clip(1)
        moved = np.where(self.categorical, any_other, nearest + np.sign(exact - nearest))
        rounded = np.clip(np.where(moves, moved, nearest), self.low, self.high)
        return np.where(self.discrete, self.points(rounded), points)

    def describe(self, designs: Floats) -> list[dict[str, Setting]]:
        """Each design as `{name: setting}`."""
        columns = []
        for p, column in zip(self.parameters, designs.T, strict=True):
            settings = column.astype(np.int64).tolist() if p.choices or p.integer else column.tolist()
            columns.append([p.choices[i] for i in settings] if p.choices else settings)
        return [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]

    def read(self, settings: Mapping[str, Setting], *, field: str) -> list[float]:
        """The design that `{name: setting}` describes; `field` says where it came from."""
        design = []
        for p, low, high in zip(self.parameters, self.low.tolist(), self.high.tolist(), strict=True):
            setting = settings.get(p.name)
            if setting is None:
                raise Refusal(f"parameter {p.name!r} is missing", field=field)
            if p.choices:
                if setting not in p.choices:
                    raise Refusal(f"{p.name!r} is {setting!r}; choose one of {p.choices}", field=field)
                setting = p.choices.index(str(setting))
            elif isinstance(setting, str) or not low <= setting <= high or (p.integer and setting % 1):
                kind = "a whole number" if p.integer else "a number"
                raise Refusal(f"{p.name!r} is {setting!r}; give {kind} from {low!r} to {high!r}", field=field)
            design.append(float(setting))
        return design

    def _warp(self, designs: Floats) -> Floats:
        return np.log(designs, out=np.array(designs, dtype=float), where=self._log)

    def _unwarp(self, points: Floats) -> Floats:
        warped = self._start + points * self._span
        return np.exp(warped, out=warped, where=self._log)
