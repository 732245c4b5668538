"""All that can be done with one study."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from illumap.client.transport import Transport, result_of
from illumap.contracts.base import ENDED, MAX_PAGE
from illumap.contracts.charts import Chart, Design, Failures, Forecast, Forecasts, Shortlist, Summary
from illumap.contracts.results import Archive, Point, PredictionMap, Progress
from illumap.contracts.studies import Leased, Receipt, Sample, Samples, Study, StudyEstimate, Trial, Trials
from illumap.contracts.tools import Centres
from illumap.errors import Refusal, Unavailable

LEASE_SECONDS = 30  # of `evaluate`, which renews it, so that a killed evaluator's trials come back soon

log = logging.getLogger(__name__)


class StudyHandle:
    def __init__(self, http: Transport, id: str) -> None:
        self.id = id
        self._http = http
        self._path = f"/v1/studies/{id}"

    def status(self, *, wait: float = 0) -> Study:
        return self._http.call(Study, "GET", self._path, wait=wait)

    def wait(self) -> Study:
        """Until the study has ended. Raises unless it is done."""
        study = self._http.finish(self.status(), self._path)
        return result_of(study, study if study.state == "done" else None)

    def pause(self) -> Study:
        return self._post("pause")

    def resume(self) -> Study:
        return self._post("resume")

    def cancel(self) -> Study:
        return self._post("cancel")

    def set_budget(self, budget: int) -> Study:
        return self._http.call(Study, "PATCH", self._path, {"budget": budget})

    def more_like(self, sample_ids: Sequence[int]) -> Study:
        return self._http.call(Study, "PATCH", self._path, {"focus": sample_ids})

    def delete(self) -> None:
        self._http.send("DELETE", self._path)

    def ask(self, count: int = 1, *, key: str | None = None, **options: float) -> list[Trial]:
        """Asking with the same `key` gives the same trials, until they are told."""
        return self._lease(count, key=key, **options).trials

    def tell(self, results: Iterable[Mapping[str, Any]]) -> Receipt:
        """Each result is `{"id": ..., "values": {...}}` or `{"id": ..., "reason": "..."}`."""
        return self._http.call(Receipt, "POST", f"{self._path}/tell", {"results": list(results)})

    def evaluate(self, function: Callable[[dict[str, Any]], Mapping[str, Any] | None], *, batch: int = 1) -> Study:
        """Calls `function(parameters)` for values until the study ends. Any number of processes may do so at once.

        An exception in it is logged, and recorded as the reason why that design can't be evaluated.
        """
        while (study := self.status()).state not in ENDED:
            leased = None
            try:
                leased = self._lease(batch, lease_seconds=LEASE_SECONDS)
            except Refusal as refusal:
                if refusal.status != 409 or study.definition.evaluator.kind != "external":
                    raise
            if not leased or not leased.trials:  # paused, or others hold the last trials
                time.sleep(0.5)
                continue
            with self._holding(leased.lease):
                for trial in leased.trials:
                    self.tell([_result(function, trial)])
        return self.wait() if study.state == "failed" else study

    def add_samples(self, source: "Path | str | StudyHandle | Sequence[Mapping[str, Any]]") -> Study:
        """From a CSV file, another study, or a list of `{"parameters": ..., "values": ...}`."""
        if isinstance(source, Path | str):
            return self._post("samples.csv", file=Path(source).read_bytes())
        return self._post("samples", {"study": source.id} if isinstance(source, StudyHandle) else {"samples": source})

    def add_designs(self, designs: Sequence[Mapping[str, Any]]) -> Study:
        return self._post("trials", {"designs": designs})

    def add_cells(self, map_id: str, cells: Sequence[int] | None = None) -> Study:
        """Has the designs in these cells of a prediction map evaluated for real."""
        return self._post("trials", {"map": map_id, "cells": cells})

    def samples(self) -> Iterator[Sample]:
        pages = self._http.pages(Samples, f"{self._path}/samples?limit={MAX_PAGE}")
        return (sample for page in pages for sample in page.samples)

    def archive(self, **view: Any) -> Archive:
        return self._http.call(Archive, "GET", f"{self._path}/archive", **view)

    def samples_frame(self) -> Any:
        """A pandas frame by id: the parameters, the values, and the `reason` of a failure."""
        from illumap.client.conversions import frame_of

        samples = list(self.samples())
        return frame_of(self.status().definition, samples, {"reason": [sample.reason for sample in samples]})

    def archive_frame(self, **view: Any) -> Any:
        """A pandas frame by id: the elites' parameters, values and `cell`, and in a noisy study their estimates."""
        from illumap.client.conversions import frame_of

        elites = self.archive(**view).elites
        noisy = elites[0].estimates or {} if elites else {}
        estimates = {f"estimated_{name}": [elite.standing(name) for elite in elites] for name in noisy}
        return frame_of(self.status().definition, elites, {"cell": [elite.cell for elite in elites], **estimates})

    def ribs_archive(self, **view: Any) -> Any:
        """The elites in a pyribs archive. pyribs maximises, so an objective to be minimised has its sign turned."""
        from illumap.client.conversions import ribs_of

        archive, centres = self.archive(**view), None
        if archive.features[0].bins is None:
            centres = self._http.call(Centres, "GET", f"{self._path}/centres", **view).centres
        return ribs_of(self.status().definition, archive, centres)

    def progress(self, **view: Any) -> list[Point]:
        return self._http.call(Progress, "GET", f"{self._path}/progress", **view).points

    def summary(self) -> Summary:
        """Its progress and the time that it has left."""
        return self._http.call(Summary, "GET", f"{self._path}/summary")

    def chart(self, **view: Any) -> Chart:
        return self._http.call(Chart, "GET", f"{self._path}/chart", **view)

    def design(self, key: int | str) -> Design:
        """`key` is a sample's id, `baseline`, or a prediction's key from the chart."""
        return self._http.call(Design, "GET", f"{self._path}/designs/{key}")

    def forecasts(self) -> list[Forecast]:
        return self._http.call(Forecasts, "GET", f"{self._path}/forecasts").forecasts

    def failures(self) -> Iterator[Design]:
        return (design for page in self._http.pages(Failures, f"{self._path}/failures") for design in page.designs)

    def stars(self) -> list[Design]:
        return self._http.call(Shortlist, "GET", f"{self._path}/stars").designs

    def star(self, key: int | str, starred: bool = True) -> None:
        self._http.send("PUT" if starred else "DELETE", f"{self._path}/stars/{key}")

    def prediction_map(self, **resolution: Any) -> PredictionMap:
        started = self._http.call(PredictionMap, "POST", f"{self._path}/maps", resolution)
        made = self._http.finish(started, f"{self._path}/maps/{started.id}")
        result_of(made, made.result)
        return made

    def estimate(self, *, cores: int | None = None) -> StudyEstimate:
        """Of the rest of a wind study."""
        return self._http.call(StudyEstimate, "GET", f"{self._path}/estimate", cores=cores)

    def refine(self, samples: Sequence[int] | None = None, *, paused: bool = False, **changes: Any) -> "StudyHandle":
        """A new study that runs these samples again, with another `fidelity`, `wind` or number of `directions`."""
        return StudyHandle(self._http, self._post("refine", {"samples": samples, **changes}, paused=paused).id)

    def drawing(self, format: str, **view: Any) -> bytes:
        """The content of designs.dxf, .geojson or .svg."""
        return self._http.send("GET", f"{self._path}/designs.{format}", **view)

    def download(self, name: str, to: Path | str | None = None, **view: Any) -> Path:
        """map.png, progress.png, samples.csv, explorer.zip, export, or designs.csv, .dxf, .geojson or .svg."""
        return self._http.download(f"{self._path}/{name}", Path(to or name), **view)

    def _post(self, action: str, body: Any = None, **options: Any) -> Study:
        return self._http.call(Study, "POST", f"{self._path}/{action}", body, **options)

    def _lease(self, count: int, *, key: str | None = None, **options: float) -> Leased:
        return self._http.call(Leased, "POST", f"{self._path}/ask", {"count": count, **options}, key=key)

    @contextmanager
    def _holding(self, lease: str) -> Iterator[None]:
        finished = threading.Event()

        def renew(seconds: float) -> None:
            with suppress(Refusal, Unavailable):
                self._http.call(Trials, "POST", f"{self._path}/leases/{lease}", {"seconds": seconds})

        def keep() -> None:
            while not finished.wait(LEASE_SECONDS / 3):
                renew(LEASE_SECONDS)

        threading.Thread(target=keep, daemon=True).start()
        try:
            yield
        except (KeyboardInterrupt, Refusal):
            renew(0)
            raise
        finally:
            finished.set()


def _result(function: Callable[[dict[str, Any]], Mapping[str, Any] | None], trial: Trial) -> dict[str, Any]:
    try:
        return {"id": trial.id, "values": function(trial.parameters)}
    except Exception as error:
        log.warning("Trial %d could not be evaluated", trial.id, exc_info=True)
        return {"id": trial.id, "reason": repr(error)[:1000]}
