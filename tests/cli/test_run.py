import csv
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest
from PIL import Image

from illumap.client import Client
from support import ILLUMAP, ROOT, environment, eventually

WIND = ["run", "wind", "--budget", "40", "--steps", "2000", "--workers", "2"]


@pytest.fixture(autouse=True)
def interruptible():
    """Tests that were started in the background ignore SIGINT, and their commands would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def start(folder, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*ILLUMAP, *arguments], cwd=folder, env=environment(heartbeat_timeout=3), **pipes)


def run(folder, *arguments, status=0):
    process = start(folder, *arguments)
    output = process.communicate(timeout=600)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def finished(folder):
    """Each finished simulation's result, which includes the time it took, so a second run of it would show."""
    store = f"file:{folder}/illumap-data/illumap.sqlite?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(store, uri=True)) as connection:
        return dict(connection.execute("SELECT id, result FROM simulations WHERE state = 'done'"))
    return {}


def gone(processes):
    with suppress(psutil.NoSuchProcess):
        return all(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in processes)


def test_the_wind_study_carries_on_after_ctrl_c_and_kill_9_as_if_nothing_had_happened(tmp_path):
    (calm := tmp_path / "calm").mkdir()
    output = run(calm, *WIND)
    assert "40 draft simulations of 2,000 steps" in output
    assert Image.open(calm / "map.png").width > 1000
    with (calm / "designs.csv").open() as file:
        assert {row["source"] for row in csv.DictReader(file)} == {"evaluated", "predicted"}

    kept = {}
    for stop, after in (("ctrl-c", 4), ("kill the command", 12), ("kill everything", 22)):
        process = start(tmp_path, *WIND)
        eventually(lambda: len(finished(tmp_path)) >= max(after, len(kept) + 1))  # noqa: B023
        workers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT if stop == "ctrl-c" else signal.SIGKILL)
        for worker in workers if stop == "kill everything" else ():
            worker.kill()
        output = process.communicate(timeout=60)[0]
        assert ("the same command carries on" in output and process.returncode == 130) == (stop == "ctrl-c"), output
        eventually(lambda: gone(workers))  # noqa: B023
        assert kept.items() <= finished(tmp_path).items()
        kept = finished(tmp_path)

    assert "Carrying on after" in run(tmp_path, *WIND)
    assert kept.items() <= finished(tmp_path).items()
    assert finished(tmp_path).keys() == finished(calm).keys()
    assert (tmp_path / "designs.csv").read_text() == (calm / "designs.csv").read_text()


def test_a_larger_budget_extends_the_study_and_a_second_run_at_once_is_refused(tmp_path):
    sphere = ["run", "sphere", "--strategy", "map-elites", "--out", "new/folder", "--budget"]
    assert "100/100 evaluated" in run(tmp_path, *sphere, "100")
    process = start(tmp_path, *sphere, "10000000")
    try:
        assert "Carrying on after" in [process.stdout.readline() for _ in range(3)][-1]
        assert "another illumap command" in run(tmp_path, "run", "arm", status=1)
        assert any(re.search(r"about \d+:\d\d:\d\d left", line) for line in process.stdout)
    finally:
        process.terminate()
        process.communicate(timeout=60)
    assert (tmp_path / "new/folder/map.png").exists()
    assert "Paused the unfinished study sphere" in run(tmp_path, "run", "arm", "--budget", "8")


def test_the_example_file_waits_for_an_outside_evaluator(tmp_path):
    process = start(tmp_path, "run", ROOT / "examples/beam.toml", "--budget", "24")
    try:
        url, id = next(
            found for line in process.stdout if (found := re.search(r"(http\S+)/v1/studies/(\w+)", line))
        ).groups()
        assert Client(url).study(id).status().given == 4
        subprocess.run([sys.executable, ROOT / "examples/beam.py", url, id], check=True, timeout=300)
        assert "Wrote map.png and designs.csv" in process.communicate(timeout=120)[0]
    finally:
        process.kill()


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (None, ["rain"], "neither a file nor a built-in problem"),
        (None, ["wind", "--budget", "0"], "budget"),
        ("problem = wind", [], "line 1"),
        ('problem = "arm"\nbugdet = 3', [], "bugdet: there is no such field"),
        ('problem = "arm"\nstart_from = "gone.csv"', [], "start_from"),
    ],
)
def test_a_bad_command_names_its_cause_and_starts_nothing(tmp_path, text, arguments, cause):
    if text:
        (tmp_path / "study.toml").write_text(text)
    assert cause in run(tmp_path, "run", *arguments or ["study.toml"], status=1)
    assert not (tmp_path / "illumap-data").exists()
