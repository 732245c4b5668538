"""`illumap evolve`. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from illumap.cli.models import Sheet, columns_option
from illumap.cli.options import Data, given, settings_of

app = typer.Typer()


@app.command()
def evolve(
    table: Annotated[Path, typer.Argument(help="A CSV or .xlsx table with named columns.")],
    target: Annotated[str, typer.Option(help="The column to predict.", metavar="COLUMN")],
    inputs: Annotated[list[str] | None, columns_option("A column to predict from, in place of all.", "--input")] = None,
    ignore: Annotated[list[str] | None, columns_option("A column to leave out.")] = None,
    categories: Annotated[list[str] | None, columns_option("An input whose numbers are labels.", "--category")] = None,
    sheet: Sheet = None,
    task: Annotated[str | None, typer.Option(help="classify or regress.", show_default="by the target")] = None,
    assist: Annotated[
        str | None,
        typer.Option(help="What picks the children to train: early-loss, kpls or none.", show_default="early-loss"),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(help="Networks to train fully. A larger one extends the study.", show_default="50 generations'"),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed is another split, and another study.")] = 0,
    data: Data = None,
    out: Annotated[Path, typer.Option(help="The folder for network.onnx, map.png and designs.csv.")] = Path(),
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the services.", show_default="a free one")] = 0,
) -> None:
    """Evolve a classifier or regressor for a table, and write it as ONNX. After a stop, the same command carries on."""
    from illumap.cli.evolving import evolve_table

    form = given(target=target, inputs=inputs, ignore=ignore, categories=categories, sheet=sheet, task=task, seed=seed)
    study = given(budget=budget, seed=seed)
    evolve_table(
        table, settings_of(data=data), form=form, evolution=given(assist=assist), study=study, out=out, port=port
    )
