"""The strategies, by name."""

from illumap.search.strategies.sphen import Sphen
from illumap.search.strategies.strategy import Strategy

STRATEGIES: dict[str, type[Strategy]] = {"sphen": Sphen}
