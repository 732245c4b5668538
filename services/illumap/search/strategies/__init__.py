"""The strategies, by name."""

from illumap.search.strategies.cma_mae import CmaMae
from illumap.search.strategies.expected_gain import ExpectedGain
from illumap.search.strategies.map_elites import MapElites
from illumap.search.strategies.sphen import Sail, Sphen
from illumap.search.strategies.strategy import Strategy

STRATEGIES: dict[str, type[Strategy]] = {
    "expected-gain": ExpectedGain,
    "sphen": Sphen,
    "sail": Sail,
    "map-elites": MapElites,
    "cma-mae": CmaMae,
}
