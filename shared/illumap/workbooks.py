"""Tables in Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

from illumap.errors import Refusal
from illumap.isolation import Isolated, Message, serve
from illumap.tabular import HEADER_WITHIN, Table, first_table

BYTES_A_CELL = 100  # of XML, at most
BASE_BYTES = 2**27
MAX_SECONDS = 300

_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")  # of a cell that has content
_REMEDY = "delete far cells or other sheets"

_reader = Isolated(
    __name__,
    crashed=f"the workbook is damaged or too large: it crashed its reader; {_REMEDY}",
    exceeded=f"reading the workbook takes over {{}}; {_REMEDY}",
)


def read_workbook(data: bytes, required: Sequence[str], *, sheet: str | None, max_rows: int, max_cells: int) -> Table:
    """The table under the first row of an .xlsx file's sheet that has all the `required` column names."""
    request = {"sheet": sheet, "max_cells": max_cells}
    sheets = _reader.call(request, data, seconds=MAX_SECONDS, memory=BASE_BYTES + 3 * BYTES_A_CELL * max_cells)[0][
        "sheets"
    ]

    def has_header(rows: list[list[str]]) -> bool:
        with suppress(Refusal):
            return bool(first_table([(None, enumerate(rows[:HEADER_WITHIN], 1))], required, max_rows, max_cells))
        return False

    if len(suitable := [name for name, rows in sheets.items() if has_header(rows)]) > 1:
        raise Refusal(f"the sheets {suitable} all have these columns; name one", field="sheet")
    candidates = [(None, enumerate(sheets[name], 1)) for name in suitable or sheets]
    return first_table(candidates, required, max_rows, max_cells)


def cell_text(cell: Any) -> str:
    """A typed cell as text that reads back exactly."""
    return "" if cell is None else repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _sheets(request: dict[str, Any], data: bytes) -> Message:
    """In a child process: the reader takes memory for a sheet's whole rectangle, and aborts if it gets none."""
    from python_calamine import CalamineError, CalamineWorkbook

    name, max_cells = request["sheet"], request["max_cells"]
    try:
        _check_size(data, max_cells)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if name is not None and name not in book.sheet_names:
            raise Refusal(f"there is no sheet {name!r}; the workbook has {book.sheet_names}", field="sheet")
        names = book.sheet_names if name is None else [name]
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in names]
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError) as error:
        raise Refusal(f"this Excel workbook can't be read ({error}); save it as .xlsx, with no password") from None
    _check_span(sum((sheet.end[0] + 1) * (sheet.end[1] + 1) for sheet in sheets if sheet.end), max_cells)
    rows = ([list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)] for sheet in sheets)
    return {"sheets": dict(zip(names, rows, strict=True))}, b""


def _check_size(data: bytes, max_cells: int) -> None:
    """From the XML, before the reader takes any memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("it has no workbook in it")
        if sum(part.file_size for part in archive.infolist()) > BYTES_A_CELL * max_cells:
            raise Refusal(f"the workbook has more than {max_cells:,} cells")
        # A cell need not say where it is, and counting is far quicker than reading the places.
        counts = (
            chunk.count(b"/c>") + chunk.count(b":c>") for part in archive.infolist() for chunk in _chunks(archive, part)
        )
        if any(filled > max_cells for filled in accumulate(counts)):
            raise Refusal(f"the workbook has more than {max_cells:,} cells")
        _check_span(sum(_span(_chunks(archive, part)) for part in archive.infolist()), max_cells)


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(part) as file:
        while chunk := file.read(2**22):
            yield chunk


def _span(chunks: Iterator[bytes]) -> int:
    rows, columns, text = 0, 0, b""
    for chunk in chunks:
        found = _REFERENCE.findall(text := text[-1000:] + chunk)
        rows = max([rows, *(int(digits[:20]) for digits in {digits for _, digits in found})])
        columns = max([columns, *map(_column_number, {letters for letters, _ in found})])
    return rows * columns


def _check_span(cells: int, max_cells: int) -> None:
    if cells > max_cells:
        raise Refusal(f"the workbook's sheets span more than {max_cells:,} cells; {_REMEDY}")


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter % 32) for place, letter in enumerate(letters[::-1][:10]))


if __name__ == "__main__":
    serve(_sheets)
