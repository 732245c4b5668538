"""Checking cells, from lists, arrays or a table. A bad one is named by its row and column."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.base import MAX_MAGNITUDE
from illumap.contracts.models import MAX_CATEGORIES, MAX_COLUMNS, MAX_TABLE_CELLS, MAX_TABLE_ROWS, MAX_TEXT_CELLS
from illumap.errors import Refusal
from illumap.predictor.roles import NO_CHOICE, filled
from illumap.tabular import Table, folded, matcher
from illumap.workbooks import cell_text

_QUANTITY = re.compile(r"[(<>~+\-−]?[$€£¥]? ?[+\-−]?[.,]?\d")


class Cells:
    """Named columns, which are held as one array of numbers unless some are text."""

    def __init__(self, source: Floats | Table, names: Sequence[str] = (), *, field: str) -> None:
        self.source, self.field = source, field
        self.names = list(source.columns if isinstance(source, Table) else names)
        self.rows = len(source.lines if isinstance(source, Table) else source)

    @classmethod
    def of(cls, values: Any, names: Sequence[str] | None, *, field: str, text: bool = False) -> "Cells":
        """From rows that are lists, or objects by name. With `text`, a number keeps the spelling that it came in."""
        if hasattr(values, "to_dict"):  # a data frame
            values = values.to_dict("records")
        if not isinstance(values, list | tuple | np.ndarray) or getattr(values, "ndim", 1) == 0:
            raise Refusal("give a list of rows", field=field)
        if not len(values):
            raise Refusal("give at least 1 row", field=field)
        if isinstance(values[0], Mapping):
            names, values = _by_name(values, names, field)
        width = _width(values, field)
        names = [f"{field}{i}" for i in range(width)] if names is None else names
        if width != len(names):
            raise Refusal(f"each row has length {width}; this model takes {len(names)}: {listed(names)}", field=field)
        if not text:
            try:
                if (numbers := np.asarray(values, dtype=float)).ndim == 2:
                    return cls(numbers, names, field=field)
            except (ValueError, TypeError, OverflowError):
                pass
        if len(values) * width > MAX_TEXT_CELLS:
            raise Refusal(f"rows with text may have {MAX_TEXT_CELLS:,} cells at most", field=field)
        rows = values.tolist() if isinstance(values, np.ndarray) else values
        for i, row in enumerate(rows):
            if any(isinstance(cell, list | tuple | dict | bytes) for cell in row):
                raise Refusal(f"row {i} holds something other than numbers and texts", field=field)
        columns = zip(*rows, strict=True)
        texts = {name: list(map(cell_text, column)) for name, column in zip(names, columns, strict=True)}
        return cls(Table(texts, list(range(len(values))), None), field=field)

    def refuse(self, row: int, name: str, fault: str) -> Refusal:
        where = f"row {self.source.lines[row] if isinstance(self.source, Table) else row}"
        column = repr(name) if self.field == "file" else f"{self.names.index(name)} ({name!r})"
        return Refusal(f"{where}, column {column} {fault}", field=self.field)

    def require(self, names: Sequence[str], values: Floats, good: Callable[[Floats], Any], fault: str) -> None:
        """That the values of the named columns are all good."""
        if not (passed := good(values)).all():
            row, column = np.argwhere(~passed)[0]
            raise self.refuse(row, names[column], f"is {values[row, column]:g}; {fault}")

    def numbers(self, names: Sequence[str]) -> Floats:
        numbers = self.numbers_or_nan(names)
        if numbers.size and np.isnan(numbers.min()):
            empty = np.argwhere(np.isnan(numbers))
            others = f" ({len(empty) - 1:,} more cells are too)" if len(empty) > 1 else ""
            fault = f"is empty or NaN{others}; fill it in, or leave out the row or the column"
            raise self.refuse(empty[0, 0], names[empty[0, 1]], fault)
        return numbers

    def numbers_or_nan(self, names: Sequence[str]) -> Floats:
        if isinstance(self.source, Table):
            try:
                columns = self.source.numbers(names)
            except Refusal as refusal:
                remedy = "; correct it, or list a column of labels under categories" * ("not a number" in str(refusal))
                raise Refusal(refusal.detail + remedy, field=self.field) from None
            numbers = np.array(list(columns.values()), dtype=float).reshape(len(names), self.rows).T.copy()
        else:
            numbers = self.source
        if numbers.size and not (numbers.min() >= -MAX_MAGNITUDE and numbers.max() <= MAX_MAGNITUDE):
            fault = f"numbers must be within ±{MAX_MAGNITUDE:g}"
            self.require(names, numbers, lambda x: ~(abs(x) > MAX_MAGNITUDE), fault)
        return numbers

    def is_text(self, name: str) -> bool:
        """Whether a column is a category. Numbers with units, and dates, are not taken for one."""
        if not isinstance(self.source, Table) or self.source.is_numeric(name):
            return False
        texts = filled(self.source.columns[name])
        if texts and all(map(_QUANTITY.match, texts)):
            fault = (
                f"is {texts[0][:80]!r}, which is not a plain number; "
                "take out the unit, list the column under categories, or ignore it"
            )
            raise self.refuse(self.source.columns[name].index(texts[0]), name, fault)
        return bool(texts)

    def choices(self, name: str, known: Sequence[str] = ()) -> list[str]:
        """A category's `known` choices and then its others, each as it is first spelt."""
        assert isinstance(self.source, Table)
        name_of = matcher(known)
        new: dict[str, str] = {}
        for cell in dict.fromkeys(self.source.columns[name]):
            if name_of(cell) is None and cell.casefold() not in NO_CHOICE:
                new.setdefault(folded(cell), cell)
        return [*known, *sorted(new.values(), key=folded)]

    def indices(self, name: str, choices: Sequence[str]) -> list[int]:
        assert isinstance(self.source, Table)
        if len(choices) > MAX_CATEGORIES:
            fault = f"{name!r} has {len(choices):,} different texts, and a category may have {MAX_CATEGORIES}"
            raise Refusal(f"{fault}; ignore the column", field=self.field)
        cells, name_of, index = self.source.columns[name], matcher(choices), {}
        for cell in dict.fromkeys(cells):
            if (choice := name_of(cell)) is None:
                fault = f"is {cell[:80]!r}, but the model knows only {listed(choices)}"
                empty = "is empty; fill it in, or leave out the row or the column"
                raise self.refuse(cells.index(cell), name, empty if cell.casefold() in NO_CHOICE else fault)
            index[cell] = choices.index(choice)
        return [index[cell] for cell in cells]


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:80]) for name in names[:12]) + " and more" * (len(names) > 12)


