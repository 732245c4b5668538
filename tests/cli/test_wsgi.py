import subprocess
import sys

import pytest

from support import environment

pytest.importorskip("gunicorn")


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ({"service": "search"}, [], "set ILLUMAP_TOKEN"),
        ({"token": "secret"}, [], "set ILLUMAP_SERVICE"),
        ({"service": "search", "token": "secret"}, ["--workers=2"], "one process"),
    ],
)
def test_gunicorn_refuses_to_start_unsafely(tmp_path, settings, options, cause):
    command = [sys.executable, "-m", "gunicorn", "--config=python:illumap.cli.wsgi", "--bind=127.0.0.1:0", *options]
    ran = subprocess.run(
        command, cwd=tmp_path, env=environment(**settings), capture_output=True, text=True, timeout=120
    )
    assert ran.returncode == 1
    assert cause in ran.stderr
