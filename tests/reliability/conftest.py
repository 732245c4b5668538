import sys

import pytest

from cluster import INITDB


@pytest.fixture(autouse=True)
def on_linux():
    if sys.platform != "linux":
        pytest.skip("the scripts reserve ports and limit processes as Linux does")


@pytest.fixture
def postgresql():
    if INITDB is None:
        pytest.skip("PostgreSQL's server is not installed")
    return "postgresql"
