"""What `illumap fit` and `illumap predict` do, in this process and with the code that the service runs."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import psutil
from pydantic import ValidationError

from illumap.contracts.models import Fit, ModelForm, Output
from illumap.errors import Refusal, refusal_of
from illumap.predictor import reading
from illumap.predictor.files import File
from illumap.predictor.predictor import Predicted, Predictor, saved
from illumap.predictor.roles import gaps, without_marks
from illumap.tabular import Table, as_text
from illumap.workbooks import cell_text

Columns = Mapping[str, Iterable[Any]]


def fit_table(path: Path, *, out: Path, judged: bool, fields: dict[str, Any]) -> None:
    from illumap.surrogate.building import Recipe, build
    from illumap.surrogate.sizing import check_size

    try:
        form = ModelForm(**fields)
    except ValidationError as invalid:
        raise refusal_of(invalid) from None
    drawing = out.with_suffix(".png")
    if drawing == out:
        raise Refusal("the picture gets that name; end the model's in .npz", field="--out")
    _prepare(out, path)
    layout, rows = reading.from_file(File(path.name, path.read_bytes(), form.sheet), form)
    check_size(layout, len(rows.x), form, free=psutil.virtual_memory().available)
    fit = build(layout, rows, recipe := Recipe(form.options))
    out.write_bytes(saved(fit, rows))
    print(f"Fitted {_counted(fit.rows, 'row')} of {_counted(fit.columns, 'input')}, and wrote {out}.")
    if fit.categories:
        print("Categories:", ", ".join(f"{name} ({len(choices)})" for name, choices in fit.categories.items()))
    if fit.ignored:
        print("Left out as names, ids or mostly empty:", ", ".join(fit.ignored))
    if fit.skipped:
        print(fit.gaps_in_words)
    for name, output in zip(fit.targets, fit.outputs, strict=True):
        print(f"{name}: {_described(output)}", flush=True)
    if not judged:
        return

    from illumap.surrogate.judging import judge
    from illumap.surrogate.picture import picture, summary

    result = judge(fit, rows, recipe)
    print(f"\nOn rows held out, in {result.verdict.folds} folds:")
    for name, score in result.verdict.scores.items():
        top = sorted(score.relevance.items(), key=lambda item: -item[1])[:5]
        print(f"{name}: {summary(score).replace('τ', 'tau')}")  # which not every console has
        print("  relies most on", ", ".join(f"{input} ({share:.0%})" for input, share in top if share) or "no input")
    drawing.write_bytes(picture(fit, rows.y, result))
    print(f"Wrote {drawing}.")


def predict_table(model: Path, path: Path, *, sheet: str | None, out: Path) -> None:
    if out.suffix.lower() in (".xlsx", ".xls", ".npz"):
        raise Refusal("predictions are written as CSV, which Excel opens; end the name in .csv", field="--out")
    if not (printed := out == Path("-")):
        _prepare(out, model, path)
    file = File(path.name, path.read_bytes(), sheet)
    columns, remark = _by_network(model, file) if model.suffix.lower() == ".onnx" else _by_model(model, file)
    # With the byte order mark, Excel reads names that are not ASCII.
    with nullcontext(sys.stdout) if printed else out.open("w", encoding="utf-8-sig", newline="") as written:
        writer = csv.writer(written, lineterminator="\n")
        writer.writerow(map(as_text, columns))
        writer.writerows(zip(*columns.values(), strict=True))
    print(f"Predicted {remark}{'' if printed else f', and wrote {out}'}.", file=sys.stderr)


def _by_model(path: Path, file: File) -> tuple[Columns, str]:
    """The columns to write, and what is to be said of them. A row with a gap gets no prediction."""
    fit, given, skipped = (predictor := Predictor.load(path)).fit, {}, set[int]()
    if file.is_arrays:
        x = reading.query_from_file(fit, file)
    else:
        table = without_marks(file.table(fit.inputs))
        skipped = {place for name in fit.inputs for place in gaps(table, name, is_label=name in fit.categories)}
        x = reading.query_from_table(fit, table.without(skipped) if 0 < len(skipped) < len(table.lines) else table)
        given = dict(_given(table, [name for name in fit.inputs if name not in fit.categories], fit.targets))
    columns = dict(_predictions(fit, predicted := predictor.at(x)))
    remark = f"{_counted(len(x), 'row')}, {predicted.outside.sum():,} outside the training data"
    if skipped:
        remark += f", but not {_counted(len(skipped), 'row')} with a gap"
        for name, cells in columns.items():
            left = iter(cells)
            columns[name] = ["" if place in skipped else next(left) for place in range(len(x) + len(skipped))]
    return _beside(given, columns), remark


def _by_network(path: Path, file: File) -> tuple[Columns, str]:
    from illumap.cli.networks import Evolved

    encoding = (network := Evolved(path)).encoding
    table = without_marks(file.table([column.name for column in encoding.columns]))
    columns = network.predict(table)
    return _beside(dict(_given(table, network.numeric, [encoding.target])), columns), _counted(len(table.lines), "row")


def _beside(given: Columns, predicted: Columns) -> Columns:
    return {name: cells for name, cells in given.items() if name not in predicted} | dict(predicted)


def _given(table: Table, inputs: list[str], targets: list[str]) -> Iterator[tuple[str, Iterable[str]]]:
    """The table's own columns. The numbers of these inputs and targets are spelt like the predictions."""
    numbers = table.numbers(inputs)
    for name in table.columns.keys() & targets:
        with suppress(Refusal):
            numbers |= table.numbers([name])
    for name, cells in table.columns.items():
        yield name, map(cell_text, numbers[name]) if name in numbers else map(as_text, cells)


def _predictions(fit: Fit, predicted: Predicted) -> Iterator[tuple[str, list[Any]]]:
    for i, name in enumerate(fit.targets):
        for ending, figure in zip(("", "_std", "_low", "_high"), predicted, strict=False):
            yield f"predicted_{name}{ending}", figure.reshape(len(figure), -1)[:, i].tolist()
    yield "outside", ["true" if outside else "false" for outside in predicted.outside]


def _described(output: Output) -> str:
    if output.plane is not None:
        return f"linear, with {_counted(len(output.plane.terms), 'term')}"
    assert output.hyperparameters
    components = f" with {_counted(len(output.thetas), 'component')}" if output.thetas else ""
    return f"{output.kind}{components}, {output.hyperparameters.kernel} kernel{', approximate' * output.approximate}"


def _prepare(out: Path, *sources: Path) -> None:
    if out.exists() and any(map(out.samefile, sources)):
        raise Refusal(f"that would overwrite {out}, which is being read; choose another file", field="--out")
    if out.is_dir():
        raise Refusal(f"{out} is a folder; name a file", field="--out")
    out.parent.mkdir(parents=True, exist_ok=True)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
