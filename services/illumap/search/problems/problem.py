"""What a built-in problem supplies. Its functions take designs (n, parameters)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from illumap.arrays import Floats
from illumap.search.history import Values


def _nothing(designs: Floats) -> Values:
    return {}


@dataclass(frozen=True)
class Problem:
    defaults: dict[str, Any]
    """Fields of a study's definition."""
    values: tuple[str, ...]
    """The names of all that an evaluation records."""
    evaluate: Callable[[Floats], Values] | None
    """None where the cfd service does it."""
    cheap: Callable[[Floats], Values] = _nothing
    """The values that a strategy may compute without spending an evaluation."""
    outlines: Callable[[Floats], Floats] | None = None
    """(n, points, 2), for designs that have a shape."""
    on_a_site: bool = False
    """Then its parameters, values and shapes follow from the site, in `sites`."""
