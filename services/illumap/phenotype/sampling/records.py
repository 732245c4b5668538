"""Probes and phenotypes in the store."""

import hashlib

import sqlalchemy as sa

from illumap.arrays import Floats, pack, unpack
from illumap.contracts.phenotypes import MAX_PROBE_VALUES, MAX_PROBES, Header, ProbeSet
from illumap.errors import Refusal
from illumap.phenotype.networks.probes import Probes
from illumap.store.database import Row, insert, now
from illumap.store.records import digest, find
from illumap.store.tables import phenotype_data, probe_sets


def check_size(count: int, inputs: int) -> None:
    if count > MAX_PROBES or count * inputs > MAX_PROBE_VALUES:
        raise Refusal(
            f"{count:,} probes of {inputs:,} inputs are too many; "
            f"give at most {MAX_PROBES:,} probes and {MAX_PROBE_VALUES:,} values"
        )


def save_probes(connection: sa.Connection, probes: Probes) -> str:
    rows, header = probes
    check_size(*rows.shape)
    summary, data = {"count": len(rows), "inputs": rows.shape[1], "names": header.names}, pack(rows)
    summary |= header.model_dump(exclude_defaults=True)
    id = digest(summary, hashlib.sha256(data).hexdigest())
    values = {"id": id, "created": now(connection), "summary": summary, "data": data}
    connection.execute(insert(connection, probe_sets).values(values).on_conflict_do_nothing())
    return id


def summary_of(row: Row) -> ProbeSet:
    return ProbeSet(id=row.id, **row.summary)


def probes_of(store: sa.Engine, id: str) -> Probes:
    row = find(store, probe_sets, id, whole=True)
    return Probes(unpack(row.data, columns=row.summary["inputs"]), Header(**row.summary))


def phenotypes_of(store: sa.Engine, done: Row) -> Floats:
    return unpack(find(store, phenotype_data, done.id, whole=True).data, columns=done.result["values"])
