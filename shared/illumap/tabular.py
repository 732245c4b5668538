"""Tables as people save them, and text that a spreadsheet won't run."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from illumap.errors import Refusal

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows
BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none"}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_THOUSANDS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}\{mark}\d{{3}}") for mark in ".,"}


def as_text(cell: str) -> str:
    return "'" + cell if cell.startswith(FORMULA_STARTS) else cell


def match(text: str, names: Sequence[str]) -> str | None:
    """The name that `text` spells, exactly or but for case, spaces and `as_text`."""
    if text in names:
        return text
    alike = [name for name in names if name.strip().casefold() == text.strip().removeprefix("'").casefold()]
    return alike[0] if len(alike) == 1 else None


@dataclass(frozen=True)
class Table:
    columns: dict[str, list[str]]
    lines: list[int]
    """Where each row stands in the file."""
    separator: str

    def numbers(self, names: Sequence[str]) -> dict[str, list[float | None]]:
        """The named columns, with None for an empty cell."""
        decimal = self._decimal_mark([cell for name in names for cell in self.columns[name]])
        return {
            name: [
                _number(cell, decimal, name, line) for cell, line in zip(self.columns[name], self.lines, strict=True)
            ]
            for name in names
        }

    def is_numeric(self, name: str) -> bool:
        """Whether the column is meant to hold numbers: whether any cell does."""
        return any(re.fullmatch(r"[+\-−]?[\d.,]*\d([eE][+-]?\d+)?", cell) for cell in self.columns[name])

    def _decimal_mark(self, cells: list[str]) -> str | None:
        """The mark that some number proves to be the decimal one, as 0,5 does and 1,500 does not."""
        for mark in ",.":
            if any(
                c.count(mark) == 1 and c.rfind(mark) > c.find(",."[mark == ","]) and not _THOUSANDS[mark].fullmatch(c)
                for c in cells
            ):
                return mark
        return "." if self.separator == "," else None


def read_table(data: bytes, required: Sequence[str], *, max_rows: int) -> Table:
    """The table under the first row that has all the `required` column names."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal(f"the file is not UTF-8 text (byte {error.start}); save it as CSV UTF-8") from None
    try:
        separator, header, rows = _find_header(text, required)
        body = list(islice(((line, row) for line, row in rows if any(row) and row != header), max_rows + 1))
    except csv.Error as error:
        raise Refusal(f"the file is not CSV: {error}") from None
    if len(body) > max_rows:
        raise Refusal(f"the file has more than {max_rows:,} rows; split it")

    names = [match(cell, required) or cell for cell in header]
    if twice := [name for i, name in enumerate(names) if name and name in names[:i]]:
        raise Refusal(f"the header has {twice[0]!r} twice; rename one column")
    for line, row in body:
        if any(row[len(names) :]):
            raise Refusal(
                f"line {line} has {len(row)} cells but the header has {len(names)}; quote cells with {separator!r}"
            )
    columns = {name: [row[i] if i < len(row) else "" for _, row in body] for i, name in enumerate(names) if name}
    return Table(columns, [line for line, _ in body], separator)


def _find_header(text: str, required: Sequence[str]) -> tuple[str, list[str], Iterator[tuple[int, list[str]]]]:
    nearest = list(required)
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        for _, row in islice(rows, HEADER_WITHIN):
            found = {match(cell, required) for cell in row}
            if not (missing := [name for name in required if name not in found]):
                return separator, row, rows
            nearest = min(nearest, missing, key=len)
    raise Refusal(f"the header has no column for {', '.join(map(repr, nearest[:10]))}")


def _number(cell: str, decimal: str | None, name: str, line: int) -> float | None:
    if cell.casefold() in BLANKS:
        return None
    if decimal is None and any(pattern.fullmatch(cell) for pattern in _THOUSANDS.values()):
        raise Refusal(
            f"line {line}: {name!r} is {cell!r}, which may be a fraction or thousands; save with commas between cells"
        )
    thousands = "." if decimal == "," else ","
    plain = cell.replace("−", "-")
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{decimal or '.'}\d*)?", plain):
        plain = plain.replace(thousands, "")
    elif thousands in plain:
        plain = ""  # one file with both decimal marks has been damaged
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        raise Refusal(f"line {line}: {name!r} is {cell!r}, which is not a number like the others") from None
