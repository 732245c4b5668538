"""`illumap refine` and `illumap export`: what follows a study in the store."""

from pathlib import Path
from typing import Any

from illumap.cad import MEDIA_TYPES
from illumap.cfd.machine import cores
from illumap.cli import files, reports
from illumap.cli.carrying import identity
from illumap.cli.run import DRAWINGS, finish
from illumap.cli.session import console, pause_others, reading, working
from illumap.client import Client
from illumap.contracts.simulations import CAVEAT
from illumap.contracts.studies import Study
from illumap.errors import Refusal
from illumap.settings import Settings

EXPLORER = "explorer.zip"


def refine_study(
    which: str | None, changes: dict[str, Any], settings: Settings, *, out: Path, workers: int | None, estimate: bool
) -> None:
    with reading(_existing(settings)) as client:
        first = _find(client, which, settings)
        changes = files.uploaded(changes, Path(), client)
        if estimate:
            _estimate(client, first, changes, workers)
            return
    engine = first.definition.simulation.engine if first.definition.simulation else "auto"
    with working(settings, out=out, engine=engine, workers=workers) as (stack, client):
        handle = client.study(first.id).refine(paused=True, **changes)
        made = handle.status()
        for other in client.studies():
            if other.id != made.id and identity(other.definition) == identity(made.definition):
                handle.delete()
                handle = client.study(other.id)
                break
        pause_others(client, keep=handle.id)
        handle.resume()
        study, samples = finish(handle, stack), list(handle.samples())
        console.print(reports.refinement(study, samples, first))
        for failed in (sample for sample in samples if sample.reason):
            console.print(f"A design could not be evaluated: {failed.reason}")
        console.print(CAVEAT)
        paths = [handle.download("samples.csv", out / "refined.csv")]
        paths += (handle.download(name, out / name.replace("designs", "refined")) for name in DRAWINGS)
        console.print(reports.wrote(paths))


def export_designs(
    file: Path, which: str | None, settings: Settings, *, samples: list[int] | None, site: bool, every: bool
) -> None:
    """A drawing, a table, or with the ending .zip a folder for Design Explorer."""
    names = {f".{format}": f"designs.{format}" for format in MEDIA_TYPES}
    names |= {".csv": "samples.csv" if every else "designs.csv", ".zip": EXPLORER}
    if (name := (names | {".json": "designs.geojson"}).get(file.suffix.lower())) is None:
        raise Refusal(f"give {file.name} one of the endings {', '.join(names)}")
    if name not in DRAWINGS and (samples or not site):
        raise Refusal("--sample and --no-site go with a drawing; other files have the elites, or --all the samples")
    if name in DRAWINGS and every:
        raise Refusal("--all goes with a .csv or .zip; name a drawing's designs with --sample")
    query: dict[str, Any] = {"samples": samples, "site": site} if name in DRAWINGS else {}
    query |= {"all": every} if name == EXPLORER else {}
    with reading(_existing(settings)) as client:
        study = _find(client, which, settings)
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            client.study(study.id).download(name, file, **query)
        except Refusal as refusal:
            raise Refusal(f"{study.definition.name} ({study.id}): {refusal.detail}. --study names another") from None
    console.print(f"Wrote {file}, from the study {study.definition.name} ({study.id}).")
    if study.caveat:
        console.print(study.caveat)


def _estimate(client: Client, first: Study, changes: dict[str, Any], workers: int | None) -> None:
    handle = client.study(first.id).refine(paused=True, **changes)
    try:
        console.print(reports.study_estimate(handle.estimate(cores=workers or cores())), CAVEAT, sep="\n")
    finally:
        handle.delete()


def _existing(settings: Settings) -> Settings:
    if settings.database_url is None and not settings.data.is_dir():
        raise Refusal(f"there is no store in {settings.data}; start with `illumap run`, or give --data")
    return settings


def _find(client: Client, which: str | None, settings: Settings) -> Study:
    """The latest of that id or name, or else the latest search; and one with samples before one without."""
    studies = list(client.studies())
    if which is None:
        found = [s for s in studies if s.definition.reference.origin is None]
    else:
        found = [s for s in studies if which in (s.id, s.definition.name)]
    if not found:
        known = ", ".join(f"{s.definition.name} ({s.id})" for s in studies[-10:]) or "none"
        raise Refusal(f"there is no such study in {settings.data}; it has {known}", field="--study")
    return max(reversed(found), key=lambda study: study.evaluations + study.given > 0)
