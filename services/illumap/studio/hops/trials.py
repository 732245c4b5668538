"""The components by which a Grasshopper definition evaluates a study."""

from collections.abc import Sequence
from typing import Any

from illumap.contracts.definitions import Definition
from illumap.contracts.studies import Study, Trial
from illumap.errors import Refusal
from illumap.studio.hops.inputs import STUDY, study_in
from illumap.studio.hops.protocol import REFRESH, Call, Component, Port, branched, flat
from illumap.studio.hops.starting import key_of

STATE = Port("State", "Text", "The study's: queued, running, paused, done, failed or cancelled.")
EVALUATIONS = Port("Evaluations", "Integer", "How much of the budget is spent.")
DESIGNS = [
    Port("Ids", "Integer", "A branch for each design.", "tree"),
    Port("Parameters", "Number", "A choice is its index, from 0.", "tree"),
    Port("ParameterNames", "Text", "Their names.", "list"),
]


def status_of(study: Study) -> dict[str, Any]:
    is_paused = study.paused and study.state in ("queued", "running")
    return {"State": "paused" if is_paused else study.state, "Evaluations": study.evaluations}


def designs_of(definition: Definition, trials: Sequence[Trial]) -> dict[str, Any]:
    parameters = definition.parameters
    rows = [
        [p.choices.index(str(trial.parameters[p.name])) if p.choices else trial.parameters[p.name] for p in parameters]
        for trial in trials
    ]
    ids = branched([[trial.id] for trial in trials])
    return {"Ids": ids, "Parameters": branched(rows), "ParameterNames": [p.name for p in parameters]}


def _ask(call: Call) -> dict[str, Any]:
    call.lasting, handle = False, study_in(call)
    trials, study = handle.ask(call["Count"], key=key_of(call["Evaluator"])), handle.status()
    if not trials and study.state != "done":
        call.warnings.append("other evaluators hold the rest of the budget")
    names = {p.name for p in study.definition.parameters}
    needed = [name for name in study.definition.needed if name not in names]
    return designs_of(study.definition, trials) | status_of(study) | {"ValueNames": needed}


def _tell(call: Call) -> dict[str, Any]:
    handle, ids, names, rows = study_in(call), flat(call["Ids"]), call["ValueNames"], list(call["Values"].values())
    if len(set(names := [name.strip() for name in names])) < len(names):
        raise Refusal("a name occurs twice", field="ValueNames")
    if len(names) == len(rows) == 1:
        rows = [[value] for value in rows[0]]
    if len(rows) != len(ids) or any(len(row) != len(names) for row in rows):
        raise Refusal(
            f"give {len(ids)} branches of {len(names)}: one for each id, with a number for each name. "
            "Hops drops empty branches, so give a design that failed any numbers, and mark it in Failed",
            field="Values",
        )
    failed = flat(call["Failed"])
    if any(failed) and len(failed) != len(ids):
        raise Refusal(f"give one for each id ({len(ids)}), not {len(failed)}", field="Failed")
    results = [{"id": id, "values": dict(zip(names, row, strict=True))} for id, row in zip(ids, rows, strict=True)]
    for i in (i for i, has_failed in enumerate(failed) if has_failed):
        results[i] = {"id": ids[i], "reason": "Grasshopper marked it as failed"}
    call.lasting, receipt = False, handle.tell(results)
    if receipt.ignored:
        call.warnings.append(f"{len(receipt.ignored)} were told before, and their first results stand")
    return status_of(handle.status()) | {"Accepted": receipt.accepted}


ASK = Component(
    _ask,
    "Designs to evaluate. It gives the same ones until they are told.",
    [
        STUDY,
        Port("Count", "Integer", "How many.", default=1),
        Port("Evaluator", "Text", "Give each Rhino that works on the study its own name.", default="grasshopper"),
        REFRESH,
    ],
    [*DESIGNS, Port("ValueNames", "Text", "The values to tell.", "list"), STATE, EVALUATIONS],
)
TELL = Component(
    _tell,
    "Gives a study the values of designs from ask.",
    [
        STUDY,
        Port("Ids", "Integer", "From ask.", "tree"),
        Port("ValueNames", "Text", "From ask, and any others to record.", "list"),
        Port("Values", "Number", "A branch for each id, with a number for each name.", "tree"),
        Port("Failed", "Boolean", "For each id, whether its design can't be evaluated.", "tree", False),
    ],
    [Port("Accepted", "Integer", "The ids that were recorded now.", "list"), STATE, EVALUATIONS],
)
