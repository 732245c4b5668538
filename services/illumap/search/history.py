"""What a study has handed out and been told, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from illumap.arrays import Bools, Floats, Ints
from illumap.space import Space

Values = Mapping[str, Floats]


@dataclass(frozen=True)
class History:
    space: Space
    designs: Floats
    """(trials, parameters): every design handed out. A trial's id is its row."""
    sampled: Ints
    """(samples,): the trial of each sample, in the order told."""
    values: Values
    """(samples,) for each name; NaN where the design could not be evaluated."""
    pending: Ints
    """The trials that are still out."""
    focus: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """The trials that the user wants more like."""

    def __len__(self) -> int:
        return len(self.sampled)

    def points(self, samples: slice | Ints | Bools = slice(None)) -> Floats:
        return self.space.points(self.designs[self.sampled[samples]])

    def told(self, samples: slice | Ints | Bools) -> Values:
        return {name: column[samples] for name, column in self.values.items()}
