"""Finding the study in the store that a command carries on."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from illumap.cli.session import console, pause_others
from illumap.client import Client, StudyHandle
from illumap.contracts.definitions import Definition
from illumap.contracts.studies import Pace, Study

NAMED = 4  # differences, at most


def identity(definition: Definition, derived: Iterable[str] = ()) -> dict[str, Any]:
    """What makes it the study that it is. `derived` names settings of the strategy that don't."""
    adjustable: dict[str, Any] = {
        "budget": True,
        "objective": {"label", "threshold"},
        "features": {"__all__": {"label"}},
        "evaluator": set(Pace.model_fields),
    }
    return definition.model_dump(exclude=adjustable | {"strategy": set(derived), "reference": {"baseline"}})


def find_or_create(
    client: Client, definition: Definition, *, start_from: Path | str | None = None, derived: Iterable[str] = ()
) -> StudyHandle:
    """The same study at a budget no larger, carried on; else a new one. `start_from` is a file or a study's id."""

    def differences(study: Study) -> list[str]:
        found = list(_differences(identity(study.definition, derived), identity(definition, derived)))
        found += ["start_from"] * (bool(start_from) and not study.given)
        return found + ["the budget, which it is past"] * (study.evaluations + study.pending > definition.budget)

    namesakes = [study for study in client.studies() if study.definition.name == definition.name]
    found = max((s for s in namesakes if not differences(s)), key=lambda study: study.evaluations, default=None)
    pause_others(client, keep=found.id if found else None)
    if found is None:
        if earlier := next((study for study in reversed(namesakes) if study.evaluations), None):
            _say_new(earlier, differences(earlier), advise=not start_from)
        source = client.study(start_from) if isinstance(start_from, str) else start_from
        return client.create_study(start_from=source, **definition.model_dump())
    if start_from:
        console.print("start_from was read when this study began. To read it again, give another name or seed.")
    handle = client.study(found.id)
    handle.change(
        budget=definition.budget,
        evaluator=definition.evaluator.model_dump(include=set(Pace.model_fields)),
        labels={f.name: f.label for f in definition.features} | {definition.objective.name: definition.objective.label},
        threshold=definition.objective.threshold,
    )
    handle.resume()
    return handle


def _differences(one: Any, other: Any, *path: str) -> Iterator[str]:
    """Of fields, two levels deep."""
    if isinstance(one, dict) and isinstance(other, dict) and len(path) < 2:
        for name in one | other:
            yield from _differences(one.get(name), other.get(name), *path, name)
    elif one != other:
        yield ".".join(path)


def _say_new(earlier: Study, differences: list[str], *, advise: bool) -> None:
    named = ", ".join(differences[:NAMED]) + " and more" * (len(differences) > NAMED)
    console.print(f"This is a new study: it differs from the earlier one of its name ({earlier.id}) in {named}.")
    if advise and earlier.definition.evaluator.kind != "built-in":
        console.print(
            f"If those {earlier.evaluations:,} evaluations still hold, stop, and add "
            f'start_from = {{study = "{earlier.id}"}} at the top of the file.'
        )
