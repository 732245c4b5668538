"""The files that rows come in. The ending of a file's name says which kind it is."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from illumap.contracts.models import MAX_TABLE_CELLS, MAX_TABLE_ROWS, MAX_TEXT_CELLS
from illumap.errors import Refusal
from illumap.tabular import Table, read_table

TABLES = "a CSV, .xlsx or .npz file"
SUMMARIES = ("total", "grand total", "sum", "mean", "average")
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


class File(NamedTuple):
    name: str
    data: bytes
    sheet: str | None = None

    @property
    def is_arrays(self) -> bool:
        return self._suffix == ".npz"

    def table(self, required: Sequence[str], *, max_rows: int = MAX_TABLE_ROWS) -> Table:
        limits = {"max_rows": max_rows, "max_cells": MAX_TEXT_CELLS}
        if self._suffix in OTHER_SPREADSHEETS:
            raise Refusal(f"{self._suffix} files are not read; save it as .xlsx or CSV", field="file")
        if self._suffix in (".xlsx", ".xlsm"):
            from illumap.workbooks import read_workbook  # images that read no tables lack what it needs

            table = read_workbook(self.data, required, sheet=self.sheet, **limits)
        else:
            table = read_table(self.data, required, **limits)
        if not table.lines:
            raise Refusal("the table has no rows under its header", field="file")
        for cells in table.columns.values():
            if cells[-1].casefold().rstrip(":s") in SUMMARIES and len(set(cells)) > len(cells) / 2 > 1:
                raise Refusal(f"row {table.lines[-1]} says {cells[-1]!r}, so it is no sample; delete it", field="file")
        return table

    def arrays(self, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Any]:
        """Never unpickles, and checks each array's size before it takes memory."""
        try:
            with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
                has = [name.removesuffix(".npy") for name in archive.namelist()]
                if missing := [name for name in required if name not in has]:
                    raise Refusal(f"the file has no array {missing[0]!r}; it has {has[:10]}", field="file")
                return {name: _array(archive, name) for name in (*required, *optional) if name in has}
        except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError, RuntimeError) as error:
            raise Refusal(f"the file is not as numpy.savez writes it: {error}", field="file") from None

    @property
    def _suffix(self) -> str:
        return PurePath(self.name).suffix.lower()


def npz(**arrays: Any) -> bytes:
    np.savez(file := io.BytesIO(), allow_pickle=False, **{name: a for name, a in arrays.items() if a is not None})
    return file.getvalue()


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    npy = np.lib.format
    with archive.open(f"{name}.npy") as file:
        header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = header(file)
        if dtype.kind not in "biufUS":
            raise Refusal(f"{name!r} holds {dtype}; save numbers or text, since nothing is unpickled", field="file")
        most = MAX_TEXT_CELLS if dtype.kind in "US" else MAX_TABLE_CELLS
        if (cells := np.prod(shape, dtype=float)) > most or cells * dtype.itemsize > 16 * MAX_TABLE_CELLS:
            raise Refusal(f"{name!r} has the shape {shape}, and a model takes {most:,} cells at most", field="file")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
