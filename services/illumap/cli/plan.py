"""What `illumap run` was asked for: a built-in problem or a TOML file, with the options laid over it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from illumap.cli import files
from illumap.cli.options import given
from illumap.client import Client
from illumap.contracts.definitions import Definition, Designs, StudyRequest
from illumap.contracts.sites import Site
from illumap.errors import Refusal, refusal_of
from illumap.search.defining import Workers, define
from illumap.search.problems import PROBLEMS
from illumap.search.sites.ground import regions_of

COMPASS = ("N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW")
HINTS = {
    "[\u2018-\u201e]": 'use straight quotes, as in name = "corner"',
    r"\\": 'write a path with forward slashes, as in "C:/Users/anna/site.dxf"',
    r"=\s*[^\W\d]": 'put text in quotes, as in problem = "wind"',
}


class Plan:
    """Checked as far as it can be before the services start."""

    def __init__(
        self, problem: str, *, strategy: str | None = None, simulation: dict[str, Any] | None = None, **options: Any
    ) -> None:
        self._fields: dict[str, Any] = {"problem": problem} if problem in PROBLEMS else _read(Path(problem))
        self._folder = Path(problem).parent
        self._options = given(**options)
        self._within = {"strategy": given(name=strategy), "simulation": given(**simulation or {})}
        self.start_from = _source(self._fields.pop("start_from", None), self._folder)
        """A CSV file, or a study's id."""

        request = self._request(None)
        site, designs = request.site or Site(), request.designs or Designs()
        if not any(region.footprint for region in regions_of(site, designs).values()):
            define(request)
        self.derived = {"overlap", "batch"} - request.strategy.model_fields_set
        """The strategy's settings that follow from the machine or the budget, and so don't make it another study."""
        built_in = PROBLEMS.get(request.problem or "")
        external = "kind" in request.evaluator.model_fields_set and request.evaluator.kind != "built-in"
        self.with_workers = {"search", "surrogate", *(built_in.workers if built_in and not external else ())}
        """The services that need workers."""
        self.engine = request.simulation.engine if request.simulation else "auto"

    def definition(self, client: Client, workers: Workers) -> Definition:
        return define(self._request(client), client.footprint, workers)

    def simulation(self, client: Client) -> dict[str, Any]:
        """Settings that give another shape this study's site and grid. Uploads stay uploads, to share their frame."""
        request = self._request(client)
        settled = define(request, client.footprint).simulation
        if not (settled and request.simulation and (site := request.site) and site.plot):
            raise Refusal("this study has no simulation.site.plot", field="--site")
        site = site.model_copy(update={"baseline": site.baseline or (request.designs or Designs()).footprint})
        update = {"site": site, "width": settled.width, "threshold": settled.threshold}
        return request.simulation.model_copy(update=update).model_dump(exclude_none=True)

    def _request(self, client: Client | None) -> StudyRequest:
        try:
            read = StudyRequest(**files.uploaded(self._fields, self._folder, client))
            fields = read.model_dump(exclude_unset=True, exclude_none=True) | self._options
            fields |= {name: fields.get(name, {}) | over for name, over in self._within.items() if over}
            return StudyRequest(**fields)
        except ValidationError as invalid:
            raise refusal_of(invalid) from None


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise Refusal(f"{str(path)!r} is neither a file nor a built-in problem ({', '.join(PROBLEMS)})")
    try:
        fields = tomllib.loads(text := path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        hint = next((f"; {hint}" for pattern, hint in HINTS.items() if re.search(pattern, line)), "")
        raise Refusal(f"{path} is not valid TOML: {error}{hint}") from None
    match fields:
        case {"simulation": {"site": {"wind": str(point)} as site}} if point.upper() in COMPASS:  # and no file's name
            site["wind"] = 360 / len(COMPASS) * COMPASS.index(point.upper())
    return {"name": path.stem, **fields}


def _source(start_from: object, folder: Path) -> Path | str | None:
    match start_from:
        case None:
            return None
        case {"study": str(id), **rest} if not rest:
            return id
        case str(name) if (folder / name).is_file():
            return folder / name
    raise Refusal(f'{start_from!r} is neither a file beside the study\'s nor {{study = "ID"}}', field="start_from")
