"""The surrogate service's requests and replies."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from illumap.contracts.base import Id, Job, Name, Number, Reply, Request

MAX_ROWS = 4096
MAX_COLUMNS = 10_000
MAX_MIXED_COLUMNS = 64
MAX_QUERY_ROWS = 100_000

Kernel = Literal["squared-exponential", "matern52"]
Row = Annotated[list[Number], Field(min_length=1, max_length=MAX_COLUMNS, fail_fast=True)]


def _check_rectangular(x: list[list[float]]) -> None:
    for i, row in enumerate(x):
        if len(row) != len(x[0]):
            raise ValueError(f"row {i} of x has {len(row)} numbers but row 0 has {len(x[0])}; give them equal lengths")


class ModelOptions(Request):
    kind: Literal["auto", "gp"] = "auto"
    kernel: Kernel = "matern52"
    isotropic: bool = Field(False, description="One length scale for all inputs, in place of one each.")
    mixing: bool = Field(
        False,
        description="Also learn which combinations of inputs matter, such as sums and differences. "
        f"With more than {MAX_MIXED_COLUMNS} inputs, only their length scales are learned.",
    )
    block: int = Field(
        MAX_ROWS,
        ge=64,
        le=MAX_ROWS,
        description="Fit faster by treating groups of at most so many nearby rows as independent. "
        "Predictions still use all rows together.",
    )


class ModelRequest(ModelOptions):
    """Give `x` and `y`, or `study` and the `value` to model."""

    x: list[Row] | None = Field(None, min_length=1, max_length=MAX_ROWS, fail_fast=True)
    y: list[Number] | None = Field(None, min_length=1, max_length=MAX_ROWS, fail_fast=True)
    study: Id | None = None
    value: Name | None = Field(None, description="Defaults to the study's objective.")
    samples: int | None = Field(None, ge=1, le=2**31 - 1, description="Use only the study's first so many samples.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.study is not None:
            if self.x is not None or self.y is not None:
                raise ValueError("give either x and y or a study, not both")
        elif self.x is None or self.y is None:
            raise ValueError("give both x and y, or a study")
        elif self.value is not None or self.samples is not None:
            raise ValueError("value and samples go with a study; leave them out with x and y")
        elif len(self.x) != len(self.y):
            raise ValueError(f"x has {len(self.x)} rows but y has {len(self.y)} values; give one value a row")
        else:
            _check_rectangular(self.x)
        return self


class Hyperparameters(Reply):
    """In the data's own units. With the training rows, they define the model."""

    kernel: Kernel
    length_scales: list[float]
    variance: float = Field(description="The signal's variance.")
    noise: float = Field(description="The noise's variance.")
    mean: float
    mixing: list[list[float]] | None = Field(
        None, description="Distances are taken after multiplying (row / length_scales) by this matrix."
    )


class Fit(Reply):
    hyperparameters: Hyperparameters
    rows: int
    columns: int
    sample_ids: list[int] | None = Field(None, description="The study's samples that were used.")


class Model(Job):
    result: Fit | None = None


class Query(Request):
    x: list[Row] = Field(min_length=1, max_length=MAX_QUERY_ROWS, fail_fast=True)

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        _check_rectangular(self.x)
        return self


class Prediction(Reply):
    mean: list[float]
    std: list[float] = Field(description="The standard deviation of a new observation, noise included.")
