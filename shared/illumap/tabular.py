"""Tables as people save them, and text that a spreadsheet won't run."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from illumap.errors import Refusal

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows
BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none"}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_THOUSANDS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}\{mark}\d{{3}}") for mark in ".,"}
_NUMBER = re.compile(r"[+\-−]?[\d.,]*\d([eE][+-]?\d+)?")

Lines = Iterator[tuple[int, list[str]]]


def as_text(cell: str) -> str:
    return "'" + cell if cell.startswith(FORMULA_STARTS) else cell


def folded(text: str) -> str:
    """What two spellings of one name have in common."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").split()).casefold().removesuffix(".")


def matcher(names: Sequence[str]) -> Callable[[str], str | None]:
    """A function that gives the name that a text spells, exactly or but for case, spaces and `as_text`."""
    exact, counts = set(names), Counter(map(folded, names))
    alike = {key: name for name in names if counts[key := folded(name)] == 1}
    return lambda text: text if text in exact else alike.get(folded(text.strip().removeprefix("'")))


def match(text: str, names: Sequence[str]) -> str | None:
    return text if text in names else matcher(names)(text)


@dataclass(frozen=True)
class Table:
    columns: dict[str, list[str]]
    lines: list[int]
    """Where each row stands in the file."""
    separator: str | None
    """None if the cells had types, as a workbook's do, so that its numbers are spelt as Python spells them."""

    def numbers(self, names: Sequence[str]) -> dict[str, list[float | None]]:
        """The named columns, with None for an empty cell."""
        decimal = self._decimal_mark([self.columns[name] for name in names]) if self.separator else ""
        return {name: self._numbers(name, decimal) for name in names}

    def without(self, places: Container[int]) -> "Table":
        """The other rows."""
        kept = [i for i in range(len(self.lines)) if i not in places]
        columns = {name: [cells[i] for i in kept] for name, cells in self.columns.items()}
        return Table(columns, [self.lines[i] for i in kept], self.separator)

    def is_numeric(self, name: str) -> bool:
        """Whether the column is meant to hold numbers: whether any cell does."""
        return any(map(_NUMBER.fullmatch, self.columns[name]))

    def _numbers(self, name: str, decimal: str | None) -> list[float | None]:
        cells = self.columns[name]
        if decimal in (".", ""):
            with suppress(ValueError):  # most columns are plain numbers throughout, which is many times faster
                return [number if number == number else None for number in map(float, cells)]
        word = "line" if self.separator else "row"
        return [_number(cell, decimal, name, f"{word} {line}") for cell, line in zip(cells, self.lines, strict=True)]

    def _decimal_mark(self, columns: list[list[str]]) -> str | None:
        """The mark that some number proves to be the decimal one, as 0,5 does and 1,500 does not."""
        for mark in ",.":
            if any(
                c.count(mark) == 1 and c.rfind(mark) > c.find(",."[mark == ","]) and not _THOUSANDS[mark].fullmatch(c)
                for cells in columns
                if mark in "".join(cells)
                for c in cells
            ):
                return mark
        return "." if self.separator == "," else None


def read_table(data: bytes, required: Sequence[str], *, max_rows: int, max_cells: int = 2**26) -> Table:
    """The table under the first row of a CSV file that has all the `required` column names."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal(f"the file is not UTF-8 text (byte {error.start}); save it as CSV UTF-8") from None

    def lines(separator: str) -> Lines:
        if text.count(separator) > 2 * max_cells:
            raise Refusal(f"the file has more than {max_cells:,} cells")
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        return ((reader.line_num, list(map(str.strip, row))) for row in reader)

    try:
        return first_table(((each, lines(each)) for each in SEPARATORS), required, max_rows, max_cells)
    except csv.Error as error:
        raise Refusal(f"the file is not CSV: {error}") from None


def first_table(
    readings: Iterable[tuple[str | None, Lines]], required: Sequence[str], max_rows: int, max_cells: int
) -> Table:
    """From the first way of reading a file, each with its separator, that has a header with the `required` names."""
    name_of, nearest = matcher(required), list(required)
    seen: list[str] = []
    for separator, rows in readings:
        for _, row in islice(rows, HEADER_WITHIN):
            found = set(map(name_of, row))
            if not (missing := [name for name in required if name not in found]):
                names = [name_of(cell) or cell for cell in row]
                return _table(row, names, rows, separator, max_rows, max_cells)
            if (len(missing), -len(row)) < (len(nearest), -len(seen)):
                nearest, seen = missing, row
    has = f"; it has {', '.join(repr(cell[:40]) for cell in seen[:12])}{' and more' * (len(seen) > 12)}" if seen else ""
    raise Refusal(f"the header has no column for {', '.join(map(repr, nearest[:10]))}{has}")


def _table(
    header: list[str], names: list[str], rows: Lines, separator: str | None, max_rows: int, max_cells: int
) -> Table:
    most = min(max_rows, max_cells // len(names))
    body = list(islice(((line, row) for line, row in rows if any(row) and row != header), most + 1))
    if len(body) > most:
        width = "" if most == max_rows else f" of {len(names):,} cells"
        raise Refusal(f"the file has more than {most:,} rows{width}; split it")
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise Refusal(f"the header has {twice[0]!r} twice; rename one column")
    for line, row in body:
        if any(row[len(names) :]):
            raise Refusal(
                f"line {line} has {len(row)} cells but the header has {len(names)}; quote cells with {separator!r}"
            )
    columns = {name: [row[i] if i < len(row) else "" for _, row in body] for i, name in enumerate(names) if name}
    return Table(columns, [line for line, _ in body], separator)


def _number(cell: str, decimal: str | None, name: str, where: str) -> float | None:
    if cell.casefold() in BLANKS:
        return None
    if decimal is None and any(pattern.fullmatch(cell) for pattern in _THOUSANDS.values()):
        raise Refusal(
            f"{where}: {name!r} is {cell!r}, which may be a fraction or thousands; save with commas between cells"
        )
    thousands = "." if decimal == "," else ","
    plain = cell.replace("−", "-")
    if re.fullmatch(r"[+-]?\d{1,3}(\s\d{3})+([.,]\d*)?", plain):
        plain = "".join(plain.split())
    if decimal != "" and re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{decimal or '.'}\d*)?", plain):
        plain = plain.replace(thousands, "")
    elif thousands in plain:
        plain = ""  # one file with both decimal marks has been damaged
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        raise Refusal(f"{where}: {name!r} is {cell[:80]!r}, which is not a number like the others") from None
