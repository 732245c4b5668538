"""Requests and replies for probes and phenotypes."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from illumap.contracts.base import Id, Job, Name, Number, Page, Reply, Request
from illumap.contracts.models import MAX_COLUMNS, MAX_TABLE_ROWS, Names, Sheet
from illumap.contracts.networks import Network
from illumap.contracts.tensors import Matrix

MAX_SAMPLING_BYTES = 128 * 2**20  # of a request's body
MAX_PROBES = MAX_TABLE_ROWS
MAX_PROBE_VALUES = 2**23
MAX_KEPT = 2048  # by thinning
MAX_NETWORKS = 100_000
MAX_VALUES = 2**25  # of a batch's phenotypes, or of its distances
MAX_JSON_VALUES = 2**22  # of a reply that is not .npy
MAX_WORK, MAX_SECONDS = 2**34, 20  # within a request; the work is weights x probes
MAX_JOB_WORK, MAX_JOB_SECONDS = 2**42, 3600
MAX_COMPARING_WORK = 2**36  # pairs x values
MAX_RANK = 4096  # for components, the fewer of the networks and a phenotype's values
MAX_SAMPLERS = 4  # requests that compute at once in a process

Networks = Annotated[list[Network], Field(min_length=1, max_length=MAX_NETWORKS, fail_fast=True)]
Bounds = Annotated[
    list[Number],
    Field(min_length=1, max_length=MAX_COLUMNS, fail_fast=True),
    BeforeValidator(
        lambda bound: bound if isinstance(bound, list) else [bound], json_schema_input_type=float | list[float]
    ),
]


def _one_of(request: Request, *names: str) -> None:
    if sum(getattr(request, name) is not None for name in names) != 1:
        raise ValueError(f"give one of {', '.join(names[:-1])} and {names[-1]}")


class Thinning(Request):
    keep: int | None = Field(
        None, ge=1, le=MAX_KEPT, description="Keep so many probes, which tell networks apart as all of them do."
    )
    seed: int = Field(0, ge=0, lt=2**63)


class ProbeForm(Thinning, Sheet):
    """The fields beside a `file`. A list repeats its field."""

    inputs: Names | None = Field(None, description="The table's columns, in the networks' order. By default all.")
    ignore: Names = Field([], description="The table's columns to leave out, such as the target.")


class ProbeRequest(Thinning):
    """Give a `kind` to draw, `rows`, `trajectories`, a `dataset`, or stored `probes` to thin."""

    kind: Literal["random", "sobol"] | None = None
    count: int = Field(64, ge=1, le=MAX_PROBES)
    inputs: int | None = Field(None, ge=1, le=MAX_COLUMNS, description="By default, as many as `low` or `high` has.")
    low: Bounds = Field([-1], description="One for all inputs, or one each.")
    high: Bounds = Field([1], description="Likewise.")
    rows: Matrix | None = None
    trajectories: list[Matrix] | None = Field(
        None, min_length=1, max_length=MAX_PROBES, fail_fast=True, description="For each, the inputs step by step."
    )
    dataset: Id | None = Field(None, description="Its training rows, encoded as its networks take them.")
    probes: Id | None = None
    networks: Networks | None = Field(None, description="Those that `keep` tells apart. By default, random ones.")

    @property
    def width(self) -> int:
        return self.inputs or max(len(self.low), len(self.high))

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        _one_of(self, "kind", "rows", "trajectories", "dataset", "probes")
        if self.networks is not None and self.keep is None:
            raise ValueError("networks go with keep")
        if len(widths := {states.shape[1] for states in self.trajectories or []}) > 1:
            raise ValueError(f"one trajectory has {min(widths)} inputs and another {max(widths)}; make them equal")
        if self.kind is None:
            if drawing := sorted(self.model_fields_set & {"count", "inputs", "low", "high"}):
                raise ValueError(f"{drawing[0]} goes with a kind; to take fewer of your probes, give keep")
        elif self.inputs is None and self.width == 1:
            raise ValueError("say how many inputs a probe has")
        elif {len(self.low), len(self.high)} - {1, self.width}:
            raise ValueError(f"give low and high one number, or one for each of the {self.width} inputs")
        return self


class Header(Reply):
    names: list[str] | None = Field(None, description="Of the inputs, if they came from a table.")
    categories: dict[str, list[str]] = Field({}, description="The texts of a column, whose rows hold their indices.")


class ProbeSet(Header):
    id: str
    count: int
    inputs: int


class ProbeSets(Page):
    probes: list[ProbeSet]


class ProbeRows(Reply):
    rows: list[list[float]]


class Format(Request):
    format: Literal["json", "npy"] = Field("json", description="npy gives the array alone, as numpy.save writes it.")


class SamplingForm(Request):
    """The fields beside each network's `file`."""

    probes: Id
    output: Name | None = Field(None, description="The output to sample, if ONNX files have several.")


class Sampling(Request):
    """Give the id of stored `probes`, or the `inputs` themselves."""

    networks: Networks
    probes: Id | None = None
    inputs: Matrix | None = Field(None, description="A row for each probe.")

    @model_validator(mode="after")
    def _has_probes(self) -> Self:
        _one_of(self, "probes", "inputs")
        return self


class Phenotypes(Reply):
    phenotypes: list[list[float]] = Field(description="For each network, its outputs, probe by probe.")


class Sampled(Reply):
    networks: int
    values: int = Field(description="Of one phenotype.")


class PhenotypeSet(Job):
    probes: str
    result: Sampled | None = None


class PhenotypeSets(Page):
    phenotype_sets: list[PhenotypeSet]


class Batch(Request):
    """Networks, a stored set of phenotypes, or phenotypes themselves."""

    networks: Networks | None = None
    phenotype_set: Id | None = None
    phenotypes: Matrix | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        _one_of(self, "networks", "phenotype_set", "phenotypes")
        return self


class Comparing(Batch):
    probes: Id | None = Field(None, description="Or `inputs`, for the networks. By default, those of a stored set.")
    inputs: Matrix | None = None


class DistanceRequest(Comparing):
    to: Batch | None = Field(None, description="By default, the same batch.")
    metric: Literal["euclidean", "manhattan"] = "euclidean"


class Distances(Reply):
    distances: list[list[float]] = Field(description="From each phenotype to each of `to`.")


class ComponentRequest(Comparing):
    count: int | None = Field(None, ge=1, le=MAX_RANK, description="By default, the fewest that hold `variance`.")
    variance: float = Field(0.9, gt=0, le=1)


class Components(Reply):
    """A phenotype is about mean + its scores @ axes."""

    scores: list[list[float]] = Field(description="For each phenotype, its place along each component.")
    shares: list[float] = Field(description="Each component's share of the variance.")
    axes: list[list[float]]
    mean: list[float]
