"""The work of `illumap evolve`: the services, one evolution, its score and its files."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from illumap.cli import reports
from illumap.cli.carrying import find_or_create
from illumap.cli.run import finish
from illumap.cli.session import console, working
from illumap.contracts.definitions import StudyRequest
from illumap.contracts.evolution import Dataset, Metrics, Score
from illumap.errors import refusal_of
from illumap.phenotype.extras import require
from illumap.predictor.cells import listed
from illumap.search.defining import define
from illumap.search.problems.evolve import sized
from illumap.settings import Settings

Fields = dict[str, Any]

FEW_ROWS = 1000
FILES = ("network.onnx", "map.png", "designs.csv")


def evolve_table(
    table: Path, settings: Settings, *, form: Fields, evolution: Fields, study: Fields, out: Path, port: int
) -> None:
    require("neural", "onnx")
    workers = ["search", "phenotype"] + ["surrogate"] * (evolution.get("assist") == "kpls")
    with working(settings, out=out, port=port, with_workers=workers) as (stack, client):
        dataset = client.upload_dataset(table, **form)
        try:
            request = StudyRequest(problem="evolve", evolution={"dataset": dataset.id, **evolution}, **study)
        except ValidationError as invalid:
            raise refusal_of(invalid) from None
        console.print(*described(dataset), sep="\n")
        handle = client.evolution(find_or_create(client, define(sized(request, dataset.encoding))).id)
        finish(handle, stack)
        score = handle.score()
        best = next(elite.values for elite in handle.archive().elites if elite.id == score.sample)
        console.print(f"The fittest network has {best['nodes']:.0f} nodes and a depth of {best['depth']:.0f}.")
        console.print(*scored(score), sep="\n")
        if score.task == "regress" and dataset.split.rows < FEW_ROWS:
            console.print("On so few rows, `illumap fit` usually predicts better than a network, and gives intervals.")
        console.print(reports.wrote([handle.download(name, out / name) for name in FILES]))


def described(dataset: Dataset) -> list[str]:
    encoding, split = dataset.encoding, dataset.split
    task = f"Classifying {encoding.target!r} as {listed(encoding.classes)}" if encoding.classes else None
    lines = [
        f"{task or f'Regressing {encoding.target!r}'}, from {listed([column.name for column in encoding.columns])}.",
        f"{split.training:,} rows train, {split.validation:,} validate and {split.test:,} are held back for the test.",
    ]
    for reason in dict.fromkeys(dataset.ignored.values()):
        lines.append(f"Left out as {reason}: {listed([n for n, why in dataset.ignored.items() if why == reason])}.")
    return lines + [f"Left out {dataset.unlabelled:,} rows with no {encoding.target!r}."] * bool(dataset.unlabelled)


def scored(score: Score) -> list[str]:
    def figures(metrics: Metrics) -> str:
        named = metrics.model_dump(exclude_none=True).items()
        return ", ".join(f"{name.replace('_', '-')} {value:.4g}" for name, value in named)

    trivial = "the classes' shares" if score.task == "classify" else "the mean"
    return [
        f"On the {score.rows:,} test rows: {figures(score.network)}.",
        f"Guessing {trivial}: {figures(score.baseline)}.",
    ]
