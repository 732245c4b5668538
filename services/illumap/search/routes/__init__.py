"""/v1/studies"""

from apiflask import APIBlueprint

from illumap.search.routes import charts, evolution, explorer, maze, results, sites, stars, studies, trials

blueprint = APIBlueprint("search", __name__, tag="Search")
for part in (studies, trials, results, sites, maze, evolution, charts, stars, explorer):
    blueprint.register_blueprint(part.blueprint)
