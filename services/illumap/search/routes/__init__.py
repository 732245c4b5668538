"""/v1/studies"""

from apiflask import APIBlueprint

from illumap.search.routes import results, sites, studies, trials

blueprint = APIBlueprint("search", __name__, tag="Search")
for part in (studies, trials, results, sites):
    blueprint.register_blueprint(part.blueprint)
