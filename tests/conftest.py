import os
import tempfile
import uuid

import pytest
import sqlalchemy as sa
from hypothesis import settings

# With a thread for each core, torch spins for minutes whenever another process takes one.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    from support import Server

    with Server(tmp_path_factory.mktemp("data"), "--workers", "2", heartbeat_timeout=4) as server:
        yield server


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture(scope="session")
def postgres():
    """A real PostgreSQL server on a socket of its own."""
    from cluster import INITDB, Postgres

    if INITDB is None or os.name == "nt":
        pytest.skip("PostgreSQL's server is not installed")
    with tempfile.TemporaryDirectory() as folder, Postgres(folder) as server:
        yield sa.make_url(server.url)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.sqlite"
    url, name = request.getfixturevalue("postgres"), f"test_{uuid.uuid4().hex}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    return url.set(database=name).render_as_string(hide_password=False)
