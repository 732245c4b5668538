"""The surrogate service's requests and replies."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SkipValidation, model_validator

from illumap.contracts.base import Id, Job, Name, Number, Page, Reply, Request

MAX_ROWS = 4096  # of a study's models, and of any model that is exact by default
MAX_TABLE_ROWS = 250_000
MAX_COLUMNS = 20_000
MAX_TABLE_CELLS = 2**25
MAX_TEXT_CELLS = 2**23  # of a CSV or Excel file, whose cells take far more memory than an array's
MAX_JSON_BYTES = 160 * 2**20
MAX_TARGETS = 64
MAX_CATEGORIES = 200
MAX_COMPONENTS = 20
MAX_MIXED_COLUMNS = 64
MAX_FIT_BYTES = 4 * 2**30
NO_EFFECT = 1e300  # the length scale of an input that a model ignores

Kernel = Literal["squared-exponential", "matern32", "matern52", "exponential"]
Kind = Literal["gp", "kpls", "kplsk", "linear"]
Names = Annotated[
    list[Name],
    Field(max_length=MAX_COLUMNS, fail_fast=True),
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
]
# Cells are checked as arrays, which is many times faster and names a bad one by its row and column.
X = SkipValidation[list[list[float | str]] | list[dict[str, float | str]]]
Y = SkipValidation[list[float] | list[list[float]]]
Positive = Annotated[float, Field(gt=0, le=NO_EFFECT)]


class Hyperparameters(Reply):
    """In the data's own units. With the training rows, they define the model."""

    kernel: Kernel
    length_scales: list[Positive] = Field(description=f"One for all inputs, or one each; {NO_EFFECT:g} ignores it.")
    variance: Positive = Field(description="The signal's variance.")
    noise: float = Field(ge=0, le=NO_EFFECT, description="The noise's variance.")
    mean: float = Field(ge=-NO_EFFECT, le=NO_EFFECT)
    mean_estimated: bool = Field(False, description="The mean's own uncertainty adds to that of a prediction.")
    mixing: list[list[Number]] | None = Field(
        None, description="Distances are taken after multiplying (row / length_scales) by this matrix."
    )


class ModelOptions(Request):
    kind: Literal["auto", Kind] = "auto"
    kernel: Kernel | None = Field(None, description="Chosen from the data by default.")
    isotropic: bool = Field(False, description="One length scale for all inputs, in place of one each.")
    mixing: bool = Field(
        False,
        description="Also learn which combinations of inputs matter, such as sums and differences. "
        f"With more than {MAX_MIXED_COLUMNS} inputs, only their length scales are learned.",
    )
    components: int | None = Field(None, ge=1, le=MAX_COMPONENTS, description="Of KPLS. Chosen by default.")
    mean: Number | None = Field(None, description="What the model tends to far from the rows. Estimated by default.")
    log: bool = Field(False, description="Model the logarithm of the targets. Predictions keep the targets' units.")
    block: int = Field(
        1024,
        ge=64,
        le=MAX_ROWS,
        description="Fit faster by treating groups of at most so many nearby rows as independent. "
        "Predictions still use all rows together.",
    )
    approximate: bool | None = Field(None, description=f"By default, with more than {MAX_ROWS:,} rows.")

    @model_validator(mode="after")
    def _suits_the_kind(self) -> Self:
        kinds = {"isotropic": ["gp"], "mixing": ["gp"], "components": ["kpls", "kplsk"]}
        kinds |= {name: ["gp", "kpls", "kplsk"] for name in ("kernel", "mean", "approximate")}
        left = ["gp", "kpls", "kplsk", "linear"] if self.kind == "auto" else [self.kind]
        for name, suitable in kinds.items():
            given = getattr(self, name) is not None and getattr(self, name) is not False
            if given and not (left := [kind for kind in left if kind in suitable]):
                raise ValueError(f"{name} goes with the kind {' or '.join(suitable)}; change the kind or leave it out")
        if self.mixing and self.kernel == "exponential":
            raise ValueError("mixing needs a kernel on the Euclidean distance; choose another than exponential")
        if self.log and self.mean is not None and self.mean <= 0:
            raise ValueError("with log, the mean must be above 0")
        return self

    @property
    def options(self) -> "ModelOptions":
        """Without the fields that a request adds."""
        return ModelOptions(**{name: getattr(self, name) for name in ModelOptions.model_fields})


class Columns(Request):
    target: Names | None = Field(None, description="The table's columns to predict, or names for those of `y`.")
    inputs: Names | None = Field(
        None, description="The table's columns to predict from (by default all others), or names for those of `x`."
    )
    categories: Names = Field([], description="Inputs whose numbers are labels. Text always is.")


class Sheet(Request):
    sheet: Name | None = Field(None, description="Of a workbook. By default, the only one that has the columns.")


class ModelForm(ModelOptions, Columns, Sheet):
    """The fields beside a `file`. A list repeats its field."""

    ignore: Names = Field([], description="The table's columns to leave out.")
    y_std: Names | None = Field(None, description="For each target, the column with its noise's standard deviation.")


class Inputs(Request):
    """Give `x`, or in its place networks, whose phenotypes are then the rows."""

    x: X | None = Field(None, description="Rows of numbers and categories: lists, or objects by input name.")
    networks: list[Any] | None = Field(None, description="As `POST /v1/phenotypes` takes them.")
    phenotype_set: Id | None = None

    @property
    def sources(self) -> int:
        return sum(source is not None for source in (self.x, self.networks, self.phenotype_set))

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.sources != 1:
            raise ValueError("give one of x, networks and phenotype_set")
        return self


class Samples(Inputs):
    y: Y | None = Field(None, description="For each row a target, or a list of several.")
    y_std: SkipValidation[float | Y | None] = Field(
        None, description="The noise's standard deviation, for all rows or shaped like `y`. Learned by default."
    )


