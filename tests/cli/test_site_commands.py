"""The commands for a site, on the example's files."""

import csv
import json
import shutil
import subprocess

import ezdxf
import numpy as np
import pytest
import shapely

from illumap.cli.files import uploaded
from illumap.contracts.simulations import CAVEAT
from support import ILLUMAP, ROOT, environment

EXAMPLE = ROOT / "examples/corner"


def run(folder, *arguments, status=0, encoding="utf-8"):
    variables = environment() | {"PYTHONIOENCODING": encoding}
    ran = subprocess.run(
        [*ILLUMAP, *arguments], cwd=folder, env=variables, capture_output=True, encoding=encoding, timeout=600
    )
    output = ran.stdout + ran.stderr
    assert (ran.returncode, "Traceback" in output) == (status, False), output
    return output


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_example_is_searched_refined_and_exported(tmp_path):
    study = [
        "run",
        EXAMPLE / "study.toml",
        "--budget",
        "4",
        "--steps",
        "100",
        "--strategy",
        "map-elites",
        "--workers",
        "1",
    ]
    output = run(tmp_path, *study)
    assert "site.plot, from site.dxf: 2,120 m²" in output
    assert output.index("Expect about") < output.index("4/4 evaluated") < output.index(CAVEAT)
    elites = [row for row in rows(tmp_path / "designs.csv") if row["source"] == "evaluated"]
    layers = {line.dxf.layer for line in ezdxf.readfile(tmp_path / "designs.dxf").modelspace()}
    assert {name for name in layers if name.startswith("design")} == {f"design-{row['id']}" for row in elites}

    chosen = elites[0]
    again = ["--sample", chosen["id"], "--fidelity", "draft", "--epw", EXAMPLE / "weather.epw", "--sectors", "4"]
    assert CAVEAT in run(tmp_path, "refine", *again, "--workers", "1")
    (refined,) = rows(tmp_path / "refined.csv")
    assert refined["earlier_street.speedup"] == chosen["street.speedup"] != refined["street.speedup"]

    run(tmp_path, "export", "one.geojson", "--study", "corner", "--sample", chosen["id"], "--no-site")
    (feature,) = json.loads((tmp_path / "one.geojson").read_text())["features"]
    assert feature["properties"]["street.speedup"] == float(chosen["street.speedup"])


def test_one_footprint_is_simulated_with_its_results_pictures_and_fields(tmp_path):
    shutil.copy(EXAMPLE / "site.dxf", tmp_path)
    site = ["--neighbour", "site.dxf,select=NEIGHBOURS", "--zone", "site.dxf,select=TERRACE,name=[b]café"]
    winds = ["--direction", "270:3", "--direction", "0", "--fidelity", "draft", "--steps", "1000"]
    output = run(
        tmp_path, "simulate", "site.dxf", "--select", "EXISTING", *site, *winds, "--out", "out", "--workers", "1"
    )
    simulation = json.loads((tmp_path / "out/result.json").read_text())
    assert {d["direction"]: d["weight"] for d in simulation["result"]["directions"]} == {270: 0.75, 0: 0.25}
    for text in ("774 m²", "on one core for 2 directions", "270° (75%)", "[b]café", "±", CAVEAT):
        assert text in output
    assert {"flow.png", "fields.npz"} < set(simulation["files"]) < {path.name for path in (tmp_path / "out").iterdir()}
    assert np.load(tmp_path / "out/fields.npz").files


def test_the_layers_of_a_file_share_its_frame_and_its_warning(client, tmp_path, capsys):
    (tmp_path / "site.wkt").write_text("".join(shapely.box(x, 0, x + 9, 9).wkt for x in (500_000, 500_020)))
    site = {
        "plot": {"file": "site.wkt", "select": "#1"},
        "baseline": {"file": "site.wkt", "select": "#2", "units": "ft"},
    }
    regions = uploaded({"site": site}, tmp_path, client)["site"].values()
    assert [client.footprint(region["footprint"]).units for region in regions] == ["ft", "ft"]
    assert capsys.readouterr().out.count("map coordinates") == 1


def test_an_estimate_runs_nothing_and_survives_a_pipe_that_takes_only_ascii(tmp_path):
    assert "Expect about" in run(tmp_path, "run", "wind", "--estimate", encoding="ascii")
    assert [path.name for path in tmp_path.iterdir()] == ["illumap-data"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["simulate", "gone.dxf"], "there is no file gone.dxf"),
        (["simulate", EXAMPLE / "site.dxf", "--direction", "west"], "site.wind.0.direction"),
        (["simulate", EXAMPLE / "site.dxf", "--select", "ROOF", "--estimate"], "EXISTING"),
        (["run", "moved.toml"], "designs.footprint: there is no file site.dxf"),
        (["export", "designs.dwg"], ".dxf, .geojson, .svg"),
        (["refine"], "there is no store"),
    ],
)
def test_a_bad_command_names_its_cause(tmp_path, arguments, cause):
    shutil.copy(EXAMPLE / "study.toml", tmp_path / "moved.toml")
    assert cause in run(tmp_path, *arguments, status=1)
