"""Exporting a whole study as one file, and importing it elsewhere."""

import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import IO, Any, TypeVar

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from illumap.arrays import pack
from illumap.contracts.definitions import StudyRequest
from illumap.contracts.evolution import Part
from illumap.contracts.transfer import MAX_LINE_BYTES, MAX_UNPACKED_BYTES, Header, Line, Star
from illumap.errors import Refusal, refusal_of
from illumap.search.defining import define
from illumap.search.evolution import packing
from illumap.search.records import stars, studies, trials
from illumap.search.records.outcomes import Judge, Outcome
from illumap.space import Space
from illumap.store import tables
from illumap.store.database import Row

M = TypeVar("M", bound=BaseModel)
c = tables.trials.c
_EXPORTED = (c.design, c.state, c.place, c.told, c.reason, c.predicted, c.batch)


def export(store: sa.Engine, study: Row) -> Iterator[bytes]:
    """The study as it was when its row was read, even if it runs on."""
    definition = studies.definition_of(study)
    dataset, parts = packing.dataset_of(store, definition)
    starred, counts = stars.exported(store, study.id), {"trials": study.trials, "given": study.given}
    header = Header(definition=definition, **counts, focus=study.focus, stars=len(starred), dataset=dataset)
    yield from (_packed([line]) for line in (header, *parts))
    space = Space(definition.parameters)
    for rows in trials.between(store, study.id, c.id, 0, study.trials, *_EXPORTED):
        designs = trials.designs_of(space, rows).tolist()
        lines = (_line(row, design, study.samples) for row, design in zip(rows, designs, strict=True))
        if definition.evolution:
            yield from (_packed([line]) for line in packing.with_weights(store, study.id, lines))
        else:
            yield _packed(lines)
    yield from (_packed([star]) for star in starred)


