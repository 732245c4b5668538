"""A study of the maze, whose controllers the phenotype service drives a batch at a time."""

import numpy as np

from illumap.arrays import Floats
from illumap.search.history import Values
from illumap.search.problems.maze import MAZE
from illumap.search.runners.computed import Computed


class Driven(Computed):
    def values(self, designs: Floats) -> Values:
        episodes = self.context.phenotype.drive(weights=designs)
        return {name: np.array([getattr(episode, name) for episode in episodes], float) for name in MAZE.values}
