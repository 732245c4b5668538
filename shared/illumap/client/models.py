"""The client's calls for models."""

import warnings
from collections.abc import Iterator, Mapping
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from illumap.client.networks import described
from illumap.client.phenotypes import PhenotypeCalls, file_of, id_of
from illumap.client.transport import result_of
from illumap.contracts.base import Job
from illumap.contracts.models import Judgement, Model, ModelForm, Models, Prediction, Verdict
from illumap.contracts.phenotypes import ProbeSet

if TYPE_CHECKING:
    from illumap.predictor.predictor import Predictor

R = TypeVar("R", bound=BaseModel)

ARRAYS = ("x", "y", "y_std")
BINARY_CELLS = 2000  # larger arrays travel as .npz, which is many times faster than JSON


def load_model(source: Path | str | bytes) -> "Predictor":
    """A downloaded model, which predicts with no server."""
    from illumap.predictor.predictor import Predictor  # SciPy is slow to import

    return Predictor.load(source)


class ModelCalls(PhenotypeCalls):
    """Rows may be lists, arrays or data frames. In their place, `file` is the path of a CSV, .xlsx or .npz file,
    and `networks` or a `phenotype_set` give their phenotypes.
    """

    def fit(self, file: Any = None, **request: Any) -> Model:
        """Waits for the fit, but not for its judgement. A data frame with a `target` serves as the file."""
        model = self._fitted(self.start_fit(file, **request))
        if model.result and model.result.skipped:
            warnings.warn(model.result.gaps_in_words, stacklevel=2)
        return model

    def start_fit(self, file: Any = None, **request: Any) -> Model:
        if file is not None:
            request["file"] = file
        if isinstance(name := getattr(request.get("y"), "name", None), str):
            request.setdefault("target", name)
        if (probes := request.get("probes")) is not None:
            request["probes"] = id_of(probes if isinstance(probes, ProbeSet | str) else self.make_probes(rows=probes))
        return self._post_rows(Model, "/v1/models", request)

    def add_to_model(self, id: str, **request: Any) -> Model:
        """A new model, with these rows too."""
        return self._fitted(self._post_rows(Model, f"/v1/models/{id}/samples", request, id))

    def model(self, id: str, *, wait: float = 0) -> Model:
        return self._http.call(Model, "GET", f"/v1/models/{id}", wait=wait)

    def models(self) -> Iterator[Job]:
        return (model for page in self._http.pages(Models, "/v1/models") for model in page.models)

    def delete_model(self, id: str) -> None:
        self._http.send("DELETE", f"/v1/models/{id}")

    def predict(self, id: str, x: Any = None, **request: Any) -> Prediction:
        """`x` is rows, networks or a file's path."""
        rows = request if x is None else {_field_of(x): x, **request}
        return self._post_rows(Prediction, f"/v1/models/{id}/predict", rows, id)

    def judgement(self, id: str) -> Verdict:
        """Waits for it."""
        judgement = self._http.finish(Judgement(id=id, state="queued"), f"/v1/models/{id}/judgement")
        return result_of(judgement, judgement.result)

    def judgement_picture(self, id: str) -> bytes:
        self.judgement(id)
        return self._http.send("GET", f"/v1/models/{id}/judgement.png")

    def download_model(self, id: str) -> bytes:
        """An .npz file, for `load_model`."""
        return self._http.send("GET", f"/v1/models/{id}/model.npz")

    def _fitted(self, started: Model) -> Model:
        model = self._http.finish(started, f"/v1/models/{started.id}")
        result_of(model, model.result)
        return model

    def _post_rows(self, reply: type[R], path: str, request: dict[str, Any], model: str | None = None) -> R:
        def probes() -> Any:
            fit = model and self.model(model).result
            return self._rows(fit.probes if fit else request.get("probes"))

        if "networks" in request:
            request["networks"] = described(request["networks"], probes)
        if "phenotype_set" in request:
            request["phenotype_set"] = self._sampled(request["phenotype_set"])
        if (table := request.pop("file", None)) is not None:
            file = file_of(table)
        elif data := _binary(request):
            file, request = ("rows.npz", data), {name: value for name, value in request.items() if name not in ARRAYS}
        else:
            frames = {name: rows.to_dict("records") for name, rows in request.items() if hasattr(rows, "columns")}
            return self._http.call(reply, "POST", path, request | frames)
        return self._http.call(reply, "POST", path, files={"file": file}, form=request)


def _field_of(x: Any) -> str:
    if isinstance(x, str | Path):
        return "file"
    first = x[0] if isinstance(x, list | tuple) and x else []
    if isinstance(first, Mapping):
        return "networks" if isinstance(first.get("layers") or first.get("connections"), list) else "x"
    return "x" if isinstance(first, list | tuple | Number | str | None) or hasattr(first, "__array__") else "networks"


def _binary(request: dict[str, Any]) -> bytes | None:
    """The request's rows as an .npz file, if they are large arrays of numbers and a form can hold the rest."""
    import numpy as np

    from illumap.predictor.files import npz

    arrays = {name: request[name] for name in ARRAYS if request.get(name) is not None}
    numeric = all(
        isinstance(a, float) or (isinstance(a, np.ndarray) and a.dtype.kind in "iuf") for a in arrays.values()
    )
    suits = numeric and set(request) <= {*ARRAYS, *ModelForm.model_fields, "refit"}
    return npz(**arrays) if suits and np.size(request.get("x", ())) > BINARY_CELLS else None
