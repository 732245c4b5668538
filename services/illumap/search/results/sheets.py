"""A study's samples and elites as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic_core import to_json

from illumap.contracts.definitions import Definition
from illumap.contracts.results import Elite, PredictedElite
from illumap.search.records.trials import Fields
from illumap.search.sites.measures import EARLIER
from illumap.tabular import as_text


def samples_csv(
    definition: Definition, names: Sequence[str], chunks: Iterable[Sequence[Fields]], *, sourced: bool
) -> Iterator[str]:
    """If `sourced`, a last column tells given samples from evaluated ones."""
    values, sources = _value_names(definition, names), (["evaluated"], ["given"]) if sourced else ([], [])
    yield _lines([_header(definition, ["id"], values, ["reason", *["source"] * sourced])], first=True)
    for samples in chunks:
        yield _lines(
            [s["id"], *s["parameters"].values(), *map(s["values"].get, values), s["reason"], *sources[s["given"]]]
            for s in samples
        )


def designs_csv(
    definition: Definition,
    names: Sequence[str],
    elites: Sequence[Elite],
    predictions: Sequence[PredictedElite],
) -> str:
    """The best first, and the objective and the features before the other columns.

    A prediction has its own columns, so that no filter or sort can pass it off as evaluated.
    """

    def rank(design: Elite | PredictedElite) -> float:
        return -definition.objective.sign * design.standing(definition.objective.name)

    elites, predictions = sorted(elites, key=rank), sorted(predictions, key=rank)
    values = _value_names(definition, names)
    modelled = definition.needed if predictions else []
    noisy = list(elites[0].estimates or ()) if elites else []
    guesses = [f"predicted_{name}{suffix}" for name in modelled for suffix in ("", "_std")]
    after = [*(f"estimated_{name}" for name in noisy), *guesses]
    rows: list[list[Any]] = [
        [
            e.cell,
            "evaluated",
            e.id,
            *e.parameters.values(),
            *map(e.values.get, values),
            *(e.estimates or {}).values(),
        ]
        + [None] * len(guesses)
        for e in elites
    ]
    for p in predictions:
        guessed = [number for name in modelled for number in (p.predicted[name].mean, p.predicted[name].std)]
        rows.append(
            [
                p.cell,
                "predicted",
                None,
                *p.parameters.values(),
                *[None] * (len(values) + len(noisy)),
                *guessed,
            ]
        )
    header = _header(definition, ["cell", "source", "id"], values, after)
    leading = [*header[:3], *definition.needed, *header[len(header) - len(after) :]]
    places = {name: i for i, name in enumerate(header)}
    order = [places[name] for name in dict.fromkeys([*leading, *header])]
    return _lines(([row[i] for i in order] for row in (header, *rows)), first=True)


def _value_names(definition: Definition, names: Sequence[str]) -> list[str]:
    """Those that the study needs come first. A parameter that serves as a value has its column already."""
    shown = {p.name for p in definition.parameters} & set(definition.needed)
    ordered = [*definition.needed, *names]
    if definition.reference.origin:  # each earlier result beside the new one
        ordered = [each for name in ("id", *ordered) for each in (name, EARLIER + name) if each in ordered]
    return [name for name in dict.fromkeys(ordered) if name not in shown]


def _header(definition: Definition, before: list[str], values: list[str], after: list[str]) -> list[str]:
    """Users' names stand as they are; where one clashes, the other column gets an underscore."""
    parameters = [p.name for p in definition.parameters]
    taken = set(parameters)

    def free(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    values = [free(name) for name in values]
    return [*map(free, before), *parameters, *values, *map(free, after)]


def _lines(rows: Iterable[Sequence[Any]], *, first: bool = False) -> str:
    file = io.StringIO()
    writer = csv.writer(file)
    for row in rows:
        if '"' in (numbers := to_json(row).decode()):  # which spells numbers five times as fast as Python
            writer.writerow([as_text(cell) if type(cell) is str else cell for cell in row])
        else:
            file.write(numbers[1:-1].replace("null", "") + "\r\n")
    text = file.getvalue()
    # Excel reads UTF-8 as such only after a byte order mark, which other readers can do without.
    return "\ufeff" + text if first and not text.isascii() else text
