"""The component that predicts with a model."""

from typing import Any

import numpy as np

from illumap.contracts.tools import MAX_HOPS_WAIT_SECONDS
from illumap.errors import Refusal
from illumap.studio import rows
from illumap.studio.hops.inputs import id_in
from illumap.studio.hops.protocol import REFRESH, Call, Component, Port
from illumap.studio.waits import ended
from illumap.web.app import context

FIGURES = {"Mean": "mean", "Std": "std", "Low": "low", "High": "high"}


def _solve(call: Call) -> dict[str, Any]:
    surrogate, id, tree = context().surrogate, _model(call), call["Inputs"]
    layout = rows.layout_of(surrogate, id)
    names = {"InputNames": layout.inputs, "Targets": layout.targets}
    for path, row in tree.items():
        # A model of one input takes a whole branch of rows.
        if len(layout.inputs) not in (1, len(row)) or None in row:
            call.errors.append(f"Inputs {path}: give {len(layout.inputs)} numbers a branch, in the order of InputNames")
            return names
    x = np.reshape([number for row in tree.values() for number in row], (-1, len(layout.inputs)))
    prediction, stops = rows.predict(surrogate, id, x), np.cumsum([len(row) for row in tree.values()]) // x.shape[1]
    if outside := sum(prediction.outside):
        call.warnings.append(f"{outside} of {len(x)} rows lie outside the model's data, so it extrapolates")
    spans = dict(zip(tree, map(slice, [0, *stops.tolist()], stops.tolist()), strict=True))
    outputs: dict[str, Any] = {"Outside": {path: prediction.outside[span] for path, span in spans.items()}}
    for output, figure in FIGURES.items():
        column = np.reshape(getattr(prediction, figure), (len(x), -1))
        outputs[output] = {path: column[span].ravel().tolist() for path, span in spans.items()}
    return names | outputs


def _model(call: Call) -> str:
    """The model of that id, or one of all the samples of the study of that id."""
    surrogate, id, value = context().surrogate, id_in(call, "Model"), call["Value"].strip()
    try:
        rows.layout_of(surrogate, id)
    except Refusal as refusal:
        if refusal.status != 404:
            raise
    else:
        if value:
            raise Refusal("this goes with a study's id; a model predicts all its targets", field="Value")
        return id
    call.lasting = False
    try:
        started = surrogate.start_fit(study=id, value=value or None)
    except Refusal as refusal:
        if refusal.status == 404:
            raise Refusal(f"there is no model and no study {id}", field="Model") from None
        raise
    return ended(started, surrogate.model, call.left(MAX_HOPS_WAIT_SECONDS)).id


PREDICT = Component(
    _solve,
    "What a model expects of designs that have not been evaluated.",
    [
        Port("Model", "Text", "The id of a model, or of a study."),
        Port("Inputs", "Number", "A branch for each design. A choice is its index, from 0.", "tree"),
        Port("Value", "Text", "Which of a study's values to predict. By default its objective.", default=""),
        REFRESH,
    ],
    [
        Port("Mean", "Number", "The prediction, for each target.", "tree"),
        Port("Std", "Number", "The standard deviation of an evaluation.", "tree"),
        Port("Low", "Number", "With High, its 95% interval.", "tree"),
        Port("High", "Number", "With Low, its 95% interval.", "tree"),
        Port("Outside", "Boolean", "Whether the model extrapolates.", "tree"),
        Port("InputNames", "Text", "The order of a branch's numbers.", "list"),
        Port("Targets", "Text", "What is predicted.", "list"),
    ],
)
