"""What every strategy is."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.contracts.models import ModelOptions
from illumap.search.history import History
from illumap.search.models import Models
from illumap.search.task import Task


class Strategy(ABC):
    """Chooses designs. Its choice may depend on its arguments alone, unless it is `replayed`."""

    model_options: ClassVar[ModelOptions] = ModelOptions()
    replayed: ClassVar[bool] = False
    """Whether it keeps state between batches, which a restart rebuilds by repeating every earlier call."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.settings = task.definition.strategy

    @abstractmethod
    def choose(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Floats:
        """Legal points (count, parameters) to evaluate next. With models, fewer will do: the rest are random."""

    def repeat(self, history: History, models: Models, count: int, rng: np.random.Generator) -> Ints:
        """Up to `count` trials to evaluate again on purpose, because of noise."""
        return np.empty(0, dtype=np.int64)

    def modelled(self, models: Models) -> list[str]:
        """The values that it predicts."""
        return self.task.definition.needed
