"""The built-in problems, by name."""

from illumap.search.problems.evolve import EVOLVE
from illumap.search.problems.maze import MAZE
from illumap.search.problems.polygons import POLYGONS
from illumap.search.problems.problem import Problem
from illumap.search.problems.standard import ARM, RASTRIGIN, SPHERE
from illumap.search.problems.wind import WIND, WIND_THESIS

PROBLEMS: dict[str, Problem] = {
    "wind": WIND,
    "wind-thesis": WIND_THESIS,
    "polygons": POLYGONS,
    "sphere": SPHERE,
    "rastrigin": RASTRIGIN,
    "arm": ARM,
    "maze": MAZE,
    "evolve": EVOLVE,
}
