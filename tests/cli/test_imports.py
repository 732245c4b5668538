"""What the processes load at their start."""

import ast
import subprocess
import sys
from importlib.util import find_spec, resolve_name
from pathlib import Path

import pytest

from illumap.cfd.openair.preset import MAKERS
from illumap.cfd.presets import MODULES
from illumap.cli.options import SERVICES

# Routes import these by name.
NAMED = [*MODULES.values(), *(f"illumap.cfd.openair.{module}" for module, _ in MAKERS.values())]
NEVER_IN_A_ROUTE = (
    "illumap.client",
    "illumap.cfd.footprints.reading",
    "illumap.cfd.openair.solving",
    "alembic",
    "ribs",
)
# One module alone imports each of these, at its top, so that module's lock keeps threads apart.
GUARDED = ("onnx", "pydmd", "pyevtk")


def loaded_by(code):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def imports_of(module):
    """At its top or in a function."""
    spec = find_spec(module)
    for node in ast.walk(ast.parse(Path(spec.origin).read_text("utf-8") if spec.origin else "")):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (source := resolve_name("." * node.level + (node.module or ""), spec.parent))
            if source.startswith("illumap") and find_spec(source).submodule_search_locations:
                yield from filter(find_spec, (f"{source}.{alias.name}" for alias in node.names))


@pytest.mark.parametrize("service", SERVICES)
def test_a_server_has_loaded_every_library_that_a_route_may_import(service):
    routes = f"illumap.{service}.routes"
    reached, left = set(), [routes, *NAMED * (service == "cfd")]
    while left:
        if (module := left.pop()) not in reached and not module.startswith(NEVER_IN_A_ROUTE + GUARDED):
            reached.add(module)
            left += imports_of(module) if module.startswith("illumap") else ()
    libraries = {name for name in reached if name.split(".")[0] not in (*sys.stdlib_module_names, "illumap")}
    loaded = loaded_by(f"import dbos, {routes}; from illumap.cli.apps import preload; preload([{service!r}])")
    assert "apiflask" in libraries
    assert libraries - loaded == set(), "add these to SLOW_IMPORTS"
    assert loaded.isdisjoint({"pandas", "ribs", "sklearn", "torch"})


def test_the_help_loads_no_numerics_and_no_store():
    assert loaded_by("import illumap.cli.main").isdisjoint({"numpy", "pydantic", "requests", "sqlalchemy"})
