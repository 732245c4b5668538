"""The client's calls for evolving networks for a table."""

from collections.abc import Iterator
from typing import Any

from illumap.client.phenotypes import file_of
from illumap.client.study import StudyHandle
from illumap.client.transport import Transport
from illumap.contracts.evolution import (
    Dataset,
    DatasetForm,
    Datasets,
    Evolution,
    Grid,
    Population,
    SampleScore,
    Score,
    Training,
)
from illumap.contracts.networks import Dcgpann
from illumap.contracts.studies import Study


class EvolutionHandle(StudyHandle):
    """`sample` is a sample's id, and by default the fittest. `download("network.onnx")` takes it too."""

    def score(self, sample: int | None = None) -> SampleScore:
        return self._http.call(SampleScore, "GET", f"{self._path}/score", sample=sample)

    def network(self, sample: int | None = None) -> Dcgpann:
        return self._http.call(Dcgpann, "GET", f"{self._path}/network", sample=sample)


class EvolutionCalls:
    """`networks` is a record array, as `illumap.dcgp` makes them."""

    _http: Transport

    def evolve(self, table: Any, **fields: Any) -> EvolutionHandle:
        """Starts an evolution. The fields are those of a data set, of `evolution` and of a study, side by side."""
        form = {name: fields.pop(name) for name in DatasetForm.model_fields.keys() - {"seed"} if name in fields}
        evolution = {name: fields.pop(name) for name in Evolution.model_fields if name in fields}
        evolution["dataset"] = self.upload_dataset(table, seed=fields.get("seed"), **form).id
        request = {"problem": "evolve", "evolution": evolution, **fields}
        return self.evolution(self._http.call(Study, "POST", "/v1/studies", request).id)

    def evolution(self, id: str) -> EvolutionHandle:
        return EvolutionHandle(self._http, id)

    def upload_dataset(self, table: Any, **form: Any) -> Dataset:
        """`table` is the path of a CSV or .xlsx file, or a data frame."""
        return self._http.call(Dataset, "POST", "/v1/datasets", files={"file": file_of(table)}, form=form)

    def dataset(self, id: str) -> Dataset:
        return self._http.call(Dataset, "GET", f"/v1/datasets/{id}")

    def datasets(self) -> Iterator[Dataset]:
        return (dataset for page in self._http.pages(Datasets, "/v1/datasets") for dataset in page.datasets)

    def delete_dataset(self, id: str) -> None:
        self._http.send("DELETE", f"/v1/datasets/{id}")

    def start_training(self, grid: Grid, networks: Any, **request: Any) -> Training:
        body = Population(grid=grid, networks=networks.tobytes()).model_dump(mode="json") | request
        return self._http.call(Training, "POST", "/v1/trainings", body)

    def training(self, id: str, *, wait: float = 0) -> Training:
        return self._http.call(Training, "GET", f"/v1/trainings/{id}", wait=wait)

    def score_network(self, dataset: str, grid: Grid, networks: Any) -> Score:
        body = Population(grid=grid, networks=networks.tobytes())
        return self._http.call(Score, "POST", f"/v1/datasets/{dataset}/score", body)

    def export_network(self, dataset: str, grid: Grid, networks: Any) -> bytes:
        body = Population(grid=grid, networks=networks.tobytes())
        return self._http.send("POST", f"/v1/datasets/{dataset}/network.onnx", body)