class ModelRequest(ModelOptions, Columns, Samples):
    """Give `x` and `y`, `networks` with `probes` and `y`, or `study` and the `value` to model."""

    probes: Id | None = Field(None, description="The probe set that the networks are run on, or that gave `x`.")
    study: Id | None = None
    value: Name | None = Field(None, description="Defaults to the study's objective.")
    samples: int | None = Field(None, ge=1, le=2**31 - 1, description="Use only the study's first so many samples.")
    hyperparameters: Hyperparameters | None = Field(None, description="Use these, and learn nothing.")
    bare: bool = Field(
        False,
        description="As studies fit: a Gaussian process by maximum likelihood alone, "
        "with no calibration, and judged only when that is asked for.",
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.study is not None:
            own = (
                self.sources or None,
                self.probes,
                self.y,
                self.y_std,
                self.target,
                self.inputs,
                self.categories or None,
            )
            if any(field is not None for field in own):
                raise ValueError("give either x and y or a study, not both")
        elif self.sources != 1 or self.y is None:
            raise ValueError("give both x and y, or a study; networks or a phenotype_set may take the place of x")
        elif self.networks is not None and self.probes is None:
            raise ValueError("give the probes that the networks are run on; POST /v1/probes makes them")
        elif self.value is not None or self.samples is not None:
            raise ValueError("value and samples go with a study; leave them out with x and y")
        if (self.bare or self.hyperparameters) and (self.kind not in ("auto", "gp") or self.components):
            raise ValueError("bare and hyperparameters go with the kind gp")
        return self


class Adding(Sheet):
    refit: bool | None = Field(
        None,
        description="Learn the hyperparameters again. By default, once the rows have doubled since they were learned, "
        "or when the new rows vary in what the earlier ones did not, or contradict the model.",
    )


class MoreSamples(Samples, Adding):
    pass


class Plane(Reply):
    terms: list[int] = Field(description="Which of the encoded inputs were selected, in the order of selection.")
    coefficients: list[float]
    intercept: float
    noise: float = Field(description="The noise's variance.")


class Output(Reply):
    """The model of one target. With `log`, its figures are of the target's logarithm."""

    kind: Kind
    hyperparameters: Hyperparameters | None = None
    plane: Plane | None = None
    thetas: list[float] | None = Field(None, description="KPLS's weight on each component.")
    approximate: bool = False
    widening: float = Field(1, description="A factor on the standard deviations, set by cross-validation.")
    hidden_noise: float = Field(0, description="A variance that is then added: noise that few rows can't rule out.")


class Layout(Reply):
    """A model's columns. It encodes a row as its numbers, followed by a 0 or 1 for every choice of every category."""

    inputs: list[str]
    targets: list[str]
    categories: dict[str, list[str]] = Field({}, description="The choices of each input that is not a number.")
    nested: bool = Field(False, description="A row's targets are a list, as are its predictions.")
    y_std: list[str] | None = Field(None, description="If the noise was given: the names of its columns.")
    ignored: list[str] = Field([], description="Columns that were left out unasked: names, ids, or mostly empty.")
    skipped: int = Field(0, description="A table's rows that were left out for their gaps.")
    gaps: dict[str, int] = Field({}, description="How many of those gaps each column has.")
    parameters: list[dict[str, Any]] | None = Field(None, description="A study's, which scale numbers to 0..1.")
    probes: str | None = Field(None, description="If the rows are phenotypes: their probe set.")

    @property
    def gaps_in_words(self) -> str:
        columns = ", ".join(f"{count:,} in {name!r}" for name, count in list(self.gaps.items())[:12])
        return f"Left out {self.skipped:,} of the table's rows for their gaps: {columns}."

    @property
    def layout(self) -> "Layout":
        """A copy without the fields that a fit adds."""
        return Layout(**{name: getattr(self, name) for name in Layout.model_fields})


class Fit(Layout):
    outputs: list[Output] = Field(description="One for each target.")
    log: bool
    rows: int
    learned_rows: int = Field(description="How many rows the hyperparameters were learned from.")
    columns: int
    sample_ids: list[int] | None = Field(None, description="The study's samples that were used.")

    @property
    def hyperparameters(self) -> Hyperparameters:
        """Of the first target."""
        if (hyperparameters := self.outputs[0].hyperparameters) is None:
            raise AttributeError("a linear model has a plane in place of hyperparameters")
        return hyperparameters


class Score(Reply):
    """Of predictions for rows that were held out. A figure is null where the data don't define it."""

    rmse: float | None
    r2: float | None = Field(description="1 is perfect, and 0 no better than the targets' mean.")
    mape: float | None = Field(description="The mean error in percent of the target, over targets other than 0.")
    kendall_tau: float | None
    coverage: float | None = Field(description="The share of targets within their 95% interval.")
    relevance: dict[str, float] = Field(description="Each input's share in how the prediction varies.")


class Verdict(Reply):
    folds: int
    scores: dict[str, Score] = Field(description="By target.")


class Judgement(Job):
    result: Verdict | None = None


class Model(Job):
    result: Fit | None = None
    judgement: Judgement | None = None


class Models(Page):
    models: list[Job]


class Query(Inputs):
    pass


class Prediction(Reply):
    """Each figure is a list for each row if the model's targets were."""

    mean: list[float] | list[list[float]]
    std: list[float] | list[list[float]] = Field(description="Of a new observation, noise included.")
    low: list[float] | list[list[float]] = Field(description="With `high`, the 95% interval of a new observation.")
    high: list[float] | list[list[float]]
    outside: list[bool] = Field(description="The row lies outside the training data, so the model extrapolates.")
