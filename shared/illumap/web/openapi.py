"""The OpenAPI document and its Swagger page, which loads nothing from other hosts."""

import json
from typing import Any

from apiflask import APIFlask

from illumap.contracts.base import Problem
from illumap.web.problems import MEDIA_TYPE

SCHEMAS = "#/components/schemas/"
DESCRIBED = ("/v1/", "/healthz", "/readyz")


def file_of(media_type: str) -> dict[int | str, Any]:
    """The `responses` of a route that gives a file."""
    return {200: {"description": "The file", "content": {media_type: {}}}}


def takes_file(media_type: str) -> dict[str, Any]:
    """The `extensions` of a route whose body is a file."""
    return {"x-body": media_type}


def install(app: APIFlask, *, secured: bool) -> None:
    app.config.update(
        AUTO_SERVERS=False,
        AUTO_404_RESPONSE=False,
        AUTO_VALIDATION_ERROR_RESPONSE=False,
        DOCS_FAVICON="/docs/static/favicon-32x32.png",
        SWAGGER_UI_CSS="/docs/static/swagger-ui.css",
        SWAGGER_UI_BUNDLE_JS="/docs/static/swagger-ui-bundle.js",
        SWAGGER_UI_STANDALONE_PRESET_JS="/docs/static/swagger-ui-standalone-preset.js",
        SWAGGER_UI_CONFIG={"validatorUrl": None},
    )

    @app.spec_processor
    def complete(spec: Any) -> Any:
        problem = Problem.model_json_schema(ref_template=SCHEMAS + "{model}")
        spec["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
        error = {
            "description": "A problem document",
            "content": {MEDIA_TYPE: {"schema": {"$ref": SCHEMAS + "Problem"}}},
        }
        key = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}
        # The studio's paths speak other protocols. APIFlask lists them, since their blueprints are nested.
        spec["paths"] = {path: each for path, each in spec["paths"].items() if path.startswith(DESCRIBED)}
        for operations in spec["paths"].values():
            for method, operation in operations.items():
                operation["responses"] |= {"4XX": error, "503": error}
                if method == "post":
                    operation["parameters"].append(key)
                if media_type := operation.pop("x-body", None):
                    binary = {"schema": {"type": "string", "format": "binary"}}
                    operation["requestBody"] = {"required": True, "content": {media_type: binary}}
        used = {
            tag for operations in spec["paths"].values() for each in operations.values() for tag in each.get("tags", ())
        }
        spec["tags"] = [*{tag["name"]: tag for tag in spec["tags"] if tag["name"] in used}.values()]  # each once
        if secured:
            spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
            spec["security"] = [{"token": []}]
        return json.loads(json.dumps(spec), object_hook=_without_tuples)


def _without_tuples(node: dict[str, Any]) -> dict[str, Any]:
    """A tuple of like items as the plain array that it equals, which more tools can read."""
    if (items := node.get("prefixItems")) and all(item == items[0] for item in items):
        node["items"] = node.pop("prefixItems")[0]
    return node
