"""One object for all the services. Arrays may be lists or NumPy arrays."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from illumap.client.study import StudyHandle
from illumap.client.transport import Transport, result_of
from illumap.contracts.models import Model, Prediction
from illumap.contracts.simulations import Series, Simulation, Simulations
from illumap.contracts.studies import Studies, Study
from illumap.settings import Settings


class Client:
    """Raises `Refusal` for a bad request or failed work, and `Unavailable` once its retries are used up."""

    def __init__(self, url: str | None = None, *, token: str | None = None, retries: int = 10) -> None:
        """`url` and `token` default to ILLUMAP_URL and ILLUMAP_TOKEN."""
        settings = Settings()
        self._http = Transport(url or settings.url, token=token or settings.secret, retries=retries)

    @property
    def url(self) -> str:
        return self._http.url

    def simulate(self, shape: Mapping[str, Any], **settings: Any) -> Simulation:
        """Waits for the result."""
        started = self.start_simulation(shape, **settings)
        simulation = self._http.finish(started, f"/v1/simulations/{started.id}")
        result_of(simulation, simulation.result)
        return simulation

    def start_simulation(self, shape: Mapping[str, Any], **settings: Any) -> Simulation:
        return self._http.call(Simulation, "POST", "/v1/simulations", {"shape": shape, **settings})

    def simulation(self, id: str, *, wait: float = 0) -> Simulation:
        return self._http.call(Simulation, "GET", f"/v1/simulations/{id}", wait=wait)

    def simulations(self) -> Iterator[Simulation]:
        return (item for page in self._http.pages(Simulations, "/v1/simulations") for item in page.simulations)

    def cancel_simulation(self, id: str) -> Simulation:
        return self._http.call(Simulation, "POST", f"/v1/simulations/{id}/cancel")

    def series(self, id: str) -> Series:
        return self._http.call(Series, "GET", f"/v1/simulations/{id}/series")

    def flow_picture(self, id: str) -> bytes:
        return self._http.send("GET", f"/v1/simulations/{id}/flow.png").content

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

    def create_study(self, *, start_from: Path | str | StudyHandle | None = None, **definition: Any) -> StudyHandle:
        """`start_from` is a CSV file or another study, whose samples it begins with."""
        paused = start_from is not None
        study = self.study(self._http.call(Study, "POST", "/v1/studies", definition, paused=paused).id)
        if start_from is not None:
            try:
                study.add_samples(start_from)
            except BaseException:
                study.delete()
                raise
            study.resume()
        return study

    def import_study(self, path: Path | str) -> StudyHandle:
        with Path(path).open("rb") as file:
            return self.study(self._http.call(Study, "POST", "/v1/studies/import", file=file).id)

    def study(self, id: str) -> StudyHandle:
        return StudyHandle(self._http, id)

    def studies(self) -> Iterator[Study]:
        return (study for page in self._http.pages(Studies, "/v1/studies") for study in page.studies)
