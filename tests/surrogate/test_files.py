"""Tables, workbooks and arrays as people save them, and the two commands."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from typer.testing import CliRunner

from illumap.cli.models import app
from illumap.client import load_model
from illumap.contracts.models import ModelForm
from illumap.errors import Refusal
from illumap.predictor.files import File, npz
from illumap.predictor.reading import from_file
from illumap.workbooks import read_workbook

CLEAN = "name,span,wood,load\nA1,1.5,oak,1200\nA2,2,pine,900\nA3,2.25,oak,700.5\n"


def read(data, name="a.csv", **form):
    form = ModelForm(**{"target": "load"} | form)
    return from_file(File(name, data.encode() if isinstance(data, str) else data, form.sheet), form)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows.items() if isinstance(rows, dict) else rows:
            sheet.__setitem__(*row) if isinstance(rows, dict) else sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


ROWS = [
    ["name", "span", "wood", "load"],
    ["A1", 1.5, "oak", 1200],
    ["A2", 2, "pine", 900],
    ["A3", "2.25", "oak", 700.5],
]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", CLEAN),
        ("a.txt", "Beams\n\nname;span;wood; Load\r\nA1;1,5;oak;1.200\r\nA2;2;pine;900\r\n;;;\r\nA3;2,25; OAK;700,5"),
        ("a.csv", ",name,span,wood,load,\n0,A1,1.5,oak,1200,\n1,A2,2,pine,900,\n2,A3,2.25,oak,700.5,\n"),
        ("a.XLSX", workbook(Notes=[["Tests of May"]], Data=[["Beams"], [], *ROWS])),
    ],
    ids=["clean", "German", "from pandas", "workbook"],
)
def test_a_table_as_people_save_it_gives_the_same_rows(name, data):
    layout, rows = read(data, name)
    assert (layout.inputs, layout.categories, layout.ignored) == (["span", "wood"], {"wood": ["oak", "pine"]}, ["name"])
    assert np.hstack(rows[:2]).tolist() == [[1.5, 0, 1200], [2, 1, 900], [2.25, 0, 700.5]]


def test_columns_can_be_given_their_roles():
    assert read("a,load\nSalotie\u0301,1\nsalotié.,2\nb,3\n")[1].x.tolist() == [[1], [1], [0]]
    layout, rows = read("a,b,c,s,load\n1,4,7,0.1,1\n2,6,8,0.2,2\n", categories="B", ignore="c", y_std="s")
    assert (layout.inputs, list(layout.categories.values())) == (["a", "B"], [["4", "6"]])
    assert rows.y_std.tolist() == [[0.1], [0.2]]
    assert read(CLEAN, inputs=["wood"], target=["load", "span"])[1].y[0].tolist() == [1200, 1.5]


def test_a_column_of_ids_is_no_input_unless_it_is_named():
    table = "Part ID,index,floors,load\n" + "".join(f"{100 + i},{1 + i / 50},{i},{i * i}\n" for i in range(20))
    layout = read(table)[0]
    assert (layout.inputs, layout.ignored) == (["index", "floors"], ["Part ID"])
    assert read(table, inputs="Part ID")[0].inputs == ["Part ID"]
    with pytest.raises(Refusal, match="only 'Part ID' is left"):
        read(table, ignore=["index", "floors"])


def test_rows_with_gaps_and_a_column_of_remarks_are_left_out_and_counted():
    lines = [*CLEAN.splitlines()[1:] * 2, "A4,?,oak,1", "A5,1,,2,redo", "A6,NA,elm,,redo"]
    layout, rows = read("\n".join(["name,span,wood,load,notes", *lines]), ignore="name")
    assert (layout.ignored, layout.skipped, layout.gaps) == (["notes"], 3, {"span": 2, "wood": 1, "load": 1})
    assert layout.categories == {"wood": ["oak", "pine"]}
    assert np.hstack(rows[:2]).tolist() == np.hstack(read(CLEAN)[1][:2]).tolist() * 2


def far_header():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive, archive.open("x.npy", "w") as array:
        np.lib.format.write_array_header_1_0(array, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("y.npy", b"")
    return file.getvalue()


def pickled():
    np.savez(file := io.BytesIO(), x=np.array([[{}]]), y=[1])
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", CLEAN.replace("2,pine", ",pine").replace("1200", "NaN"), "row 2, column 'load' is empty or NaN"),
        ("a.csv", CLEAN.replace("2,pine", "two,pine"), "line 3: 'span' is 'two'"),
        ("a.csv", "a,load\n5 kg,1\n6 kg,2\n", "row 2, column 'a' is '5 kg', which is not a plain number"),
        ("a.csv", "a,load\n2024-05-01,1\n2024-05-02,2\n", "not a plain number"),
        ("a.csv", "a,load\n" + "".join(f"n{i // 2},1\n" for i in range(500)), "250 different texts"),
        ("a.csv", "a,lode\n1,2\n", "no column for 'load'; it has 'a', 'lode'"),
        ("a.csv", "a,load\n1,high\n2,low\n", "'load' holds text"),
        ("a.csv", "a,load\n", "no rows"),
        ("a.csv", "name,a,load\nA,1,2\nB,2,3\nTotal:,3,5\n", "row 4 says 'Total:'"),
        ("a.csv", "load\n1\n", "no column is left"),
        ("a.xls", b"", "save it as .xlsx"),
        ("a.xlsx", CLEAN, "can't be read .*not a zip file"),
        ("a.xlsx", workbook(A=[*ROWS, ["A4", "1,500", "oak", 1]]), "row 5: 'span' is '1,500'"),
        ("a.xlsx", workbook(A=ROWS, B=ROWS), "sheet: the sheets"),
        ("a.xlsx", workbook(A={"A1": "load", "XFD1048576": 1}), "span more than"),
        ("a.npz", CLEAN, "not as numpy.savez"),
        ("a.npz", npz(X=[[1]], y=[1]), "no array 'x'; it has"),
        ("a.npz", npz(x=[[1, np.nan]], y=[1]), "row 0, column 1"),
        ("a.npz", pickled(), "nothing is unpickled"),
        ("a.npz", far_header(), "cells at most"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_damaged_or_ambiguous_file_is_refused_with_its_cause(name, data, cause):
    with pytest.raises(Refusal, match=cause):
        read(data, name)


def test_a_sheet_can_be_named():
    assert len(read(workbook(A=ROWS, B=ROWS[:3]), "a.xlsx", sheet="B")[1].x) == 2


def test_the_commands_fit_judge_and_predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(span, wood) for span in np.linspace(1, 4, 12) for wood in ("oak", "=pine")]
    lines = [f"{span},{wood},{(900 if wood == 'oak' else 500) / span}" for span, wood in rows]
    (tmp_path / "beams.csv").write_text("\n".join(["span,wood,load", *lines]))
    (tmp_path / "new.csv").write_text("note;Wood;span\n@home;oak;2,5\nlost;oak;\nlong;=pine;9\n")

    fitted = CliRunner().invoke(app, ["fit", "beams.csv", "--target", "load", "--log"], catch_exceptions=False)
    assert "tau 1.00" in fitted.output
    assert (tmp_path / "model.png").read_bytes().startswith(b"\x89PNG")
    CliRunner().invoke(app, ["predict", "model.npz", "new.csv"], catch_exceptions=False)
    near, gap, far = csv.DictReader((tmp_path / "predictions.csv").read_text("utf-8-sig").splitlines())
    assert float(near["predicted_load"]) == pytest.approx(360, rel=1e-3)
    assert float(near["predicted_load"]) == load_model("model.npz").predict([[2.5, "oak"], [9, "=pine"]]).mean[0]
    assert (near["note"], near["span"], near["outside"]) == ("'@home", "2.5", "false")
    assert (gap["note"], gap["predicted_load"], gap["outside"]) == ("lost", "", "")
    assert (far["wood"], far["outside"]) == ("'=pine", "true")

    for arguments, cause in [
        (["model.npz", "new.csv", "--out", "new.csv"], "overwrite"),
        (["model.npz", "new.csv", "--out", "new.XLSX"], "written as CSV"),
        (["new.csv"] * 2, "not a model"),
    ]:
        with pytest.raises(Refusal, match=cause):
            CliRunner().invoke(app, ["predict", *arguments], catch_exceptions=False)


@pytest.mark.parametrize("rows", [100, 6_000])
def test_a_workbook_whose_cells_say_no_place_cannot_take_the_memory(rows):
    saved, sparse = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(saved)
    cell = "<c><v>1</v></c>"
    lines = ["<c/>" * 16_000 + cell, *[cell] * rows]
    sheet = f"<worksheet><sheetData><row>{'</row><row>'.join(lines)}</row></sheetData></worksheet>"
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(sparse, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, sheet if name.endswith("sheet1.xml") else source.read(name))
    with pytest.raises(Refusal, match="delete far cells"):
        read_workbook(sparse.getvalue(), ["load"], sheet=None, max_rows=10**6, max_cells=10**6)
