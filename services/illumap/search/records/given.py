"""Samples that a study is given, from a request, a table or another study."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from illumap.arrays import pack
from illumap.contracts.base import Name
from illumap.contracts.definitions import Definition
from illumap.contracts.studies import MAX_GIVEN, Given
from illumap.errors import Refusal, refusal_of
from illumap.predictor.files import File
from illumap.search.problems.evolve import refuse_in_evolution
from illumap.search.records import studies, trials
from illumap.search.records.outcomes import Judge, Outcome
from illumap.space import Setting, Space
from illumap.store import tables
from illumap.store.database import Row
from illumap.store.records import find
from illumap.tabular import Table, match

OWN_COLUMNS = ("id", "cell", "source", "reason")  # of illumap's exports
OWN_PREFIXES = ("predicted_", "estimated_")
DASHES = ("-", "\N{EN DASH}", "\N{EM DASH}")


class Earlier(NamedTuple):
    where: str
    parameters: Mapping[str, Setting]
    values: Mapping[str, float | None] | None
    reason: str | None


def as_trials(store: sa.Engine, study: Row, samples: Iterable[Earlier]) -> tuple[list[trials.New], list[str]]:
    """Those that lie within the study's parameters and that it doesn't have yet, and notes on the others."""
    refuse_in_evolution(definition := studies.definition_of(study), "earlier samples")
    space, judge = Space(definition.parameters), Judge(definition)
    within, outside = [], []
    for where, parameters, values, reason in samples:
        try:
            design = space.read(parameters, field=where)
        except Refusal as refusal:
            if not parameters.keys() >= set(space.names):
                raise
            outside.append(refusal)
        else:
            within.append((design, judge(design, values, reason, field=where)))
    if not within:
        raise outside[0] if outside else Refusal("there are no samples in it")

    def identity(design: bytes, outcome: Outcome) -> tuple[object, ...]:
        return (design,) if outcome.reason else (design, *map(outcome.values.get, needed))

    needed, c, designs = definition.needed, tables.trials.c, {pack(design) for design, _ in within}
    chunks = trials.between(store, study.id, c.place, 0, study.samples, c.design, c.told, c.reason)
    known = {identity(design, Outcome(*told)) for rows in chunks for design, *told in rows if design in designs}
    new = [trials.New(design, outcome) for design, outcome in within if identity(pack(design), outcome) not in known]
    notes = [f"Left out {len(outside):,} beyond the study's parameters, such as {outside[0]}."] if outside else []
    return new, notes + [f"Left out {len(within) - len(new):,} that the study has already."] * (len(new) < len(within))


def from_request(store: sa.Engine, given: Given) -> Iterator[Earlier]:
    if given.samples is not None:
        yield from (Earlier(f"samples.{i}", s.parameters, s.values, s.reason) for i, s in enumerate(given.samples))
        return
    source = find(store, tables.studies, given.study or "")
    if source.samples > MAX_GIVEN:
        raise Refusal(f"it has more than {MAX_GIVEN:,} samples; add its designs.csv instead", field="study")
    for s in trials.samples(store, source):
        yield Earlier(f"study, sample {s.id}", s.parameters, s.values, s.reason)


def from_file(definition: Definition, file: File) -> tuple[list[Earlier], list[str]]:
    """With notes on the columns that it leaves out."""
    choices = {p.name: p.choices for p in definition.parameters if p.choices}
    parameters, needed = [p.name for p in definition.parameters], definition.needed
    required = list(dict.fromkeys([*parameters, *needed]))
    table = file.table(required, max_rows=MAX_GIVEN)

    others = {name: name.casefold().rstrip("_") for name in table.columns if name not in required}
    own = {plain: table.columns[name] for name, plain in others.items() if plain in OWN_COLUMNS}
    extras = [
        name
        for name, plain in others.items()
        if plain not in own and not plain.startswith(OWN_PREFIXES) and table.is_numeric(name)
    ]
    try:
        TypeAdapter(list[Name]).validate_python(extras)
    except ValidationError as invalid:
        raise refusal_of(invalid, within="header") from None
    table = _blanked(table, [name for name in (*needed, *extras) if name not in parameters])
    numbers = _numbers(table, [name for name in required if name not in choices], extras)

    samples = []
    for i, line in enumerate(table.lines):
        if "source" in own and own["source"][i].casefold() == "predicted":
            continue
        settings: dict[str, Setting] = {n: v for n in parameters if n in numbers and (v := numbers[n][i]) is not None}
        settings |= {n: match(table.columns[n][i], options) or table.columns[n][i] for n, options in choices.items()}
        values = {name: numbers[name][i] for name in (*needed, *extras) if name in numbers}
        failed = "reason" in own and any(values[name] is None for name in needed)
        reason = (own["reason"][i].replace("\0", "") or None) if failed else None
        samples.append(Earlier(f"line {line}", settings, values, reason))
    return samples, [
        f"Left out the column {name!r}, which is not all numbers." for name in extras if name not in numbers
    ]


def _blanked(table: Table, names: Sequence[str]) -> Table:
    """A dash, or a spreadsheet's error such as #DIV/0! in any language, stands for no result."""
    blanked = {n: ["" if cell.startswith("#") or cell in DASHES else cell for cell in table.columns[n]] for n in names}
    return replace(table, columns=table.columns | blanked)


def _numbers(table: Table, required: Sequence[str], extras: Sequence[str]) -> dict[str, list[float | None]]:
    """Without the extra columns that have other text too, such as dates."""

    def reads(name: str) -> bool:
        try:
            return bool(table.numbers([name]))
        except Refusal:
            return False

    try:  # together, since any column may show which decimal mark the file has
        return table.numbers([*required, *extras])
    except Refusal:
        return table.numbers([*required, *filter(reads, extras)])
