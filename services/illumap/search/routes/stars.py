"""Single designs, and those that a user has starred."""

from collections.abc import Sequence
from functools import partial

from apiflask import APIBlueprint, EmptySchema

from illumap.contracts.charts import Design, Shortlist
from illumap.errors import Refusal
from illumap.search.records import stars
from illumap.search.results.portraits import Portraits
from illumap.search.routes.reading import predictions_of, study_of
from illumap.web.app import context

blueprint = APIBlueprint("stars", __name__, tag="Designs and stars")


@blueprint.get("/studies/<id>/designs/<key>")
@blueprint.output(Design)
def design(id: str, key: str) -> Design:
    """A design with its values, errors and outline

    A prediction that has been evaluated since gives its sample.
    """
    return _named(_portraits(id), id, [key])[0]


@blueprint.get("/studies/<id>/stars")
@blueprint.output(Shortlist)
def index(id: str) -> Shortlist:
    """The starred designs, in the order starred, and the baseline"""
    portraits = _portraits(id)
    keys = stars.keys(context().store, id)
    return Shortlist(designs=_named(portraits, id, keys), repeated=portraits.repeated(), **portraits.compared())


@blueprint.put("/studies/<id>/stars/<key>")
@blueprint.output(EmptySchema, 204)
def star(id: str, key: str) -> str:
    """Star an evaluated or predicted design"""
    if (source := _named(_portraits(id), id, [key])[0].source) in ("baseline", "failed"):
        raise Refusal(f"a {source} design can't be starred; take a key from the chart", status=409)
    with context().store.begin() as connection:
        stars.add(connection, id, key)
    return ""


@blueprint.delete("/studies/<id>/stars/<key>")
@blueprint.output(EmptySchema, 204)
def unstar(id: str, key: str) -> str:
    """Remove a star"""
    _named(_portraits(id), id, [key])
    with context().store.begin() as connection:
        stars.remove(connection, id, key)
    return ""


def _portraits(id: str) -> Portraits:
    return Portraits(context().store, study_of(id))


def _named(portraits: Portraits, id: str, keys: Sequence[str]) -> list[Design]:
    return portraits.named(keys, partial(predictions_of, id))
