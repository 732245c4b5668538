"""Options that several commands take, and how their text is read."""

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from illumap.settings import Settings

Data = Annotated[Path | None, typer.Option(help="The folder of the store.", show_default="illumap-data")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Simulations at a time on the CPU.", show_default="one a core")
]
EstimateOnly = Annotated[bool, typer.Option("--estimate", help="Only say how long it would take.")]


class Service(StrEnum):
    search = "search"
    surrogate = "surrogate"
    cfd = "cfd"
    phenotype = "phenotype"
    studio = "studio"


SERVICES = [service.value for service in Service]
WITH_JOBS = [service for service in SERVICES if service != Service.studio]


def one_thread() -> None:
    """Each process has one core to itself at most, and BLAS reads these only when it loads."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")


def settings_of(**options: Any) -> "Settings":
    from pydantic import ValidationError

    from illumap.errors import refusal_of
    from illumap.settings import Settings

    try:
        return Settings(**given(**options))
    except ValidationError as invalid:
        raise refusal_of(invalid, within="ILLUMAP_* settings") from None


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def file_of(text: str, **options: Any) -> dict[str, Any]:
    """`FILE` or `FILE,OPTION=VALUE,...`, over the options for every file."""
    name, *own = [text] if Path(text).is_file() else re.split(r",(?=\w+=)", text)
    return {**given(**options), **dict(option.split("=", 1) for option in own), "file": name}


def wind_of(directions: list[str] | None, epw: Path | None, sectors: int | None) -> Any:
    if directions and epw:
        raise typer.BadParameter("give either --direction or --epw")
    if sectors and not epw:
        raise typer.BadParameter("it needs --epw", param_hint="--sectors")
    if epw:
        return given(file=str(epw), sectors=sectors)
    return [dict(zip(("direction", "weight"), text.split(":", 1), strict=False)) for text in directions or ()] or None
