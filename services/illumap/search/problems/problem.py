"""What a built-in problem supplies. Its functions take designs (n, parameters)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from illumap.arrays import Floats
from illumap.contracts.definitions import Definition, StudyRequest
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
    """None where another service does it."""
    cheap: Callable[[Floats], Values] = _nothing
    """The values that a strategy may compute without spending an evaluation."""
    outlines: Callable[[Floats], Floats] | None = None
    """(n, points, 2), for designs that have a shape."""
    on_a_site: bool = False
    """Then its parameters, values and shapes follow from the site, in `sites`."""
    tailor: Callable[[StudyRequest], dict[str, Any]] = lambda request: {}
    """The defaults that depend on the request."""
    check: Callable[[Definition], None] = lambda definition: None
    """Refuses a definition that the problem can't run."""
    phenotypes: Callable[[Definition], Callable[[Floats], Floats] | None] = lambda definition: None
    """Gives what turns designs into the inputs of a study's models, if those are not the parameters."""

    @property
    def simulates(self) -> bool:
        """Whether the cfd service evaluates it."""
        return "simulation" in self.defaults
