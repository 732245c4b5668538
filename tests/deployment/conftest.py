import json
import os
import shutil
import subprocess
from functools import cache

import pytest
import yaml

from support import ROOT

SECRETS = {"ILLUMAP_TOKEN": "t", "DATABASE_PASSWORD": "p"}


@pytest.fixture(scope="session")
def program():
    """The path of a program that .ci/run installs."""

    def find(name):
        if (path := shutil.which(name)) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def rendered(program):
    """An overlay's objects, by kind and name."""

    @cache
    def render(overlay):
        text = subprocess.check_output([program("kubectl"), "kustomize", ROOT / "k8s/overlays" / overlay])
        return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}

    return render


@pytest.fixture(scope="session")
def compose_config(program):
    def run(**variables):
        command = [program("docker-compose"), "--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
        return subprocess.run(command, cwd=ROOT / "docker", env=variables, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def compose(compose_config):
    """The Compose file's services."""
    ran = compose_config(**SECRETS)
    assert (ran.returncode, ran.stderr) == (0, "")
    return json.loads(ran.stdout)["services"]
