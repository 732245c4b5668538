"""What users install: a wheel, or the repository by URL, on the oldest Python that illumap supports."""

import subprocess
import sys

import pytest

from support import ROOT, environment


def uv(*arguments, cwd):
    return subprocess.run([sys.executable, "-m", "uv", *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_illumap_runs_on_python_311(tmp_path, source):
    if uv("venv", "--python", "3.11", "--no-python-downloads", cwd=tmp_path).returncode:
        pytest.skip("Python 3.11 is not installed")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, cwd=ROOT).check_returncode()
        (package,) = tmp_path.glob("*.whl")
    elif not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    installed = uv("pip", "install", "--python", ".venv", "-c", ROOT / "constraints.txt", package, cwd=tmp_path)
    assert installed.returncode == 0, installed.stderr

    (illumap,) = tmp_path.glob(".venv/*/illumap*")
    size = ["--budget", "40", "--steps", "200"] if source == "wheel" else ["--estimate"]  # both have the same files
    command = [illumap, "run", "wind", *size]
    ran = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=600)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Expect about" in ran.stdout
    if source == "wheel":
        assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / "designs.csv").read_text().count(",evaluated,") > 10
