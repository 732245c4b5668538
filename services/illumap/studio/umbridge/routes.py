"""The simulator and fitted models, by version 1.0 of the UM-Bridge protocol."""

from collections.abc import Callable
from typing import Any

from apiflask import APIBlueprint
from flask import request
from pydantic import BaseModel, Field, JsonValue, ValidationError
from werkzeug.exceptions import RequestEntityTooLarge

from illumap.contracts.base import MAX_BODY_BYTES, Number
from illumap.errors import Refusal, Unavailable, refusal_of
from illumap.studio.umbridge import models
from illumap.web.replies import waiting

UNSUPPORTED = ("Gradient", "ApplyJacobian", "ApplyHessian")

Answer = dict[str, Any] | tuple[dict[str, Any], int]

blueprint = APIBlueprint("umbridge", __name__, url_prefix="/umbridge")


class Named(BaseModel):
    name: str
    config: dict[str, JsonValue] | None = None


class Evaluation(BaseModel):
    input: list[list[Number]] = Field(fail_fast=True)


@blueprint.get("/Info")
def info() -> Answer:
    return _answer(lambda: {"protocolVersion": 1.0, "models": models.names()})


@blueprint.post("/ModelInfo")
def model_info() -> Answer:
    return _about(lambda _: {"support": {"Evaluate": True, **dict.fromkeys(UNSUPPORTED, False)}})


@blueprint.post("/InputSizes")
def input_sizes() -> Answer:
    return _about(lambda model: {"inputSizes": model.input_sizes})


@blueprint.post("/OutputSizes")
def output_sizes() -> Answer:
    return _about(lambda model: {"outputSizes": model.output_sizes})


@blueprint.post("/Evaluate")
def evaluate() -> Answer:
    def output(model: models.Model) -> Answer:
        vectors = Evaluation.model_validate_json(request.get_data()).input
        if (sizes := [len(vector) for vector in vectors]) != model.input_sizes:
            raise Refusal(f"the sizes are {sizes[:10]}, and with this config the model takes {model.input_sizes}")
        return {"output": model(vectors)}

    return _about(output)


@blueprint.post(f"/<any({', '.join(UNSUPPORTED)}):feature>")
def unsupported(feature: str) -> Answer:
    return _about(lambda _: _error("UnsupportedFeature", f"illumap's models have no {feature}"))


def _about(answer: Callable[[models.Model], Answer]) -> Answer:
    def named() -> Answer:
        body = Named.model_validate_json(request.get_data())
        return answer(models.model_of(body.name, body.config or {}))

    return _answer(named)


def _answer(answer: Callable[[], Answer]) -> Answer:
    try:
        with waiting():  # these calls come back to the same server
            return answer()
    except models.NotFound as name:
        return _error("ModelNotFound", f"there is no model {str(name)[:200]!r}; /umbridge/Info lists them")
    except ValidationError as invalid:
        return _error("InvalidInput", str(refusal_of(invalid)))
    except RequestEntityTooLarge:
        return _error("InvalidInput", f"the request is larger than {MAX_BODY_BYTES // 2**20} MiB")
    except Refusal as refusal:
        return (
            _error("Unavailable", str(refusal), 503) if refusal.status > 422 else _error("InvalidInput", str(refusal))
        )
    except Unavailable as error:
        return _error("Unavailable", str(error), 503)


def _error(type: str, message: str, status: int = 400) -> Answer:
    return {"error": {"type": type, "message": message}}, status
