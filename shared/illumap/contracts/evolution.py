"""Evolving networks for a table: its data set, the training of a population, and the study's settings."""

from base64 import b64decode, b64encode
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainSerializer

from illumap.contracts.base import Id, Job, Number, Page, Reply, Request
from illumap.contracts.models import Columns, Names, Sheet

MIN_ROWS = 20
MAX_INPUTS = 4096  # once each choice of a category is one
MAX_CLASSES = 100
MAX_CHOICES = 64  # of a category; rarer ones count as none of them
MAX_DATASET_CELLS = 2**25  # rows x (inputs + outputs)
MAX_POPULATION = 1024
MAX_POPULATION_BYTES = 16 * 2**20
MAX_EPOCHS = 10_000
GENERATIONS = 50  # that the default budget pays for
PHENOTYPE_VALUES = 1024  # of a network in training, at most

Task = Literal["classify", "regress"]
Assist = Literal["early-loss", "kpls", "none"]
Epochs = Annotated[int, Field(ge=1, le=MAX_EPOCHS)]
Count = Annotated[int, Field(ge=1, le=MAX_POPULATION)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Rows = Annotated[int, Field(ge=1, le=128)]
Levels = Annotated[int, Field(ge=1, le=32)]
Arity = Annotated[int, Field(ge=1, le=256)]
Binary = Annotated[
    bytes,
    BeforeValidator(lambda data: b64decode(data, validate=True) if isinstance(data, str) else data),
    PlainSerializer(lambda data: b64encode(data).decode(), str, when_used="json"),
]


class DatasetForm(Columns, Sheet):
    """The fields beside a `file`. A list repeats its field."""

    target: Names = Field(min_length=1, max_length=1, description="The column to predict.")
    ignore: Names = Field([], description="The columns to leave out.")
    task: Task | None = Field(None, description="By default, text and up to ten whole numbers are classes.")
    seed: Seed = Field(0, description="Of the split into rows for training, validation and the test.")


class Numbers(Request):
    """A column that enters as (value - centre) x factor, or as 0 where it is missing."""

    name: str
    centre: Number
    factor: Number
    flagged: bool = Field(False, description="A second input is 1 where it is missing.")

    @property
    def width(self) -> int:
        return 1 + self.flagged


class Category(Request):
    """A column that enters as a 0 or 1 for each choice."""

    name: str
    choices: list[list[str]] = Field(min_length=1, max_length=MAX_CHOICES, description="The spellings of each.")

    @property
    def width(self) -> int:
        return len(self.choices)

    @property
    def index(self) -> dict[str, int]:
        return {spelling: i for i, spellings in enumerate(self.choices) for spelling in spellings}


class Encoding(Request):
    """From a table's columns to a network's inputs, and from its outputs to the target."""

    columns: list[Numbers | Category] = Field(min_length=1, max_length=MAX_INPUTS)
    target: str
    classes: list[str] | None = Field(None, min_length=2, max_length=MAX_CLASSES, description="Null to regress.")
    centre: Number = 0
    scale: Number = Field(1, description="A regressor predicts centre + scale x its output.")

    @property
    def inputs(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def outputs(self) -> int:
        return len(self.classes or [self.target])

    @property
    def task(self) -> Task:
        return "classify" if self.classes else "regress"


class Split(Request):
    """Counts of rows, which are stored in this order."""

    training: int = Field(ge=1)
    validation: int = Field(ge=1, description="They stop the training, and select among networks.")
    test: int = Field(ge=1, description="They only score the network that was selected.")

    @property
    def rows(self) -> int:
        return self.training + self.validation + self.test


class Contents(Request):
    encoding: Encoding
    split: Split
    ignored: dict[str, str] = Field(description="The columns that were left out unasked, each with the reason.")
    unlabelled: int = Field(ge=0, description="Rows that were left out because their target is missing.")

    @property
    def probes(self) -> int:
        """On so many of the first training rows, a network's outputs are its phenotype."""
        return min(self.split.training, PHENOTYPE_VALUES // self.encoding.outputs)


class Dataset(Contents):
    id: Id


class Datasets(Page):
    datasets: list[Dataset]


class Grid(Request):
    """The shape that the networks of a population share."""

    inputs: int = Field(ge=1, le=MAX_INPUTS)
    outputs: int = Field(ge=1, le=MAX_CLASSES)
    rows: Rows
    columns: Levels
    levels_back: Levels = Field(description="How many columns back a connection may reach.")
    arity: Arity = Field(description="Connections into each node.")

    @property
    def nodes(self) -> int:
        return self.rows * self.columns


class Schedule(Request):
    epochs: Epochs = Field(200, description="At most, for one network.")
    patience: Epochs = Field(10, description="A network stops after so many epochs with no gain in validation loss.")
    learning_rate: float = Field(0.03, gt=0, le=10)
    decay: float = Field(1, ge=0, le=1e6, description="Weight decay, times the number of training rows.")


class Population(Request):
    grid: Grid
    networks: Binary = Field(
        max_length=MAX_POPULATION_BYTES, description="Their records, as `illumap.dcgp.record` has them, in base64."
    )


class TrainingRequest(Population, Schedule):
    dataset: Id
    seed: Seed = Field(0, description="Of the order of the rows.")
    study: Id | None = Field(None, description="The study that it is for, and is deleted with.")
    phenotypes: bool = Field(False, description="Also sample each trained network on training rows.")


class Trained(Reply):
    """For each network. A figure is null where the training diverged."""

    networks: Binary
    fitness: list[float | None]
    validation_loss: list[float | None]
    training_loss: list[float | None]
    epochs: list[int]
    phenotypes: Binary | None = Field(None, description="Little-endian float32, network by network.")


class Training(Job):
    result: Trained | None = None


class Metrics(Reply):
    log_loss: float | None = None
    accuracy: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None


class Score(Reply):
    """On the test rows, which neither training nor selection saw."""

    target: str
    task: Task
    rows: int
    network: Metrics
    baseline: Metrics = Field(description="Of predicting the training rows' shares of the classes, or their mean.")


class SampleScore(Score):
    sample: int


class Part(Request):
    """In an exported evolution, a piece of the data set's rows."""

    data: Binary


class Weights(Request):
    """In an exported evolution, a sample's network."""

    network: Binary
    phenotype: Binary | None = None


class Choice(Request):
    sample: int | None = Field(None, ge=0, le=2**31 - 1, description="Its id; by default the fittest.")


class Evolution(Schedule):
    """What the problem `evolve` searches. The grid's size follows from the data set unless it is given."""

    dataset: Id
    assist: Assist = Field("early-loss", description="What picks the children that train fully; `none` trains all.")
    children: Count = Field(64, description="In each generation.")
    trained: Count = Field(8, description="Of them, how many train fully.")
    parents: Count = Field(8, description="The best so many elites have the children.")
    brief_epochs: Epochs = Field(2, description="That every child trains before any is picked.")
    mutation: float = Field(0.05, gt=0, le=1, description="The share of a child's genes that is redrawn.")
    rows: Rows | None = None
    columns: Levels = 4
    levels_back: Levels = 2
    arity: Arity | None = None

    @property
    def batch(self) -> int:
        """The samples of one generation."""
        return self.children if self.assist == "none" else min(self.trained, self.children)

    def grid(self, encoding: Encoding) -> Grid:
        """Wide tables get more connections into a node, and many classes more nodes."""
        return Grid(
            inputs=encoding.inputs,
            outputs=encoding.outputs,
            rows=self.rows or min(max(8, encoding.outputs, encoding.inputs // 4), max(32, encoding.outputs)),
            columns=self.columns,
            levels_back=self.levels_back,
            arity=self.arity or min(max(8, encoding.inputs // 2), 64),
        )
