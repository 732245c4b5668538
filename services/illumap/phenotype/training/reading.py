"""From a table as people have it to rows that a network can train on."""

import re
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from illumap.arrays import Floats, Ints
from illumap.contracts.base import MAX_MAGNITUDE
from illumap.contracts.evolution import (
    MAX_CHOICES,
    MAX_CLASSES,
    MAX_DATASET_CELLS,
    MAX_INPUTS,
    MIN_ROWS,
    Category,
    Contents,
    DatasetForm,
    Encoding,
    Numbers,
    Split,
)
from illumap.errors import Refusal
from illumap.predictor.cells import Cells
from illumap.predictor.files import File
from illumap.predictor.roles import (
    FEW,
    NO_CHOICE,
    NO_INPUTS,
    check_distinct,
    filled,
    hardly_repeat,
    is_id,
    is_sparse,
    without_marks,
)
from illumap.tabular import BLANKS, Table, folded
from illumap.workbooks import cell_text

CLIP = 8.0  # standard deviations, so that one wild cell can't decide a prediction
PARTS = (0, 1, 2, 0, 0)  # that a class's rows go to in turn: training, validation or test

_NUMERAL = re.compile(r"\W{0,3}\d")


def read_dataset(file: File, form: DatasetForm) -> tuple[Contents, NDArray[np.float32]]:
    """The rows hold the inputs and then the target. Only training rows have a say in how inputs are encoded."""
    check_distinct(named := [*form.target, *form.ignore, *(form.inputs or [])])
    target, whole = form.target[0], without_marks(file.table(list(dict.fromkeys([*named, *form.categories]))))
    table = _labelled(whole, target)
    inputs = form.inputs or [name for name in table.columns if name not in (target, *form.ignore)]
    optional = [] if form.inputs else [name for name in inputs if name not in form.categories]
    ignored = {name: "mostly empty" for name in optional if not whole.is_numeric(name) and is_sparse(whole, name)}
    ignored |= {name: "names or numbers of rows" for name in optional if _names_rows(whole, name)}
    inputs, cells = [name for name in inputs if name not in ignored], Cells(table, field="file")
    texts = {name for name in inputs if name in form.categories or cells.is_text(name)}
    if not (target_is_text := _is_label(table, target, form)) and cells.is_text(target):
        raise Refusal(f"{target!r} holds text, so it can't be regressed; classify it", field="task")
    numeric = [name for name in inputs if name not in texts] + [target] * (not target_is_text)
    numbers = dict(zip(numeric, cells.numbers_or_nan(numeric).T, strict=True))

    classes, y = _target(table, target, numbers.get(target), form)
    order, split = _split(y if classes else np.zeros(len(y)), form.seed)
    training = order[: split.training]
    centre, scale = (0, 1) if classes else (y[training].mean(), y[training].std() or y.std())
    columns: list[Numbers | Category] = []
    for name in inputs:
        column = _category(table, name, training) if name in texts else _scaling(name, numbers[name][training])
        if column is None:
            ignored[name] = "constant, or with no repeated text, in the training rows"
        else:
            columns.append(column)
    _check_size(columns, len(order), len(classes or [target]))

    encoding = Encoding(columns=columns, target=target, classes=classes, centre=centre, scale=scale)
    encoded = [_encoded(column, numbers.get(column.name, table.columns[column.name])) for column in columns]
    rows = np.hstack([*encoded, (y[:, None] - centre) / scale], dtype=np.float32)[order]
    return Contents(encoding=encoding, split=split, ignored=ignored, unlabelled=len(whole.lines) - len(y)), rows


def _labelled(table: Table, target: str) -> Table:
    blanks = BLANKS if table.is_numeric(target) else BLANKS - {"none"}
    table = table.without({i for i, cell in enumerate(table.columns[target]) if cell.casefold() in blanks})
    if (rows := len(table.lines)) < MIN_ROWS:
        raise Refusal(f"{rows} rows have a {target!r}; training, validation and test need {MIN_ROWS} together")
    return table


def _names_rows(table: Table, name: str) -> bool:
    """A network can't switch an input off as a model does, so a count of the rows goes whatever its name."""
    if not hardly_repeat(cells := filled(table.columns[name])):
        return False
    is_counter = any(all(cell == str(i) for i, cell in enumerate(cells, first)) for first in (0, 1))
    # A few texts among numbers are slips, and numbers with units are measurements. Both are refused later.
    is_text = sum(not _NUMERAL.match(cell) for cell in cells) > len(cells) / 5
    return is_id(name, cells) or is_text or (is_counter and len(table.columns) > 2)


