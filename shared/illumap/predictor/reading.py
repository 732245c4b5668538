"""A model's rows and its queries, from a request's lists, from arrays or from a file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from illumap.arrays import Floats
from illumap.contracts.models import MAX_COLUMNS, MAX_TARGETS, Columns, Layout, ModelForm
from illumap.errors import Refusal
from illumap.predictor.cells import Cells, listed
from illumap.predictor.files import File
from illumap.predictor.roles import NAMES, NO_INPUTS, check_distinct, gaps, is_id, is_id_name, is_sparse, without_marks
from illumap.predictor.rows import Rows
from illumap.tabular import Table, matcher


def from_arrays(x: Any, y: Any, y_std: Any, columns: Columns, *, log: bool) -> tuple[Layout, Rows]:
    check_distinct(columns.inputs or [], "inputs")
    check_distinct(columns.target or [], "target")
    names = list(x[0]) if isinstance(x, list) and x and isinstance(x[0], Mapping) and not columns.inputs else []
    inputs = Cells.of(x, columns.inputs, field="x", text=bool(columns.categories) or any(map(is_id_name, names)))
    nested = _is_nested(y)
    targets = _targets(y, columns.target or (None if nested else ["y"]), "y", inputs.rows)
    layout = _layout(inputs, inputs.names, targets.names, columns.categories, may_ignore=bool(names))
    layout.nested, layout.y_std = nested, None if y_std is None else [f"{name}_std" for name in layout.targets]
    return layout, _rows(layout, inputs, targets, _stds(y_std, layout, inputs.rows), log=log)


def from_file(file: File, form: ModelForm) -> tuple[Layout, Rows]:
    if file.is_arrays:
        if form.ignore or form.y_std:
            raise Refusal("ignore and y_std name a table's columns; in an .npz file, y_std is an array")
        arrays = file.arrays(["x", "y"], ["y_std"])
        return from_arrays(arrays["x"], arrays["y"], arrays.get("y_std"), form, log=form.log)
    if not form.target:
        raise Refusal("name the column to predict", field="target")
    if form.y_std and len(form.y_std) != len(form.target):
        raise Refusal("name one column for each target", field="y_std")
    not_inputs = [*form.target, *dict.fromkeys(form.y_std or []), *form.ignore]
    check_distinct(named := [*not_inputs, *(form.inputs or [])])
    table = without_marks(file.table(list(dict.fromkeys([*named, *form.categories]))))
    cells = Cells(table, field="file")
    if texts := [name for name in form.target if cells.is_text(name)]:
        raise Refusal(f"{texts[0]!r} holds text, and a model predicts numbers; choose another column", field="target")
    inputs = form.inputs or [name for name in cells.names if name not in not_inputs]
    layout = _layout(cells, inputs, form.target, form.categories, may_ignore=not form.inputs)
    layout.nested, layout.y_std = len(form.target) > 1, form.y_std
    used = [*layout.inputs, *form.target, *(form.y_std or [])]
    missing = {name: places for name in used if (places := gaps(table, name, is_label=name in layout.categories))}
    # Where most rows have gaps, the user must choose between rows and columns.
    if 0 < len(skipped := set().union(*missing.values())) <= cells.rows / 2:
        cells = Cells(table.without(skipped), field="file")
        layout.categories = {name: cells.choices(name) for name in layout.categories}
        layout.skipped, layout.gaps = len(skipped), {name: len(places) for name, places in missing.items()}
    return layout, _rows(layout, cells, cells, cells, log=form.log)


def more_from_arrays(layout: Layout, x: Any, y: Any, y_std: Any, *, log: bool) -> tuple[Layout, Rows]:
    """Rows like those of a layout, and that layout with any new choices."""
    if (y_std is None) != (layout.y_std is None):
        raise Refusal("give the noise for all of a model's rows or for none", field="y_std")
    inputs = Cells.of(x, layout.inputs, field="x", text=bool(layout.categories))
    targets, layout = _targets(y, layout.targets, "y", inputs.rows), _widened(layout, inputs)
    return layout, _rows(layout, inputs, targets, _stds(y_std, layout, inputs.rows), log=log)


def more_from_file(layout: Layout, file: File, *, log: bool) -> tuple[Layout, Rows]:
    if file.is_arrays:
        arrays = file.arrays(["x", "y"], ["y_std"])
        return more_from_arrays(layout, arrays["x"], arrays["y"], arrays.get("y_std"), log=log)
    cells = Cells(file.table([*layout.inputs, *layout.targets, *(layout.y_std or [])]), field="file")
    layout = _widened(layout, cells)
    return layout, _rows(layout, cells, cells, cells, log=log)


def query_from_arrays(layout: Layout, x: Any) -> Floats:
    return _read(layout, Cells.of(x, layout.inputs, field="x", text=bool(layout.categories)))[0]


def query_from_file(layout: Layout, file: File) -> Floats:
    if file.is_arrays:
        return query_from_arrays(layout, file.arrays(["x"])["x"])
    return query_from_table(layout, file.table(layout.inputs))


def query_from_table(layout: Layout, table: Table) -> Floats:
    return _read(layout, Cells(table, field="file"))[0]


def _layout(cells: Cells, inputs: list[str], targets: list[str], labels: list[str], *, may_ignore: bool) -> Layout:
    if len(targets) > MAX_TARGETS or len(inputs) > MAX_COLUMNS:
        raise Refusal(f"a model takes at most {MAX_TARGETS} targets and {MAX_COLUMNS:,} inputs")
    name_of = matcher(inputs if labels else [])
    if strays := [name for name in labels if name_of(name) is None]:
        raise Refusal(f"{strays[0]!r} is not among the inputs: {listed(inputs)}", field="categories")
    forced = set(map(name_of, labels))
    optional, ignored = [name for name in inputs if may_ignore and name not in forced], []
    if isinstance(table := cells.source, Table):
        ignored = [name for name in optional if is_id(name, table.columns[name]) or is_sparse(table, name)]
    inputs = [name for name in inputs if name not in ignored]
    categories = {name: cells.choices(name) for name in inputs if name in forced or cells.is_text(name)}
    if len(inputs) > len(categories):
        # A text that hardly two rows share, such as a name, can't tell anything about another row.
        ignored += [name for name in optional if len(categories.get(name, ())) > max(NAMES * cells.rows, 1)]
    if not (inputs := [name for name in inputs if name not in ignored]):
        raise Refusal(f"only {listed(ignored)} is left to predict from; name it as an input" if ignored else NO_INPUTS)
    categories = {name: choices for name, choices in categories.items() if name not in ignored}
    return Layout(inputs=inputs, targets=targets, categories=categories, ignored=ignored)


def _widened(layout: Layout, cells: Cells) -> Layout:
    layout = layout.layout
    if layout.parameters is None:
        layout.categories = {name: cells.choices(name, known) for name, known in layout.categories.items()}
    return layout


def _rows(layout: Layout, inputs: Cells, targets: Cells, stds: Cells | None, *, log: bool) -> Rows:
    if inputs is targets:
        x, others = _read(layout, inputs, [*layout.targets, *dict.fromkeys(layout.y_std or [])])
        y = others[:, : len(layout.targets)]
    else:
        x, y = _read(layout, inputs)[0], targets.numbers(layout.targets)
    if log:
        targets.require(layout.targets, y, lambda y: y > 0, "with log, targets must be above 0")
    if layout.y_std is None or stds is None:
        return Rows(x, y)
    if inputs is targets:
        y_std = others[:, [len(layout.targets) + list(dict.fromkeys(layout.y_std)).index(n) for n in layout.y_std]]
    else:
        y_std = stds.numbers(stds.names)
    names = layout.y_std if inputs is targets else stds.names
    stds.require(names, y_std, lambda std: std >= 0, "a standard deviation can't be negative")
    return Rows(x, y, y_std)


def _read(layout: Layout, cells: Cells, others: Sequence[str] = ()) -> tuple[Floats, Floats]:
    """The inputs, and `others` columns of numbers. They are read together, since any may show the decimal mark."""
    numeric = [name for name in layout.inputs if name not in layout.categories]
    x, rest = np.split(cells.numbers([*numeric, *others]), [len(numeric)], axis=1)
    if layout.categories:
        numbers, x = x, np.empty((cells.rows, len(layout.inputs)))
        x[:, [name not in layout.categories for name in layout.inputs]] = numbers
        for name, choices in layout.categories.items():
            x[:, layout.inputs.index(name)] = cells.indices(name, choices)
    if logs := [i for i, parameter in enumerate(layout.parameters or []) if parameter["log"]]:
        names = [layout.inputs[i] for i in logs]
        cells.require(names, x[:, logs], lambda x: x > 0, "it is log-scaled, so it must be above 0")
    return np.ascontiguousarray(x), rest


def _is_nested(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return bool(y) and isinstance(y[0], list | tuple | dict | np.ndarray)
    return getattr(y, "ndim", 0) > 1


def _targets(y: Any, names: Sequence[str] | None, field: str, rows: int) -> Cells:
    if not _is_nested(y):
        if not isinstance(y, list | tuple) and getattr(y, "ndim", 0) != 1:
            raise Refusal("give a list with one value for each row", field=field)
        y = y[:, None] if isinstance(y, np.ndarray) else [[value] for value in y]
    if len(y) != rows:
        raise Refusal(f"x has {rows} rows but {field} has {len(y)} values; give one for each row", field=field)
    return Cells.of(y, names, field=field)


def _stds(y_std: Any, layout: Layout, rows: int) -> Cells | None:
    if isinstance(y_std, int | float) or getattr(y_std, "ndim", None) == 0:
        y_std = np.full((rows, len(layout.targets)), y_std)
    return None if y_std is None else _targets(y_std, layout.targets, "y_std", rows)
