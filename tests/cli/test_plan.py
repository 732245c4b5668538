"""Study files as people type them."""

import pytest

from illumap.cli.plan import Plan
from illumap.errors import Refusal

WIND = 'problem = "wind"\n'
DOOR = (
    "simulation.site.plot.outline = [[0, 0], [40, 0], [40, 40], [0, 40]]\n"
    'simulation.site.zones = [{name = "door", outline = [[0, -5], [5, -5], [5, 0]]}]\n'
)


def plan(tmp_path, text):
    (path := tmp_path / "study.toml").write_text(text, "utf-8")
    return Plan(str(path))


@pytest.mark.parametrize("wind", ["225", "[225]", '"sw"', "{direction = 225}"])
def test_short_forms(tmp_path, wind):
    text = f'{WIND}objective = "gust"\nfeatures = ["area", "drag"]\nsimulation.site.wind = {wind}'
    request = plan(tmp_path, text)._request(None)
    assert [each.direction for each in request.site.wind] == [225]
    assert (request.objective.name, request.objective.goal, request.features[1].name) == ("gust", "min", "drag")


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        (WIND + "simulation.site.neighbors = []", "did you mean neighbours"),
        (WIND + "designs.gfa = 3", "there are footprint, area"),
        (WIND + 'features = [{name = "area", bin = 3}]', "did you mean bins"),
        (WIND + DOOR + 'objective = "door"', "did you mean 'door.speedup'"),
        ('problem = "arm"\nobjective = "quality"', 'goal = "min"'),
        (WIND + r'simulation.site.wind = "C:\Users\a.epw"', "forward slashes"),
        ("problem = \u201cwind\u201d", "straight quotes"),
        ("problem = wind", "in quotes"),
    ],
)
def test_a_slip_is_met_with_its_remedy(tmp_path, text, remedy):
    with pytest.raises(Refusal, match=remedy):
        plan(tmp_path, text)
