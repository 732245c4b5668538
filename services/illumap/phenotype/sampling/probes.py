"""Making probe sets."""

import math
from collections.abc import Sequence

import numpy as np

from illumap.arrays import Floats, Ints
from illumap.contracts.evolution import Contents
from illumap.contracts.models import Layout
from illumap.contracts.networks import Computed, Network
from illumap.contracts.phenotypes import Header, ProbeForm, ProbeRequest, Thinning
from illumap.errors import Refusal
from illumap.phenotype.networks.probes import Probes
from illumap.phenotype.sampling.batches import sample_now
from illumap.phenotype.sampling.records import check_size, probes_of
from illumap.phenotype.sampling.thinning import thinned
from illumap.predictor.cells import Cells
from illumap.predictor.files import File
from illumap.predictor.reading import query_from_table
from illumap.store.records import find
from illumap.store.tables import datasets
from illumap.web.app import context


def of_request(body: ProbeRequest) -> Probes:
    if body.probes is not None:
        return probes_of(context().store, body.probes)
    if body.dataset is not None:
        dataset = find(context().store, datasets, body.dataset, whole=True)
        split = Contents(**dataset.contents).split
        return Probes(np.frombuffer(dataset.data, "<f4").reshape(split.rows, -1)[: split.training, :-1].astype(float))
    if body.trajectories is not None:
        return Probes(np.vstack(body.trajectories))
    return Probes(_drawn(body) if body.rows is None else body.rows)


def of_file(file: File, form: ProbeForm) -> Probes:
    if file.is_arrays:
        if form.inputs or form.ignore:
            raise Refusal("inputs and ignore name a table's columns; an .npz file's probes are its array x")
        cells = Cells.of(file.arrays(["x"])["x"], None, field="file")
        return Probes(cells.numbers(cells.names))
    cells = Cells(table := file.table([*(form.inputs or []), *form.ignore]), field="file")
    if not (names := [name for name in form.inputs or cells.names if name not in form.ignore]):
        raise Refusal("no column is left for the probes", field="ignore")
    categories = {name: cells.choices(name) for name in names if cells.is_text(name)}
    rows = query_from_table(Layout(inputs=names, targets=[], categories=categories), table)
    return Probes(rows, Header(names=names, categories=categories))


def thin(probes: Probes, asked: Thinning, networks: Sequence[Network] | None = None) -> Probes:
    rows, header = probes
    if (keep := asked.keep) is None or keep == len(rows):
        return probes
    if keep > len(rows):
        raise Refusal(f"there are only {len(rows)} probes to keep", field="keep")

    def sample(places: Ints) -> Floats:
        some = [_at(each, places, len(rows)) if isinstance(each, Computed) else each for each in networks or []]
        if not np.ptp(phenotypes := sample_now(some, Probes(rows[places], header)), axis=0).any():
            raise Refusal("give at least two networks that differ on these probes", field="networks")
        return phenotypes

    return Probes(rows[thinned(rows, keep, np.random.default_rng(asked.seed), sample if networks else None)], header)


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
