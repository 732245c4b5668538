"""Grasshopper's Hops components."""

from typing import Any

from apiflask import APIBlueprint
from flask import request
from pydantic import ValidationError
from werkzeug.exceptions import RequestEntityTooLarge

from illumap.contracts.base import MAX_BODY_BYTES
from illumap.errors import Refusal, Unavailable, refusal_of
from illumap.studio.hops.elites import ELITES
from illumap.studio.hops.predicting import PREDICT
from illumap.studio.hops.protocol import Call, Component, Solve, plain
from illumap.studio.hops.simulating import SIMULATE
from illumap.studio.hops.sites import SITE
from illumap.studio.hops.starting import OWN_STUDY, WIND_STUDY
from illumap.studio.hops.trials import ASK, TELL
from illumap.web.replies import waiting

COMPONENTS = {
    "site": SITE,
    "simulate": SIMULATE,
    "wind-study": WIND_STUDY,
    "study": OWN_STUDY,
    "elites": ELITES,
    "predict": PREDICT,
    "ask": ASK,
    "tell": TELL,
}

blueprint = APIBlueprint("hops", __name__)


@blueprint.get("/hops")
def index() -> dict[str, str]:
    return {f"/hops/{name}": component.description for name, component in COMPONENTS.items()}


@blueprint.get("/hops/<name>")
def describe(name: str) -> dict[str, Any]:
    return _component(name).describe()


@blueprint.post("/solve")
def solve() -> tuple[dict[str, Any], int]:
    """Hops shows the errors of a reply in its own form only, and caches a reply only if its status is 200."""
    try:
        call = Call(Solve.model_validate_json(request.get_data()))
    except ValidationError as invalid:
        return _reply([], [f"this is not a request of Hops: {refusal_of(invalid)}"], []), 400
    except RequestEntityTooLarge:
        return _reply([], [f"the inputs are larger than {MAX_BODY_BYTES // 2**20} MiB; give fewer"], []), 413
    try:
        component = _component(call.request.pointer.strip("/").removeprefix("hops/"))
    except Refusal as refusal:
        return _reply([], [str(refusal)], []), 404
    outputs = _outputs(component, call)
    values = [port.write(outputs.get(port.name)) for port in component.outputs]
    return _reply(values, call.errors, call.warnings), 200 if call.lasting else 202


def _component(name: str) -> Component:
    if name not in COMPONENTS:
        raise Refusal(f"there is no component {name[:80]!r}; choose from {', '.join(COMPONENTS)}", status=404)
    return COMPONENTS[name]


def _outputs(component: Component, call: Call) -> dict[str, Any]:
    try:
        with waiting():  # its calls come back to the same server
            return component.run(call)
    except ValidationError as invalid:
        call.errors.append(str(refusal_of(invalid)))
    except (Refusal, Unavailable) as error:
        call.errors.append(str(error))
        call.lasting &= isinstance(error, Refusal) and error.status == 422
    return {}


def _reply(values: list[dict[str, Any]], errors: list[str], warnings: list[str]) -> dict[str, Any]:
    errors, warnings = (list(dict.fromkeys(map(plain, texts))) for texts in (errors, warnings))
    return {"values": values, "errors": errors, "warnings": warnings}
