"""Making probe sets."""

import math
from collections.abc import Sequence

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.contracts.evolution import Contents
from illumap.contracts.networks import Computed, Network
from illumap.contracts.phenotypes import ProbeForm, ProbeRequest, Thinning
from illumap.errors import Refusal
from illumap.phenotype.sampling.batches import sample_now
from illumap.phenotype.sampling.records import check_size, rows_of
from illumap.phenotype.sampling.thinning import thinned
from illumap.predictor.cells import Cells
from illumap.predictor.files import File
from illumap.store.records import find
from illumap.store.tables import datasets, probe_sets
from illumap.web.app import context


def of_request(body: ProbeRequest) -> tuple[Floats, list[str] | None]:
    """The rows, and the inputs' names if they have any."""
    if body.probes is not None:
        return rows_of(context().store, body.probes), find(context().store, probe_sets, body.probes).summary["names"]
    if body.dataset is not None:
        dataset = find(context().store, datasets, body.dataset, whole=True)
        split = Contents(**dataset.contents).split
        return np.frombuffer(dataset.data, "<f4").reshape(split.rows, -1)[: split.training, :-1].astype(float), None
    if body.trajectories is not None:
        return np.vstack(body.trajectories), None
    return (_drawn(body) if body.rows is None else body.rows), None


def of_file(file: File, form: ProbeForm) -> tuple[Floats, list[str] | None]:
    if file.is_arrays:
        if form.inputs or form.ignore:
            raise Refusal("inputs and ignore name a table's columns; an .npz file's probes are its array x")
        cells = Cells.of(file.arrays(["x"])["x"], None, field="file")
        return cells.numbers(cells.names), None
    cells = Cells(file.table([*(form.inputs or []), *form.ignore]), field="file")
    if not (names := [name for name in form.inputs or cells.names if name not in form.ignore]):
        raise Refusal("no column is left for the probes", field="ignore")
    if texts := [name for name in names if cells.is_text(name)]:
        raise Refusal(f"{texts[0]!r} holds text, and a network takes numbers; ignore the column", field="file")
    return cells.numbers(names), names


def thin(rows: Floats, asked: Thinning, networks: Sequence[Network] | None = None) -> Floats:
    if (keep := asked.keep) is None or keep == len(rows):
        return rows
    if keep > len(rows):
        raise Refusal(f"there are only {len(rows)} probes to keep", field="keep")

    def sample(places: Ints) -> Floats:
        some = [_at(each, places, len(rows)) if isinstance(each, Computed) else each for each in networks or []]
        if not np.ptp(phenotypes := sample_now(some, rows[places]), axis=0).any():
            raise Refusal("give at least two networks that differ on these probes", field="networks")
        return phenotypes

    return rows[thinned(rows, keep, np.random.default_rng(asked.seed), sample if networks else None)]


def _at(phenotype: Computed, places: Ints, probes: int) -> Computed:
    if not (outputs := phenotype.outputs(probes)):
        raise Refusal(f"a computed phenotype needs outputs for all {probes} probes", field="networks")
    return Computed(values=phenotype.values.reshape(probes, outputs)[places])


def _drawn(body: ProbeRequest) -> Floats:
    check_size(body.count, body.width)
    low, high, rng = np.array(body.low), np.array(body.high), np.random.default_rng(body.seed)
    if (low > high).any():
        raise Refusal(f"low is above high for input {(low > high).argmax()}", field="low")
    if body.kind == "random":
        return low + (high - low) * rng.random((body.count, body.width))
    from scipy.stats import qmc  # slow to import

    points = qmc.Sobol(body.width, rng=rng).random_base2(math.ceil(math.log2(body.count)))
    return low + (high - low) * points[: body.count]
