"""Which of a table's columns and rows are used, for models and for networks alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from illumap.errors import Refusal
from illumap.tabular import BLANKS, Table

NAMES = 0.8  # different texts a row, above which a column holds names or notes
FEW = 10  # different values, up to which a column may hold classes or levels
NO_CHOICE = {"", "nan", "#n/a"}  # "None" and "NA" may well be a category's choices
NO_INPUTS = "no column is left to predict from; separate columns with commas, semicolons or tabs"

# Not every "number" or "index", since a Reynolds number is none.
_ID = re.compile(r"(?i:(^|[\W_])(id|key)$|^id[\W_]|^(index|no\.|nr\.?|row|#|unnamed: 0)$)|[a-z]I[Dd]$")
_MARKS = {"?", "-", "–", "—"}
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
    return is_id_name(name) and hardly_repeat(filled(cells)) and not any(map(_FRACTION.fullmatch, cells))


def is_id_name(name: str) -> bool:
    return bool(_ID.search(name))


def without_marks(table: Table) -> Table:
    """With an empty cell wherever people have put a mark in place of a value."""
    columns = dict(table.columns)
    for name, cells in columns.items():
        if not _MARKS.isdisjoint(cells):
            marks = _MARKS if table.is_numeric(name) else {"?"}  # among texts, a dash may go with a plus
            columns[name] = ["" if cell in marks else cell for cell in cells]
    return replace(table, columns=columns)


def gaps(table: Table, name: str, *, is_label: bool = False) -> list[int]:
    """The places of the rows that lack a value in this column."""
    if all(cells := table.columns[name]) and "n" not in "".join(cells).lower():  # as every word for a gap has
        return []
    blanks = BLANKS if table.is_numeric(name) and not is_label else NO_CHOICE
    return [i for i, cell in enumerate(cells) if cell.casefold() in blanks]


def is_sparse(table: Table, name: str) -> bool:
    """As a column of remarks is."""
    return len(gaps(table, name)) > len(table.lines) / 2
