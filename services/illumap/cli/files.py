"""Regions and winds that name files: they are uploaded, and their ids and roses take their place."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from illumap.cli.session import console
from illumap.client import Client
from illumap.errors import Refusal

FRAMING = ("units", "crs", "scale", "pixel_size")


class Mention(NamedTuple):
    field: str
    holder: Any
    key: str | int
    path: Path
    options: dict[str, Any]
    kept: dict[str, Any]
    """A zone's name."""


def _mentions(fields: dict[str, Any], folder: Path) -> Iterator[Mention]:
    """In the fields of a study or of a simulation. A file is `"NAME"`, or `{file = "NAME"}` with its options."""
    for field, holder, key in _places(fields):
        entry = {"file": holder[key]} if isinstance(holder[key], str) else holder[key]
        if not (isinstance(entry, dict) and "file" in entry):
            continue
        options = dict(entry)
        path = folder / str(options.pop("file"))
        if not path.is_file():
            raise Refusal(f"there is no file {path}", field=field)
        unnamed = options["select"] if isinstance(options.get("select"), str) else path.stem
        kept = {"name": options.pop("name", unnamed)} if ".zones." in f".{field}" else {}
        yield Mention(field, holder, key, path, options, kept)


def uploaded(fields: dict[str, Any], folder: Path, client: Client | None) -> dict[str, Any]:
    """Without a client the files get stand-ins, with which the other fields can be checked."""
    fields = deepcopy(fields)
    mentions, warned = list(_mentions(fields, folder)), set[str]()
    for mention in mentions:
        for other in mentions:  # what places a file is said once for all its layers
            if other.path == mention.path:
                mention.options.update({k: v for k, v in other.options.items() if k in FRAMING} | mention.options)
        is_wind = mention.key == "wind"
        try:
            if client is None:
                entry = [{"direction": 0}] if is_wind else {"footprint": "0", **mention.kept}
            else:
                entry = _rose(client, mention) if is_wind else _footprint(client, mention, warned)
        except Refusal as refusal:
            raise Refusal(f"{mention.path.name}: {refusal}", field=mention.field) from None
        mention.holder[mention.key] = entry
    return fields


def _places(fields: Any, within: str = "") -> Iterator[tuple[str, Any, str | int]]:
    for key, value in fields.items() if isinstance(fields, dict) else ():
        field = f"{within}{key}"
        if key in ("simulation", "site", "designs"):
            yield from _places(value, f"{field}.")
        elif key in ("neighbours", "zones"):
            fields[key] = value = value if isinstance(value, list) else [value]
            yield from ((f"{field}.{i}", value, i) for i in range(len(value)))
        elif key in ("shape", "plot", "baseline", "wind") or field == "designs.footprint":
            yield field, fields, key


def _footprint(client: Client, mention: Mention, warned: set[str]) -> Any:
    read = client.upload_footprint(mention.path, **mention.options)
    counts = ((read.buildings, "parts", 1), (read.courtyards, "courtyards", 0))
    facts = [f"{read.area_m2:,.6g} m²", f"{read.extent_m[0]:.4g} x {read.extent_m[1]:.4g} m", f"units: {read.units}"]
    facts += (f"{noun}: {count}" for count, noun, usual in counts if count > usual)
    line = f"{mention.field.removeprefix('simulation.')}, from {mention.path.name}: {', '.join(facts)}."
    warnings = [warning for warning in read.warnings if warning not in warned]
    warned.update(warnings)
    remarks = {"Repaired": read.repairs, "Ignored": read.ignored, "WARNING": warnings}
    console.print(line, *(f"{verb}: {'; '.join(notes)}." for verb, notes in remarks.items() if notes))
    return {"footprint": read.id, **mention.kept}


def _rose(client: Client, mention: Mention) -> Any:
    if unknown := mention.options.keys() - {"sectors"}:
        raise Refusal(f"a weather file takes only sectors, not {min(unknown)}")
    rose = client.wind_rose(mention.path, **mention.options)
    main = max(rose.wind, key=lambda wind: wind.weight)
    share = f"{main.weight:.0%}" if len(rose.wind) > 1 else "the only one simulated"
    console.print(
        f"The wind at {rose.station}: most often from {main.direction:g}° ({share}); "
        f"{rose.calm:,} of {rose.records:,} records are calm and {rose.missing:,} missing."
    )
    return [wind.model_dump() for wind in rose.wind]
