"""The commands for a site. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from illumap.cli.options import Data, EstimateOnly, Workers, file_of, given, settings_of, wind_of

app = typer.Typer()

Directions = Annotated[
    list[str] | None,
    typer.Option(metavar="DEGREES[:WEIGHT]", help="Where the wind comes from, clockwise from north. Repeat for more."),
]
Epw = Annotated[Path | None, typer.Option(help="A weather file, whose wind rose gives the directions.")]
Sectors = Annotated[int | None, typer.Option(min=1, help="Of that rose.")]
Study = Annotated[str | None, typer.Option(help="Its name or id.", show_default="the latest search")]
Samples = Annotated[list[int] | None, typer.Option(min=0, metavar="ID", help="From designs.csv. Repeat for more.")]


@app.command()
def simulate(
    file: Annotated[
        str,
        typer.Argument(
            help="The footprint: DXF, GeoJSON, WKT, SVG, PNG, CSV or 3dm. Any file may have options of its own, "
            "as in site.dxf,select=HALL."
        ),
    ],
    units: Annotated[str | None, typer.Option(help="Of every drawing, such as mm.", show_default="its own")] = None,
    crs: Annotated[str | None, typer.Option(help="Of every map, such as EPSG:25832.", show_default="its own")] = None,
    scale: Annotated[float | None, typer.Option(help="Of every drawing: 500 for 1:500.")] = None,
    pixel_size: Annotated[float | None, typer.Option(help="Of every picture, in metres on the ground.")] = None,
    select: Annotated[str | None, typer.Option(help="The footprint's layers or ids in its file, or all.")] = None,
    site: Annotated[Path | None, typer.Option(help="A study's TOML file, whose site and settings it takes.")] = None,
    neighbour: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Buildings that stay.")] = None,
    zone: Annotated[
        list[str] | None, typer.Option(metavar="FILE[,name=NAME]", help="A place with results of its own.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(metavar="FILE", help="The existing scheme.")] = None,
    north: Annotated[float | None, typer.Option(help="Clockwise from the drawing's +y.", show_default="0")] = None,
    direction: Directions = None,
    epw: Epw = None,
    sectors: Sectors = None,
    fidelity: Annotated[str | None, typer.Option(help="draft, standard or fine.", show_default="standard")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The speed-up that area_above counts from.", show_default="the baseline's")
    ] = None,
    width: Annotated[float | None, typer.Option(help="In metres; it sets the cells' size.")] = None,
    disc: Annotated[float | None, typer.Option(help="The diameter in metres over which speeds are averaged.")] = None,
    steps: Annotated[int | None, typer.Option(help="Time steps.", show_default="until it has converged")] = None,
    engine: Annotated[str | None, typer.Option(help="auto, cpu or cuda.", show_default="auto")] = None,
    estimate: EstimateOnly = False,
    each_direction: Annotated[
        bool, typer.Option("--each-direction", help="Write every direction's pictures and fields too.")
    ] = False,
    out: Annotated[Path, typer.Option(help="The folder for the results, pictures and fields.")] = Path(),
    data: Data = None,
    workers: Workers = None,
) -> None:
    """Simulate the wind around one footprint, and write its results, pictures and fields."""
    from illumap.cli.plan import Plan
    from illumap.cli.simulate import estimate_simulation, simulate

    reading = {"units": units, "crs": crs, "scale": scale, "pixel_size": pixel_size}
    study = Plan(str(site)) if site else None
    around = given(
        neighbours=neighbour and [file_of(text, **reading) for text in neighbour],
        zones=zone and [file_of(text, **reading) for text in zone],
        baseline=baseline and file_of(baseline, **reading),
        north=north,
        wind=wind_of(direction, epw, sectors),
    )
    fields = given(fidelity=fidelity, threshold=threshold, width=width, disc=disc, steps=steps)
    fields |= given(engine=engine, site=around or None)
    fields["shape"] = file_of(file, select=select, **reading)
    if estimate:
        estimate_simulation(fields, study, settings_of(data=data))
    else:
        simulate(fields, study, settings_of(data=data), out=out, workers=workers, each=each_direction)


@app.command()
def refine(
    study: Study = None,
    sample: Samples = None,
    count: Annotated[
        int | None, typer.Option(help="Without --sample: so many elites, spread over the map.", show_default="4")
    ] = None,
    fidelity: Annotated[
        str | None, typer.Option(help="draft, standard or fine.", show_default="the next finer")
    ] = None,
    direction: Directions = None,
    directions: Annotated[int | None, typer.Option(help="So many winds of equal weight, evenly spaced.")] = None,
    epw: Epw = None,
    sectors: Sectors = None,
    estimate: EstimateOnly = False,
    out: Annotated[Path, typer.Option(help="The folder for refined.csv and the drawings.")] = Path(),
    data: Data = None,
    workers: Workers = None,
) -> None:
    """Run a wind study's elites again, at a finer fidelity or in more directions."""
    from illumap.cli.elites import refine_study

    wind = wind_of(direction, epw, sectors)
    changes = given(samples=sample, count=count, fidelity=fidelity, directions=directions, wind=wind)
    refine_study(study, changes, settings_of(data=data), out=out, workers=workers, estimate=estimate)


@app.command()
def export(
    file: Annotated[
        Path, typer.Argument(help="The file to write: .dxf, .geojson, .svg, .csv, or a .zip for Design Explorer.")
    ],
    study: Study = None,
    sample: Samples = None,
    site: Annotated[bool, typer.Option(help="Draw the plot, neighbours, zones and baseline too.")] = True,
    every: Annotated[bool, typer.Option("--all", help="In a .csv or .zip: every sample, not only elites.")] = False,
    data: Data = None,
) -> None:
    """Write a study's elites, or some of its samples, at their true position and scale."""
    from illumap.cli.elites import export_designs

    export_designs(file, study, settings_of(data=data), samples=sample, site=site, every=every)
