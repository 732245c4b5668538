"""Chosen samples of a study, as a new study that runs them at a finer fidelity or in more directions."""

from collections.abc import Sequence
from typing import Any

from illumap.contracts.definitions import Definition
from illumap.contracts.results import Archive, Elite
from illumap.contracts.sites import Site, Wind
from illumap.contracts.studies import Refinement, Sample
from illumap.errors import Refusal
from illumap.search.defining import checked
from illumap.search.sites.measures import GEOMETRY

FINER = {"draft": "standard", "standard": "fine", "fine": "fine"}


def spread(archive: Archive, count: int) -> list[Elite]:
    """The best elite in each of so many bands of the first feature, which hold equally many."""
    objective, first = archive.objective, archive.features[0].name
    elites = sorted(archive.elites, key=lambda elite: elite.standing(first))
    count = min(count, len(elites))
    bands = (elites[i * len(elites) // count : (i + 1) * len(elites) // count] for i in range(count))
    return [max(band, key=lambda elite: objective.sign * elite.standing(objective.name)) for band in bands]


def refined(id: str, definition: Definition, refinement: Refinement, samples: Sequence[Sample]) -> Definition:
    settings = definition.simulation
    if not (definition.designs and settings and settings.site and settings.fidelity):
        raise Refusal("only a study of the problem wind has fidelities and directions", status=409)
    if not samples:
        raise Refusal("the study has no elite yet; wait for its first samples", status=409)
    fidelity = refinement.fidelity or FINER[settings.fidelity]
    site = settings.site.model_copy(update={"wind": _winds(settings.site, refinement)})
    if (fidelity, site) == (settings.fidelity, settings.site):
        raise Refusal(f"these samples were run at {fidelity} in this wind already; give another fidelity or wind")

    exact = [*GEOMETRY, *(parameter.name for parameter in definition.parameters)]
    kept = [name for name in dict.fromkeys(["speedup", *definition.needed]) if name not in exact]
    originals = [{"id": s.id, "values": {name: s.values.get(name) for name in kept}} for s in samples]

    def opened(axis: dict[str, Any]) -> dict[str, Any]:
        """Another fidelity or wind has other ranges."""
        return axis if axis["name"] in exact else axis | {"low": None, "high": None}

    fields = definition.model_dump()
    fields["simulation"] |= {"fidelity": fidelity, "site": site.model_dump()}
    return checked(
        fields
        | {
            "name": refinement.name or f"{(definition.name or 'wind')[:180]} at {fidelity}",
            "objective": opened(fields["objective"]),
            "features": [opened(feature) for feature in fields["features"]],
            "evaluator": {"kind": "built-in"},
            "budget": len(samples),
            "reference": {"origin": {"study": id, "samples": originals}},
        }
    )


def _winds(site: Site, refinement: Refinement) -> list[Wind]:
    if not (count := refinement.directions):
        return refinement.wind or site.wind
    main = max(site.wind, key=lambda wind: wind.weight).direction
    return [Wind(direction=(main + 360 * i / count) % 360) for i in range(count)]
