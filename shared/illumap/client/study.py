"""All that can be done with one study."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from illumap.client.evaluating import Evaluation, Function
from illumap.client.phenotypes import file_of
from illumap.client.transport import Transport, result_of
from illumap.contracts.base import MAX_PAGE
from illumap.contracts.charts import Chart, Design, Failures, Forecast, Forecasts, Shortlist, Summary
from illumap.contracts.results import Archive, Point, PredictionMap, Progress
from illumap.contracts.studies import Added, Leased, Receipt, Sample, Samples, Study, StudyEstimate, Trial
from illumap.contracts.tools import Centres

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

    def change(self, **fields: Any) -> Study:
        """Its `name`, `budget`, `focus`, `labels`, `threshold`, or the pace of its `evaluator`."""
        return self._http.call(Study, "PATCH", self._path, fields)

    def set_budget(self, budget: int) -> Study:
        return self.change(budget=budget)

    def more_like(self, sample_ids: Sequence[int]) -> Study:
        return self.change(focus=sample_ids)

    def delete(self) -> None:
        self._http.send("DELETE", self._path)

    def ask(self, count: int = 1, *, key: str | None = None, **options: float) -> list[Trial]:
        """Asking with the same `key` gives the same trials, until they are told."""
        return self._http.call(Leased, "POST", f"{self._path}/ask", {"count": count, **options}, key=key).trials

    def tell(self, results: Iterable[Mapping[str, Any]]) -> Receipt:
        """Each result is `{"id": ..., "values": {...}}` or `{"id": ..., "reason": "..."}`."""
        return self._http.call(Receipt, "POST", f"{self._path}/tell", {"results": list(results)})

    def evaluate(self, function: Function, *, workers: int = 1, batch: int = 1, patience: int | None = 8) -> Study:
        """Calls `function(parameters)` for values until the study ends. Any number of processes may do so at once.

        So many `workers`, which are threads, call it at a time. Trials are asked for `batch` at a time.
        An exception is logged, and recorded as the reason why that design can't be evaluated. But if the first
        `patience` calls all raise, their trials are handed back and this raises; so it does after four times as many
        in a row later.
        """
        study = Evaluation(self._http, self._path, function, patience=patience).run(batch=batch, workers=workers)
        return self.wait() if study.state == "failed" else study

    def add_samples(self, source: Any, *, sheet: str | None = None) -> Added:
        """From a CSV or .xlsx file, a data frame, another study, or a list of `{"parameters": ..., "values": ...}`.

        The reply's `notes` on what was left out are logged too.
        """
        if isinstance(source, Path | str) or hasattr(source, "to_csv"):
            form = {"files": {"file": file_of(source)}, "form": {"sheet": sheet}}
            added = self._http.call(Added, "POST", f"{self._path}/samples.csv", **form)
        else:
            body = {"study": source.id} if isinstance(source, StudyHandle) else {"samples": source}
            added = self._http.call(Added, "POST", f"{self._path}/samples", body)
        for note in added.notes:
            log.warning("Earlier samples: %s", note)
        return added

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
        """A pandas frame by id: the parameters, the values, a failure's `reason`, and if some were given, `source`."""
        from illumap.client.conversions import frame_of

        samples, study = list(self.samples()), self.status()
        sources = {"source": ["given" if sample.given else "evaluated" for sample in samples]} if study.given else {}
        return frame_of(study.definition, samples, {"reason": [sample.reason for sample in samples], **sources})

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
