"""Fields that hold an array: nested lists or packed bytes in JSON, and NumPy's once they are checked."""

import base64
import math
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Base64Bytes, Field, PlainSerializer, PlainValidator, model_validator

from illumap.contracts.base import MAX_MAGNITUDE, Request

DTYPES = {"float32": "<f4", "float64": "<f8"}


class Packed(Request):
    shape: list[Annotated[int, Field(ge=1)]] = Field(min_length=1, max_length=3)
    dtype: Literal["float32", "float64"] = "float64"
    data: Base64Bytes = Field(description="The numbers in base64: little-endian, the last index changing fastest.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.data) != math.prod(self.shape) * (4 if self.dtype == "float32" else 8):
            raise ValueError(f"{len(self.data):,} bytes are not an array of {self.dtype} with this shape")
        return self


def packed(array: Any) -> dict[str, Any]:
    """A NumPy array as the JSON of `Packed`."""
    dtype = "float32" if array.dtype == "float32" else "float64"
    data = base64.b64encode(array.astype(DTYPES[dtype], copy=False).tobytes()).decode()
    return {"shape": array.shape, "dtype": dtype, "data": data}


def tensor(*dimensions: int, single: bool = False) -> tuple[Any, ...]:
    """Annotations for an array with one of these numbers of dimensions. With `single`, float32 stays so."""
    kinds: Any = Packed
    for count in dimensions:
        kinds |= [list[float], list[list[float]], list[list[list[float]]]][count - 1]
    return PlainValidator(partial(_checked, dimensions, single), json_schema_input_type=kinds), PlainSerializer(packed)


def _checked(dimensions: tuple[int, ...], single: bool, value: Any) -> Any:
    import numpy as np  # slow to import for the command line

    if isinstance(value, dict):
        given = Packed.model_validate(value)
        value = np.frombuffer(given.data, DTYPES[given.dtype]).reshape(given.shape)
    elif isinstance(value, list) and value and isinstance(value[0], list):
        for i, row in enumerate(value):
            if isinstance(row, list) and len(row) != len(value[0]):
                raise ValueError(f"row {i} has {len(row)} values but row 0 has {len(value[0])}; make them equal")
    wanted = f"give {'lists of ' * (dimensions[0] - 1)}numbers in a list, with none empty"
    try:
        array = value if single and getattr(value, "dtype", None) == "float32" else np.asarray(value, dtype=float)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{wanted}: {str(error)[:100]}") from None
    if array.ndim not in dimensions or not array.size:
        raise ValueError(f"{wanted}; this has the shape {array.shape}")
    if not (good := abs(array) <= np.float64(MAX_MAGNITUDE)).all():
        place = np.unravel_index(good.argmin(), array.shape)
        where = "".join(f"[{i}]" for i in place)
        raise ValueError(f"{where} is {array[place]:g}; give a finite number within ±{MAX_MAGNITUDE:g}")
    return array


Matrix = Annotated[Any, *tensor(2)]
