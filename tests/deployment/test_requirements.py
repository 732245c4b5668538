"""Each image's list of packages, against its imports and against pyproject.toml."""

import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import ROOT

FOLDER = ROOT / "docker/requirements"
SERVICES = ["search", "surrogate", "cfd", "phenotype", "studio"]
UNIMPORTED = {"gunicorn", "psycopg", "flask-swagger-ui", "numba-cuda"}  # but used
BROUGHT = {"flask", "werkzeug", "pydantic-core", "llvmlite", "protobuf"}  # by apiflask, pydantic, numba and onnx
LOCAL = {"waitress", "rich", "pandas"}  # for the commands that run on one machine, and for users' own code
# Imports for functions that only these services call.
CALLERS = {
    ("illumap.client.models", "illumap.predictor.predictor"): [],
    ("illumap.client.study", "illumap.client.conversions"): [],
    **{("illumap.client.networks", library): [] for library in ("neat", "onnx", "illumap.client.modules")},
    ("illumap.predictor.files", "illumap.workbooks"): ["search", "surrogate"],
    ("illumap.context", "illumap.jobs.queues"): SERVICES[:-1],
    ("illumap.store.database", "alembic"): SERVICES[:-1],
}


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def listed(name):
    lines = [line for line in (FOLDER / name).read_text().splitlines() if not line.startswith("#")]
    return set().union(*(listed(line[3:]) if line.startswith("-r ") else names([line]) for line in lines))


@pytest.fixture(scope="module")
def distributions():
    return packages_distributions()


@pytest.mark.parametrize("service", SERVICES)
def test_an_image_has_what_its_service_imports_and_no_more(service, distributions):
    graph = grimp.build_graph(
        "illumap", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )
    graph.remove_module("illumap.cfd.solver.lettuce")  # a reference, for one machine
    for (importer, imported), callers in CALLERS.items():
        if service not in callers:
            graph.remove_import(importer=importer, imported=imported)
    commands = ["apps", "options", *(["worker", "upkeep"] * (service != "studio"))]
    modules = graph.find_upstream_modules(f"illumap.{service}", as_package=True).union(
        *(graph.find_upstream_modules(f"illumap.cli.{command}") for command in commands)
    )
    outside = {module for module in modules if not module.startswith("illumap")} - sys.stdlib_module_names
    needed = names(distributions.get(module, [module])[0] for module in outside) - BROUGHT
    has = listed(f"{service}.txt") - UNIMPORTED
    assert has == needed, f"docker/requirements/{service}.txt lacks {needed - has}, and can do without {has - needed}"


def test_the_images_together_have_the_packages_of_pyproject_each_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    images = set().union(*(listed(file.name) for file in FOLDER.iterdir()))
    declared = names(project["dependencies"] + extras["postgres"] + extras["cuda"]) - LOCAL | {"gunicorn"}
    assert declared - images == set(), "no image needs these"
    assert images - declared - names(extras["neural"]) == set(), "pyproject.toml lacks these"
    assert images <= names((ROOT / "constraints.txt").read_text().splitlines())
