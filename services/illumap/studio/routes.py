"""The studio's routes, at the root."""

from apiflask import APIBlueprint

from illumap.studio.hops import routes as hops
from illumap.studio.page import routes as page
from illumap.studio.umbridge import routes as umbridge

blueprint = APIBlueprint("studio", __name__, url_prefix="/", enable_openapi=False)
for part in (page, hops, umbridge):
    blueprint.register_blueprint(part.blueprint)
