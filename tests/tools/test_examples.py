"""The files in examples/. The command line's tests run beam.toml, beam.py and corner/."""

import csv
import json
import shutil
import subprocess

import pytest

from support import ILLUMAP, ROOT, environment

EXAMPLES = ROOT / "examples"


def run(command, folder, **settings):
    ran = subprocess.run(command, cwd=folder, env=environment(**settings), capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="curl or jq is not installed")
def test_curl(server, tmp_path):
    elites = [json.loads(line) for line in run(["sh", EXAMPLES / "curl.sh"], tmp_path, url=server.url).splitlines()]
    assert [elite["volume"] // 16 for elite in elites][:3] == [0, 1, 2]
    assert [e["volume"] for e in elites] == pytest.approx([e["side"] ** 2 * e["height"] for e in elites])
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_the_notebook(server, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", 4)
    notebook.cells[1].source = "import illumap.search.pyribs  # without torch\n" + notebook.cells[1].source
    shutil.copy(EXAMPLES / "beam.py", tmp_path)
    runner = nbclient.NotebookClient(notebook, timeout=300, startup_timeout=300)
    runner.create_kernel_manager().transport = "ipc"  # its TCP ports are chosen before they are bound
    runner.km.ip = str(tmp_path / "k")
    runner.execute(cwd=tmp_path, env=environment(url=server.url))
    state, frame, picture, printed = (cell.outputs[-1] for cell in notebook.cells if cell.cell_type == "code")
    assert state.data["text/plain"] == "'done'" and "thickness" in frame.data["text/html"]
    assert "image/png" in picture.data and "the cheapest costs" in printed.text


def test_an_outside_solver_from_a_toml_file(solver_process, tmp_path):
    with solver_process(EXAMPLES / "solver.py") as solver:
        solver.start()
        command = [*ILLUMAP, "run", EXAMPLES / "solver.toml", "--budget", "16", "--strategy", "map-elites"]
        assert "16/16 evaluated" in run(command, tmp_path, solvers=json.dumps({"beam": solver.url}))
    with (tmp_path / "designs.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["source"] == "evaluated"]
    prices = {row["material"]: float(row["cost"]) / float(row["mass"]) for row in rows}
    assert prices == pytest.approx({"steel": 1, "aluminium": 4})
