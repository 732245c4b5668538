"""One service's app, or several services' on one port."""

from collections.abc import Sequence
from importlib import import_module

from apiflask import APIFlask

from illumap.context import Context
from illumap.contracts.base import MAX_WAITERS
from illumap.settings import Settings
from illumap.web.app import create_app

THREADS = MAX_WAITERS + 32  # some for the requests that don't wait

# What routes import when they first need it, so that a command with one caller starts quickly.
SLOW_IMPORTS = {
    "search": [
        "illumap.search.results.charts",
        "illumap.search.plots.map",
        "illumap.workbooks",
        "python_calamine",
        "ezdxf.zoom",
        "pyproj",
    ],
    "surrogate": [
        "illumap.surrogate.building",
        "illumap.surrogate.judging",
        "python_calamine",
        "illumap.surrogate.picture",
        "scipy.stats",
    ],
    "cfd": ["illumap.cfd.footprints.preview", "pyproj", "scipy.ndimage"],
    "phenotype": [
        "illumap.phenotype.maze.episodes",
        "illumap.phenotype.networks.running",
        "python_calamine",
        "scipy.stats",
    ],
    "studio": ["ezdxf.zoom", "pyproj", "rhino3dm"],
}


def preload(services: Sequence[str]) -> None:
    """For a server with several callers. Two threads that first import a package at once can find it half made."""
    for service in services:
        for module in SLOW_IMPORTS.get(service, ()):
            import_module(module)


def context_of(settings: Settings, services: Sequence[str]) -> Context:
    return Context(settings, has_store=list(services) != ["studio"])


def app_of(context: Context, services: Sequence[str]) -> APIFlask:
    app = create_app(context, [import_module(f"illumap.{service}.routes").blueprint for service in services])
    if not context.has_store:
        import_module("illumap.studio.gateway").install(app, context)
    return app
