"""What an evolution adds to an exported study: its data set after the header, and a network with each sample."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import sqlalchemy as sa

from illumap import dcgp
from illumap.contracts.definitions import Definition
from illumap.contracts.evolution import MAX_DATASET_CELLS, Contents, Part, Weights
from illumap.contracts.transfer import MAX_LINE_BYTES, Header, Line
from illumap.errors import Refusal
from illumap.search.evolution import networks
from illumap.search.problems.evolve import EVOLVE, sized
from illumap.store import datasets as stored
from illumap.store.records import find
from illumap.store.tables import datasets, evolved

PART_BYTES = MAX_LINE_BYTES // 2
AT_ONCE = 100  # networks, which may be far larger than designs


def dataset_of(store: sa.Engine, definition: Definition) -> tuple[Contents | None, list[Part]]:
    if definition.evolution is None:
        return None, []
    row = find(store, datasets, definition.evolution.dataset, whole=True)
    parts = [Part(data=row.data[i : i + PART_BYTES]) for i in range(0, len(row.data), PART_BYTES)]
    return Contents(**row.contents), parts


def with_weights(store: sa.Engine, study_id: str, lines: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    while chunk := list(islice(lines, AT_ONCE)):
        for line, row in zip(chunk, networks.load(store, study_id, [line["place"] for line in chunk]), strict=True):
            yield line | {"weights": Weights(network=row.network, phenotype=row.phenotype)}


class Unpacking:
    """Checks all that the runner takes for granted."""

    def __init__(self, header: Header, parts: Iterator[Part]) -> None:
        evolution, contents = header.definition.evolution, header.dataset
        assert evolution
        if contents is None or header.given:
            raise Refusal("the header is not that of an evolution; export it again", field="line 1")
        encoding, data = contents.encoding, bytearray()
        sized(header.definition, encoding)
        size = 4 * contents.split.rows * (encoding.inputs + 1)
        while len(data) < size <= 4 * MAX_DATASET_CELLS and (part := next(parts, None)):
            data += part.data
        if len(data) != size or stored.id_of(contents, bytes(data)) != evolution.dataset:
            raise Refusal("the file's data set is damaged; export it again")
        rows = np.frombuffer(data, "<f4").reshape(contents.split.rows, -1)
        if np.isnan(rows).any() or (encoding.classes and not np.isin(rows[:, -1], range(encoding.outputs)).all()):
            raise Refusal("the file's data set has rows that don't fit its header")
        self._evolution, self._contents, self._data = evolution, contents, bytes(data)
        self._grid = evolution.grid(encoding)
        self._phenotype_bytes = 4 * encoding.outputs * contents.probes * (evolution.assist == "kpls")

    def begin(self, connection: sa.Connection) -> None:
        stored.save(connection, self._evolution.dataset, self._contents, self._data)

    def insert(self, connection: sa.Connection, study_id: str, first: int, lines: Sequence[tuple[int, Line]]) -> None:
        rows = [{"study_id": study_id, "id": id, **self._checked(id, *each)} for id, each in enumerate(lines, first)]
        connection.execute(evolved.insert(), rows)

    def _checked(self, id: int, number: int, line: Line) -> dict[str, Any]:
        weights, values, field = line.weights, line.values or {}, f"line {number}"
        if (
            weights is None
            or line.place != id
            or len(dcgp.unpack(self._grid, weights.network, field=field)) != 1
            or len(weights.phenotype or b"") != self._phenotype_bytes
            or not np.isfinite(values.get("epochs_spent") or np.nan)
            or not values.keys() >= set(EVOLVE.values) - ({"early_fitness"} if not weights.phenotype else set())
        ):
            raise Refusal("this is not a sample of the evolution in the header", field=field)
        return dict(weights)
