"""Tables in Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from illumap.errors import Refusal
from illumap.tabular import HEADER_WITHIN, Lines, Table, first_table

BYTES_A_CELL = 100  # of XML, at most

_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")  # of a cell that has content


def read_workbook(data: bytes, required: Sequence[str], *, sheet: str | None, max_rows: int, max_cells: int) -> Table:
    """The table under the first row of an .xlsx file's sheet that has all the `required` column names."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(data, max_cells)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise Refusal(f"there is no sheet {sheet!r}; the workbook has {book.sheet_names}", field="sheet")
        names = book.sheet_names if sheet is None else [sheet]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError) as error:
        raise Refusal(f"the file is not an Excel workbook without a password ({error}); save it as .xlsx") from None

    def has_header(rows: list[list[Any]]) -> bool:
        with suppress(Refusal):
            return bool(first_table([(None, _lines(rows[:HEADER_WITHIN]))], required, max_rows, max_cells))
        return False

    if len(suitable := [name for name, rows in sheets.items() if has_header(rows)]) > 1:
        raise Refusal(f"the sheets {suitable} all have these columns; name one", field="sheet")
    return first_table([(None, _lines(sheets[name])) for name in suitable or names], required, max_rows, max_cells)


def _lines(rows: list[list[Any]]) -> Lines:
    return ((i, list(map(cell_text, row))) for i, row in enumerate(rows, 1))


def cell_text(cell: Any) -> str:
    """A typed cell as text that reads back exactly."""
    return "" if cell is None else repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _check_size(data: bytes, max_cells: int) -> None:
    """The reader takes memory for a sheet's whole rectangle, so one far cell in a small file could end the process."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("it has no workbook in it")
        if sum(part.file_size for part in archive.infolist()) > BYTES_A_CELL * max_cells:
            raise Refusal(f"the workbook has more than {max_cells:,} cells")
        cells = filled = 0
        for part in archive.infolist():
            rows, columns, chunk = 0, 0, b""
            with archive.open(part) as file:
                while more := file.read(2**22):
                    # A cell need not say where it is.
                    if (filled := filled + more.count(b"/c>") + more.count(b":c>")) > max_cells:
                        raise Refusal(f"the workbook has more than {max_cells:,} cells")
                    found = _REFERENCE.findall(chunk := chunk[-1000:] + more)
                    rows = max([rows, *(int(digits[:20]) for digits in {digits for _, digits in found})])
                    columns = max([columns, *map(_column_number, {letters for letters, _ in found})])
            cells += rows * columns
        if cells > max_cells:
            raise Refusal(f"the workbook's sheets span more than {max_cells:,} cells; delete far cells or other sheets")


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter % 32) for place, letter in enumerate(letters[::-1][:10]))
