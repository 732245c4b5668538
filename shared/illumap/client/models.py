"""The client's calls for models."""

from typing import Any

from illumap.client.transport import Transport, result_of
from illumap.contracts.models import Model, Prediction


class ModelCalls:
    _http: Transport

    def fit(self, **request: Any) -> Model:
        """Waits for the fit."""
        started = self.start_fit(**request)
        model = self._http.finish(started, f"/v1/models/{started.id}")
        result_of(model, model.result)
        return model

    def start_fit(self, **request: Any) -> Model:
        return self._http.call(Model, "POST", "/v1/models", request)

    def model(self, id: str, *, wait: float = 0) -> Model:
        return self._http.call(Model, "GET", f"/v1/models/{id}", wait=wait)

    def predict(self, id: str, x: Any) -> Prediction:
        return self._http.call(Prediction, "POST", f"/v1/models/{id}/predict", {"x": x})
