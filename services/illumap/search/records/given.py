"""Samples that a study is given, from a request, a CSV file or another study."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from illumap.contracts.base import Name
from illumap.contracts.definitions import Definition
from illumap.contracts.studies import MAX_GIVEN, Given
from illumap.errors import Refusal, refusal_of
from illumap.search.problems.evolve import refuse_in_evolution
from illumap.search.records import trials
from illumap.search.records.outcomes import Judge
from illumap.space import Setting, Space
from illumap.store import tables
from illumap.store.records import find
from illumap.tabular import match, read_table

OWN_COLUMNS = ("id", "cell", "source", "reason")  # of illumap's exports
OWN_PREFIXES = ("predicted_", "estimated_")


class Earlier(NamedTuple):
    where: str
    parameters: Mapping[str, Setting]
    values: Mapping[str, float | None] | None
    reason: str | None


def as_trials(definition: Definition, samples: Iterable[Earlier]) -> list[trials.New]:
    refuse_in_evolution(definition, "earlier samples")
    space, judge = Space(definition.parameters), Judge(definition)
    new = []
    for where, parameters, values, reason in samples:
        design = space.read(parameters, field=where)
        new.append(trials.New(design, judge(design, values, reason, field=where)))
    if not new:
        raise Refusal("there are no samples in it")
    return new


def from_request(store: sa.Engine, given: Given) -> Iterator[Earlier]:
    if given.samples is not None:
        yield from (Earlier(f"samples.{i}", s.parameters, s.values, s.reason) for i, s in enumerate(given.samples))
        return
    source = find(store, tables.studies, given.study or "")
    if source.samples > MAX_GIVEN:
        raise Refusal(f"it has more than {MAX_GIVEN:,} samples; add its designs.csv instead", field="study")
    for s in trials.samples(store, source):
        yield Earlier(f"study, sample {s.id}", s.parameters, s.values, s.reason)


def from_csv(definition: Definition, data: bytes) -> Iterator[Earlier]:
    choices = {p.name: p.choices for p in definition.parameters if p.choices}
    parameters = [p.name for p in definition.parameters]
    required = list(dict.fromkeys([*parameters, *definition.needed]))
    table = read_table(data, required, max_rows=MAX_GIVEN)

    others = [name for name in table.columns if name not in required]
    own = {
        name.casefold().rstrip("_"): table.columns[name]
        for name in others
        if name.casefold().rstrip("_") in OWN_COLUMNS
    }
    extras = [
        n
        for n in others
        if n.casefold().rstrip("_") not in own and not n.casefold().startswith(OWN_PREFIXES) and table.is_numeric(n)
    ]
    try:
        TypeAdapter(list[Name]).validate_python(extras)
    except ValidationError as invalid:
        raise refusal_of(invalid, within="header") from None
    numbers = table.numbers([name for name in (*required, *extras) if name not in choices])

    for i, line in enumerate(table.lines):
        if "source" in own and own["source"][i].casefold() == "predicted":
            continue
        settings: dict[str, Setting] = {n: v for n in parameters if n in numbers and (v := numbers[n][i]) is not None}
        settings |= {n: match(table.columns[n][i], options) or table.columns[n][i] for n, options in choices.items()}
        values = {name: numbers[name][i] for name in (*definition.needed, *extras)}
        failed = "reason" in own and any(values[name] is None for name in definition.needed)
        yield Earlier(
            f"line {line}", settings, values, (own["reason"][i].replace("\0", "") or None) if failed else None
        )