class Import:
    """Reads in many short transactions, so as not to hold up the store. Until the last, the study shows as failed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._lines = _lines(file)
        self.header = _parse(Header, *next(self._lines, (1, b"")))
        exported = self.header.definition
        defined = define(StudyRequest(**exported.model_dump()))
        self._definition = defined.model_copy(update={"reference": exported.reference})
        self._space, self._judge = Space(self._definition.parameters), Judge(self._definition)
        parts = (_parse(Part, *line) for line in self._lines)
        self._evolution = packing.Unpacking(self.header, parts) if exported.evolution else None
        self._read = 0  # trials

    def begin(self, connection: sa.Connection, id: str) -> None:
        reason = "the import did not finish; delete this study and import the file again"
        studies.create(connection, id, self._definition, state="failed", reason=reason, final=True)
        if self._evolution:
            self._evolution.begin(connection)

    def finish(self, store: sa.Engine, id: str) -> None:
        try:
            lines = self._next(Line, self.header.trials, "trials")
            while chunk := list(islice(lines, packing.AT_ONCE if self._evolution else trials.CHUNK)):
                self._insert(store, id, chunk)
            stars.restore(store, id, self._definition, self._next(Star, self.header.stars, "stars"))
            if extra := next(self._lines, None):
                raise Refusal("the line doesn't fit the header, which counts fewer", field=f"line {extra[0]}")
            with store.begin() as connection:
                study = self._checked(connection, studies.lock(connection, id))
                state = "done" if study.samples - study.given >= self._definition.budget else "running"
                studies.update(connection, id, state=state, paused=state != "done", reason=None, final=False)
        except BaseException:
            studies.delete(store, id)
            raise

    def _next(self, model: type[M], count: int, what: str) -> Iterator[tuple[int, M]]:
        for read in range(count):
            if (line := next(self._lines, None)) is None:
                raise Refusal(f"the file is cut short: it has {read:,} of {count:,} {what}")
            yield line[0], _parse(model, *line)

    def _insert(self, store: sa.Engine, id: str, lines: Sequence[tuple[int, Line]]) -> None:
        rows, outcomes, space = [], [], self._space
        first, self._read = self._read, self._read + len(lines)
        for trial, (number, line) in enumerate(lines, first):
            if len(line.design) != len(space):
                raise Refusal("the trial doesn't fit the header", field=f"line {number}")
            outcome = None if line.place is None else self._outcome(number, line)
            outcomes += [outcome] if outcome else []
            rows.append(
                {
                    "study_id": id,
                    "id": trial,
                    "design": pack(line.design),
                    "state": ("given" if line.given else "told") if outcome else "lost" if line.lost else "open",
                    "place": line.place,
                    "told": outcome and outcome.values,
                    "reason": outcome.reason if outcome else line.reason,
                    "predicted": line.predicted,
                    "batch": line.batch and line.batch.model_dump(),
                }
            )
        designs = np.array([line.design for _, line in lines])
        illegal = ((designs < space.low) | (designs > space.high) | (space.discrete & (designs % 1 != 0))).any(axis=1)
        if illegal.any():
            raise Refusal("the design lies outside the study's parameters", field=f"line {lines[illegal.argmax()][0]}")
        with store.begin() as connection:
            study = studies.lock(connection, id)
            try:
                connection.execute(tables.trials.insert(), rows)
            except sa.exc.IntegrityError:
                raise Refusal("two samples in the file have the same place") from None
            if self._evolution:
                self._evolution.insert(connection, id, first, lines)
            lost = study.lost + sum(row["state"] == "lost" for row in rows)
            studies.update(connection, id, trials=study.trials + len(rows), lost=lost, **trials.tally(study, outcomes))

    def _outcome(self, number: int, line: Line) -> Outcome:
        # A sample that failed on one value keeps its others.
        reason = None if line.values else line.reason
        outcome = self._judge(line.design, line.values, reason, field=f"line {number}")
        return outcome._replace(reason=line.reason) if outcome.reason and line.reason else outcome

    def _checked(self, connection: sa.Connection, study: Row) -> Row:
        header = self.header
        last = connection.scalar(sa.select(sa.func.coalesce(sa.func.max(c.place), -1)).where(c.study_id == study.id))
        study = studies.update(connection, study.id, given=min(header.given, study.samples + 1), focus=header.focus)
        focused = trials.by_id(connection, study.id, header.focus)
        if (
            last != study.samples - 1
            or study.given > study.samples
            or studies.unissued(study) < 0
            or len(focused) != len(set(header.focus))
        ):
            raise Refusal("the file's header and trials disagree; export it again")
        studies.check_capacity(study)
        return study


def _line(row: Row, design: list[float], samples: int) -> dict[str, Any]:
    _, state, place, told, reason, predicted, batch = row
    line: dict[str, Any] = {"design": design, "predicted": predicted, "batch": batch}
    if state == "lost":
        line |= {"lost": True, "reason": reason}
    elif place is not None and place < samples:
        line |= {"place": place, "values": told, "reason": reason, "given": state == "given" or None}
    return {key: value for key, value in line.items() if value is not None}


def _packed(lines: Iterable[Any]) -> bytes:
    """gzip files may be joined end to end."""
    return gzip.compress(b"".join(to_json(line) + b"\n" for line in lines), compresslevel=1)


def _lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    unpacked = gzip.GzipFile(fileobj=file, mode="rb")
    try:
        for number in count(1):
            if not (line := unpacked.readline(MAX_LINE_BYTES + 1)):
                return
            if len(line) > MAX_LINE_BYTES or unpacked.tell() > MAX_UNPACKED_BYTES:
                raise Refusal("the file unpacks to more than a study can hold", field=f"line {number}", status=413)
            yield number, line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Refusal(f"the file is damaged or is not an exported study: {error}") from None


def _parse(model: type[M], number: int, text: bytes) -> M:
    try:
        return model.model_validate_json(text)
    except ValidationError as invalid:
        raise refusal_of(invalid, within=f"line {number}") from None
