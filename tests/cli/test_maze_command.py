import sqlite3
import subprocess
from contextlib import closing, suppress

import psutil
from PIL import Image

from support import ILLUMAP, environment, eventually

BUDGET = 6200


def stored(folder):
    store = f"file:{folder}/illumap-data/illumap.sqlite?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(store, uri=True)) as connection:
        return connection.execute("SELECT count(*) FROM trials").fetchone()[0]
    return 0


def test_the_maze_study_carries_on_after_kill_9_as_if_nothing_had_happened(tmp_path, client):
    command = [*ILLUMAP, "run", "maze", "--budget"]
    options = {"cwd": tmp_path, "env": environment(heartbeat_timeout=3), "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, str(BUDGET)], **options) as process:
        eventually(lambda: stored(tmp_path))
        for each in (*psutil.Process(process.pid).children(), process):
            with suppress(psutil.NoSuchProcess):
                each.kill()
    assert "Carrying on after" in subprocess.run([*command, str(BUDGET)], timeout=600, check=True, **options).stdout

    calm = client.create_study(problem="maze", budget=BUDGET)
    calm.wait()
    assert (tmp_path / "designs.csv").read_bytes() == calm.download("designs.csv", tmp_path / "calm.csv").read_bytes()
    assert Image.open(tmp_path / "paths.png").width > 1000
