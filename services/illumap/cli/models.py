"""`illumap fit` and `illumap predict`. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

Sheet = Annotated[str | None, typer.Option(help="Of a workbook.", show_default="the one with the columns")]
CHOSEN = "chosen from the data"


def columns_option(help: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=f"{help} Repeat it for several.", metavar="COLUMN", show_default=False)


@app.command()
def fit(
    table: Annotated[Path, typer.Argument(help="A CSV or .xlsx table with named columns, or an .npz with x and y.")],
    target: Annotated[list[str] | None, columns_option("The column to predict.")] = None,
    inputs: Annotated[list[str] | None, columns_option("A column to predict from, in place of all.", "--input")] = None,
    ignore: Annotated[list[str] | None, columns_option("A column to leave out.")] = None,
    categories: Annotated[list[str] | None, columns_option("An input whose numbers are labels.", "--category")] = None,
    y_std: Annotated[list[str] | None, columns_option("The standard deviation of a target's noise, if known.")] = None,
    sheet: Sheet = None,
    kind: Annotated[str, typer.Option(help="auto, gp, kpls, kplsk or linear.")] = "auto",
    kernel: Annotated[
        str | None, typer.Option(help="squared-exponential, matern32, matern52 or exponential.", show_default=CHOSEN)
    ] = None,
    isotropic: Annotated[bool, typer.Option("--isotropic", help="One length scale for all inputs.")] = False,
    mixing: Annotated[bool, typer.Option("--mixing", help="Also learn which combinations of inputs matter.")] = False,
    components: Annotated[int | None, typer.Option(help="Of KPLS.", show_default=CHOSEN)] = None,
    mean: Annotated[float | None, typer.Option(help="The value far from all rows.", show_default="estimated")] = None,
    log: Annotated[bool, typer.Option("--log", help="Model the logarithm of the targets.")] = False,
    approximate: Annotated[
        bool | None,
        typer.Option("--approximate/--exact", help="Kriging in patches, for many rows.", show_default="by the rows"),
    ] = None,
    judge: Annotated[bool, typer.Option(help="Cross-validate, and draw the result beside the model.")] = True,
    out: Annotated[Path, typer.Option(help="The model's file.")] = Path("model.npz"),
) -> None:
    """Fit a model to a table, and say how far it can be trusted. Needs no server."""
    fields = {name: value for name, value in locals().items() if value is not None}
    from illumap.cli.tables import fit_table

    fit_table(fields.pop("table"), out=fields.pop("out"), judged=fields.pop("judge"), fields=fields)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="From `illumap fit` or `illumap evolve`, or a downloaded model.")],
    table: Annotated[Path, typer.Argument(help="A CSV or .xlsx table with the model's inputs, or an .npz with x.")],
    sheet: Sheet = None,
    out: Annotated[Path, typer.Option(help="The table with its predictions; - prints it.")] = Path("predictions.csv"),
) -> None:
    """Predict the targets for each row of a table. Needs no server."""
    from illumap.cli.tables import predict_table

    predict_table(model, table, sheet=sheet, out=out)
