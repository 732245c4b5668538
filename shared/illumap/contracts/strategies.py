"""The strategies' names and settings."""

from typing import Literal

from pydantic import Field

from illumap.contracts.base import Request
from illumap.contracts.models import MAX_ROWS

MAX_BATCH = 4096

StrategyName = Literal["auto", "expected-gain", "sphen", "sail", "map-elites", "cma-mae"]
MODEL_FREE = ("map-elites", "cma-mae")


class Strategy(Request):
    name: StrategyName = "auto"
    initial: int = Field(16, ge=2, le=MAX_ROWS, description="Samples from a Sobol sequence that come first.")
    batch: int = Field(16, ge=1, le=MAX_BATCH, description="Designs chosen at a time.")
    overlap: int = Field(
        0, ge=0, le=MAX_BATCH, description="Simulations that may still be out when the next batch is chosen."
    )
    mutation: Literal["gaussian", "iso-line"] = Field("gaussian", description="Of MAP-Elites, SAIL and SPHEN.")
    generations: int = Field(1024, ge=1, le=16_384, description="Of SAIL's and SPHEN's search on the models.")
    children: int = Field(32, ge=1, le=1024, description="In each of those generations.")
    exploration: float = Field(20, ge=0, le=1e6, description="SAIL's and SPHEN's weight on the variance.")
