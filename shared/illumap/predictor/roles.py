"""Which of a table's columns are inputs, for models and for networks alike."""

import re
from collections import Counter
from collections.abc import Sequence

from illumap.errors import Refusal
from illumap.tabular import BLANKS

NAMES = 0.8  # different texts a row, above which a column holds names or notes
FEW = 10  # different values, up to which a column may hold classes or levels
NO_INPUTS = "no column is left to predict from; separate columns with commas, semicolons or tabs"

# Not every "number" or "index", since a Reynolds number is none.
_ID = re.compile(r"(?i:(^|[\W_])(id|key)$|^id[\W_]|^(index|no\.|nr\.?|row|#|unnamed: 0)$)|[a-z]I[Dd]$")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")


def check_distinct(names: Sequence[str], field: str | None = None) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise Refusal(f"{twice[0]!r} is named twice; give each column one role", field=field)


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold() not in BLANKS]


def hardly_repeat(cells: Sequence[str]) -> bool:
    return len(set(cells)) > max(NAMES * len(cells), FEW)


def is_id(name: str, cells: Sequence[str]) -> bool:
    """Such a column tells nothing of a new row, and in a sorted table it gives the target away."""
    return bool(_ID.search(name)) and hardly_repeat(filled(cells)) and not any(map(_FRACTION.fullmatch, cells))
