"""What a built-in problem supplies. Its functions take designs (n, parameters)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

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
    runner: Literal["computed", "simulated", "sited", "driven", "evolving"] = "computed"
    """What advances its studies: a key of the worker's `RUNNERS`."""
    workers: tuple[str, ...] = ()
    """The services whose workers evaluate it."""
    fields: tuple[str, ...] = ()
    """Of the fields of a definition that are not for every study, those that it takes."""
    cheap: Callable[[Floats], Values] = _nothing
    """The values that a strategy may compute without spending an evaluation."""
    outlines: Callable[[Floats], Floats] | None = None
    """(n, points, 2), for designs that have a shape."""
    tailor: Callable[[StudyRequest], dict[str, Any]] = lambda request: {}
    """The defaults that depend on the request."""
    check: Callable[[Definition], None] = lambda definition: None
    """Refuses a definition that the problem can't run."""
    possible: Callable[[Values], Values] = lambda predicted: predicted
    """The values nearest to some predicted ones that an evaluation could give."""
    phenotypes: Callable[[Definition], Callable[[Floats], Floats] | None] = lambda definition: None
    """Gives what turns designs into the inputs of a study's models, if those are not the parameters."""
