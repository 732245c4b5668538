"""What several routes read. Numba is slow to import, so findings wait for the first call that needs them."""

from typing import TYPE_CHECKING

from illumap.contracts.results import Archive, Overlay, PredictedElite, Predictions, View
from illumap.contracts.studies import Study
from illumap.errors import Refusal
from illumap.search.records import studies
from illumap.store import tables
from illumap.store.database import Row
from illumap.store.records import find, unknown
from illumap.web.app import context
from illumap.web.replies import done

if TYPE_CHECKING:
    from illumap.search.results.findings import Findings


def study_of(id: str) -> Row:
    return find(context().store, tables.studies, id)


def current(id: str) -> Study:
    return studies.reply(study_of(id))


def findings_of(id: str, view: View) -> "Findings":
    from illumap.search.results.findings import Findings

    if (study := study_of(id)).final:  # an import's samples come in any order, and a ledger would keep them so
        raise Refusal(study.reason, status=409)
    return Findings(context(), study, view)


def predictions_of(study_id: str, map_id: str) -> Predictions:
    return Predictions.model_validate(owned(study_id, done(tables.maps, map_id)).result)


def owned(study_id: str, map: Row) -> Row:
    if map.study_id != study_id:
        raise unknown(tables.maps, map.id)
    return map


def overlaid(
    id: str, overlay: Overlay, *, most_bins: int | None = None
) -> tuple["Findings", Archive, list[PredictedElite]]:
    """The archive, and the predictions for the cells that it leaves empty."""
    view: View = overlay
    predictions = []
    if overlay.map is not None:
        if overlay.model_fields_set & set(View.model_fields):
            raise Refusal("a prediction map has its own features and resolution; leave those out", field="map")
        predictions = predictions_of(id, overlay.map).predictions
        view = View(**find(context().store, tables.maps, overlay.map).request)
    findings = findings_of(id, view)
    viewing = findings.task.definition
    if most_bins and viewing.archive.kind == "grid" and max(viewing.bins) > most_bins:
        if overlay.map is not None:
            raise Refusal(f"it has over {most_bins} bins a feature; make a coarser one", field="map")
        findings = findings_of(id, view.model_copy(update={"bins": [min(bins, most_bins) for bins in viewing.bins]}))
    archive = findings.archive()
    if not overlay.evaluated:
        archive.elites = []
    held = {elite.cell for elite in archive.elites}
    return findings, archive, [prediction for prediction in predictions if prediction.cell not in held]