def _by_name(rows: Any, names: Sequence[str] | None, field: str) -> tuple[Sequence[str], list[list[Any]]]:
    keys = {str(key): key for key in rows[0]}
    names = list(keys) if names is None else names
    _check_size(len(rows), len(names), field)
    name_of = matcher(names)
    keys = {name_of(text) or text: key for text, key in keys.items()}
    if missing := [name for name in names if name not in keys]:
        raise Refusal(f"row 0 has no {listed(missing)}", field=field)
    if others := [i for i, row in enumerate(rows) if not isinstance(row, Mapping)]:
        raise Refusal(f"row 0 is an object but row {others[0]} is not; give all rows alike", field=field)
    return names, [[row.get(keys[name]) for name in names] for row in rows]


def _width(rows: Any, field: str) -> int:
    for i, row in enumerate(rows[:1] if isinstance(rows, np.ndarray) and rows.dtype != object else rows):
        if not isinstance(row, list | tuple | np.ndarray) or not len(row):
            raise Refusal(f"row {i} is not a list of values; for a single input write [[1], [2]]", field=field)
        if len(row) != len(rows[0]):
            raise Refusal(f"row {i} has {len(row)} values but row 0 has {len(rows[0])}; make them equal", field=field)
    _check_size(len(rows), len(rows[0]), field)
    return len(rows[0])


def _check_size(rows: int, columns: int, field: str) -> None:
    if rows > MAX_TABLE_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_TABLE_CELLS:
        raise Refusal(
            f"{rows:,} rows of {columns:,} columns are too many; "
            f"give at most {MAX_TABLE_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_TABLE_CELLS:,} cells",
            field=field,
        )
