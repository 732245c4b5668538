"""The client's calls for probes and phenotypes."""

import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from illumap.client.networks import described, packed_if_array
from illumap.client.transport import Transport, result_of
from illumap.contracts.phenotypes import Components, PhenotypeSet, PhenotypeSets, ProbeSet, ProbeSets
from illumap.errors import Refusal

if TYPE_CHECKING:
    from illumap.arrays import Floats


class PhenotypeCalls:
    """A network is JSON, a file's path, ONNX, a torch module, a network of neat-python or scikit-learn, or a function
    of all probes. `probes` is a probe set, its id, or an array with a row for each probe.
    """

    _http: Transport

    def make_probes(self, **request: Any) -> ProbeSet:
        """`file` is the path of a CSV, .xlsx or .npz file, or a data frame."""
        if (table := request.pop("file", None)) is not None:
            return self._http.call(ProbeSet, "POST", "/v1/probes", files={"file": file_of(table)}, form=request)

        def rows() -> "Floats":
            states = [state for trajectory in request.get("trajectories", []) for state in trajectory]
            return self._rows(request.get("probes", request.get("rows", states or None)))

        converters: dict[str, Callable[[Any], Any]] = {
            "rows": packed_if_array,
            "trajectories": lambda trajectories: list(map(packed_if_array, trajectories)),
            "probes": id_of,
            "networks": lambda networks: described(networks, rows),
        }
        body = {name: converters[name](value) if name in converters else value for name, value in request.items()}
        return self._http.call(ProbeSet, "POST", "/v1/probes", body)

    def probe_rows(self, probes: ProbeSet | str) -> "Floats":
        return self._array("GET", f"/v1/probes/{id_of(probes)}/rows")

    def probe_sets(self) -> Iterator[ProbeSet]:
        return (each for page in self._http.pages(ProbeSets, "/v1/probes") for each in page.probes)

    def delete_probes(self, probes: ProbeSet | str) -> None:
        self._http.send("DELETE", f"/v1/probes/{id_of(probes)}")

    def phenotypes(self, networks: Iterable[Any], probes: Any) -> "Floats":
        """(networks, probes x outputs)"""
        return self.sample(self._batch(networks, probes) | _probes(probes))

    def sample(self, body: dict[str, Any]) -> "Floats":
        """For a request as JSON. One that is too large to wait for becomes a stored set."""
        try:
            return self._array("POST", "/v1/phenotypes", body)
        except Refusal as refusal:
            if refusal.status != 413:
                raise
        return self.set_phenotypes(self._http.call(PhenotypeSet, "POST", "/v1/phenotype-sets", body))

    def distances(self, networks: Any, probes: Any = None, *, to: Any = None, **request: Any) -> "Floats":
        """(networks, to). In place of networks, either may be a phenotype set or an array of phenotypes."""
        stored = next((each.probes for each in (networks, to) if isinstance(each, PhenotypeSet)), None)
        probes = stored if probes is None else probes
        body = self._batch(networks, probes) | _probes(probes) | {"to": None if to is None else self._batch(to, probes)}
        return self._array("POST", "/v1/phenotypes/distances", body | request)

    def components(self, networks: Any, probes: Any = None, **request: Any) -> Components:
        body = self._batch(networks, probes) | _probes(probes) | request
        return self._http.call(Components, "POST", "/v1/phenotypes/components", body)

    def start_phenotype_set(self, networks: Iterable[Any], probes: Any) -> PhenotypeSet:
        body = self._batch(networks, probes) | _probes(probes)
        return self._http.call(PhenotypeSet, "POST", "/v1/phenotype-sets", body)

    def phenotype_set(self, id: str, *, wait: float = 0) -> PhenotypeSet:
        return self._http.call(PhenotypeSet, "GET", f"/v1/phenotype-sets/{id}", wait=wait)

    def phenotype_sets(self) -> Iterator[PhenotypeSet]:
        return (each for page in self._http.pages(PhenotypeSets, "/v1/phenotype-sets") for each in page.phenotype_sets)

    def set_phenotypes(self, stored: PhenotypeSet | str) -> "Floats":
        """Waits for them."""
        return self._array("GET", f"/v1/phenotype-sets/{self._sampled(stored)}/phenotypes")

    def delete_phenotype_set(self, stored: PhenotypeSet | str) -> None:
        self._http.send("DELETE", f"/v1/phenotype-sets/{id_of(stored)}")

    def _sampled(self, stored: PhenotypeSet | str) -> str:
        """Its id, once it is done."""
        job = self._http.finish(self.phenotype_set(id := id_of(stored)), f"/v1/phenotype-sets/{id}")
        result_of(job, job.result)
        return id

    def _batch(self, networks: Any, probes: Any) -> dict[str, Any]:
        if isinstance(networks, PhenotypeSet):
            return {"phenotype_set": self._sampled(networks)}
        if getattr(networks, "ndim", 0) == 2:
            return {"phenotypes": packed_if_array(networks)}
        return {"networks": described(networks, lambda: self._rows(probes))}

    def _rows(self, probes: Any) -> "Floats":
        import numpy as np

        if probes is None:
            raise Refusal("this network runs here, so it needs probes that exist already")
        return self.probe_rows(probes) if isinstance(probes, ProbeSet | str) else np.asarray(probes).astype(float)

    def _array(self, method: str, path: str, body: Any = None) -> "Floats":
        import numpy as np

        data = self._http.send(method, path, body, format="npy")
        return np.load(io.BytesIO(data), allow_pickle=False).astype(float, copy=False)


def file_of(table: Any) -> tuple[str, bytes]:
    """The name and content of a data frame, or of the file at a path."""
    if hasattr(table, "to_csv"):
        return "table.csv", table.to_csv(index=False).encode()
    if not isinstance(table, str | Path):
        raise Refusal("give a file's path or a data frame; rows go by their field's name", field="file")
    return Path(table).name, Path(table).read_bytes()


def id_of(stored: ProbeSet | PhenotypeSet | str) -> str:
    return stored if isinstance(stored, str) else stored.id


def _probes(probes: Any) -> dict[str, Any]:
    return {"probes": id_of(probes)} if isinstance(probes, ProbeSet | str) else {"inputs": packed_if_array(probes)}
