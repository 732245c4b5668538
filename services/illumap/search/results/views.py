"""A study's definition, changed to map its samples at another resolution or over other values."""

from collections.abc import Container
from typing import Any

import numpy as np

from illumap.contracts.definitions import Definition
from illumap.contracts.results import View
from illumap.errors import Refusal
from illumap.search.defining import checked
from illumap.search.history import Values
from illumap.search.sites.measures import is_speedup
from illumap.search.wording import label_in


def viewed(definition: Definition, view: View, values: Values) -> Definition:
    fields = definition.model_dump()
    if view.objective not in (None, definition.objective.name):
        if view.goal is None:
            raise Refusal(f"say whether {view.objective!r} should be max or min", field="goal")
        fields["objective"] = _axis(definition, view.objective or "", values, field="objective")
    if view.goal is not None:
        if view.goal != definition.objective.goal:
            fields["objective"]["threshold"] = None
        fields["objective"]["goal"] = view.goal
    if fields["objective"].get("threshold") is None and fields["objective"]["goal"] == "min":
        fields["objective"]["threshold"] = _threshold(definition, fields["objective"]["name"])
    if view.features is not None:
        own = {feature["name"]: feature for feature in fields["features"]}
        fields["features"] = [own.get(n) or _axis(definition, n, values, field="features") for n in view.features]

    if view.bins is not None:
        count = len(fields["features"])
        if view.cells is not None or len(view.bins) not in (1, count):
            raise Refusal(f"give one number or {count}, and no cells with them", field="bins")
        for feature, bins in zip(fields["features"], view.bins * count, strict=False):
            feature["bins"] = bins
        fields["archive"] = {"kind": "grid"}
    elif view.cells is not None:
        fields["archive"] = {"kind": "cvt", "cells": view.cells}
    return checked(fields)


def rejoined(pieces: list[str], known: Container[str]) -> list[str]:
    """A list of names is split at its commas, and with it a name that has one."""
    if not pieces:
        return []
    count = next((n for n in range(len(pieces), 0, -1) if ",".join(pieces[:n]) in known), 1)
    return [",".join(pieces[:count]), *rejoined(pieces[count:], known)]


def _threshold(definition: Definition, name: str) -> float | None:
    """On a site: the user's for any speed-up, or else what the baseline reaches."""
    if is_speedup(name) and definition.simulation and definition.simulation.threshold:
        return definition.simulation.threshold
    baseline = definition.reference.baseline
    return baseline.values.get(name) if baseline else None


def _axis(definition: Definition, name: str, values: Values, *, field: str) -> dict[str, Any]:
    """A value on the range that its samples span."""
    if name not in values:
        raise Refusal(f"the study has no value {name!r}; it has {', '.join(values)}", field=field)
    known = values[name][np.isfinite(values[name])]
    span = {"low": known.min(), "high": known.max()} if len(known) and np.ptp(known) else {}
    return {"name": name, "label": label_in(definition, name), **span}
