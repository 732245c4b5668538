"""One object for all the services. Arrays may be lists or NumPy arrays."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from illumap.client.evolution import EvolutionCalls
from illumap.client.footprints import FootprintCalls
from illumap.client.maze import MazeCalls
from illumap.client.models import ModelCalls
from illumap.client.phenotypes import PhenotypeCalls
from illumap.client.simulations import SimulationCalls
from illumap.client.study import StudyHandle
from illumap.client.transport import Transport
from illumap.contracts.studies import Studies, Study, StudyEstimate
from illumap.errors import Refusal
from illumap.settings import Settings


class Client(SimulationCalls, FootprintCalls, ModelCalls, PhenotypeCalls, MazeCalls, EvolutionCalls):
    """Raises `Refusal` for a bad request or failed work, and `Unavailable` once its retries are used up."""

    def __init__(self, url: str | None = None, *, token: str | None = None, retries: int = 10) -> None:
        """`url` and `token` default to ILLUMAP_URL and ILLUMAP_TOKEN."""
        settings = Settings()
        self._http = Transport(url or settings.url, token=token or settings.secret, retries=retries)

    @property
    def url(self) -> str:
        return self._http.url

    def create_study(self, *, start_from: Any = None, key: str | None = None, **definition: Any) -> StudyHandle:
        """`start_from` has earlier samples: a CSV or .xlsx file, a frame or a study. One `key` makes one study."""
        if (paused := start_from is not None) and key:
            raise Refusal("with start_from, a repeat would add the samples again; leave it out", field="key")
        study = self.study(self._http.call(Study, "POST", "/v1/studies", definition, paused=paused, key=key).id)
        if start_from is not None:
            try:
                study.add_samples(start_from)
            except BaseException:
                study.delete()
                raise
            study.resume()
        return study

    def estimate_study(self, *, cores: int | None = None, **definition: Any) -> StudyEstimate:
        """Checks a wind study and starts nothing."""
        return self._http.call(StudyEstimate, "POST", "/v1/studies/estimate", definition, cores=cores)

    def import_study(self, path: Path | str) -> StudyHandle:
        with Path(path).open("rb") as file:
            return self.study(self._http.call(Study, "POST", "/v1/studies/import", file=file).id)

    def study(self, id: str) -> StudyHandle:
        return StudyHandle(self._http, id)

    def find_study(self, name: str) -> StudyHandle:
        """The latest of that name."""
        if not (found := [study for study in self.studies() if study.definition.name == name]):
            raise Refusal(f"there is no study named {name!r}", status=404)
        return self.study(found[-1].id)

    def studies(self) -> Iterator[Study]:
        return (study for page in self._http.pages(Studies, "/v1/studies") for study in page.studies)