def _is_label(table: Table, target: str, form: DatasetForm) -> bool:
    """Whether the target is read as text. Classes such as 1, 2 and 3+ are, if classes are asked for."""
    if form.task == "classify" or target in form.categories:
        try:
            table.numbers([target])
        except Refusal:
            return True
    return form.task != "regress" and not table.is_numeric(target)


def _target(table: Table, name: str, numbers: Floats | None, form: DatasetForm) -> tuple[list[str] | None, Floats]:
    """The classes, if it has any, and each row's class or number."""
    if numbers is None:
        commonest = {folded(cell): cell for cell, _ in Counter(table.columns[name]).most_common()[::-1]}
        keys, y = np.unique(list(map(folded, table.columns[name])), return_inverse=True)
        classes = [commonest[key] for key in keys]
    else:
        values, y = np.unique(numbers, return_inverse=True)
        is_few = len(values) <= 2 or (len(values) <= FEW and not (values % 1).any()) or name in form.categories
        if len(values) > 1 and (form.task == "regress" or not (form.task or is_few)):
            return None, numbers
        classes = list(map(cell_text, values.tolist()))
    if len(classes) == 1:
        raise Refusal(f"{name!r} is {classes[0][:80]!r} in every row, so there is nothing to learn", field="target")
    if len(classes) > (most := min(MAX_CLASSES, len(y) // 3)):
        raise Refusal(
            f"{name!r} has {len(classes):,} different values, such as {classes[0][:80]!r}, and these rows allow "
            f"{most} classes; merge rare ones, or give plain numbers to regress",
            field="target",
        )
    return classes, y.astype(float)


def _split(classes: Floats, seed: int) -> tuple[Ints, Split]:
    """Each class is split alike, and the rarest still has a row in training."""
    order = np.random.default_rng(seed).permutation(len(classes))
    parts = np.empty(len(order), np.int64)
    for each in np.unique(classes):
        own = classes[order] == each
        parts[own] = np.resize(PARTS, own.sum())
    training, validation, test = np.bincount(parts).tolist()
    return order[parts.argsort(stable=True)], Split(training=training, validation=validation, test=test)


def _scaling(name: str, values: Floats) -> Numbers | None:
    known = values[~np.isnan(values)]
    varies, flagged = len(known) and np.ptp(known) > 1 / MAX_MAGNITUDE**0.5, 0 < len(known) < len(values)
    if not (varies or flagged):
        return None
    return Numbers(name=name, centre=known.mean(), factor=1 / known.std() if varies else 0, flagged=flagged)


def _category(table: Table, name: str, training: Ints) -> Category | None:
    """A choice that only one training row has can't be learned, and counts as none, like an empty cell."""
    cells, spellings = table.columns[name], defaultdict(list)
    keys = {cell: folded(cell) for cell in dict.fromkeys(cells) if cell.casefold() not in NO_CHOICE}
    for cell, key in keys.items():
        spellings[key].append(cell)
    counts = Counter(keys[cells[i]] for i in training if cells[i] in keys)
    common = sorted(key for key, count in counts.most_common(MAX_CHOICES) if 1 < count < len(training))
    return Category(name=name, choices=[spellings[key] for key in common]) if common else None


def _encoded(column: Numbers | Category, cells: Any) -> NDArray[Any]:
    if isinstance(column, Category):
        index = column.index
        return np.array([index.get(cell, -1) for cell in cells])[:, None] == np.arange(column.width)
    scaled = np.nan_to_num(np.clip((cells - column.centre) * column.factor, -CLIP, CLIP))
    return np.stack([scaled, np.isnan(cells)][: column.width], axis=1)


def _check_size(columns: list[Numbers | Category], rows: int, outputs: int) -> None:
    if not (inputs := sum(column.width for column in columns)):
        raise Refusal(NO_INPUTS)
    if inputs > MAX_INPUTS or rows * (inputs + outputs) > MAX_DATASET_CELLS:
        raise Refusal(
            f"with one for each choice of a category, the {rows:,} rows have {inputs:,} inputs; the limits are "
            f"{MAX_INPUTS:,} inputs and {MAX_DATASET_CELLS:,} cells, so ignore some columns"
        )
