import uuid

import pytest
from hypothesis import settings

from benchmarks.servers import ServerProcess, postgres_binaries, postgres_cluster
from tests.support import require

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the slow tests and variants")


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        mark = item.get_closest_marker("thorough")
        return mark and (
            not mark.args or any(variant in item.name.partition("[")[2] for variant in mark.args)
        )

    if not config.getoption("thorough"):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture(scope="session")
def postgres():
    require(
        postgres_binaries(),
        "Postgres is not installed: initdb is neither on PATH nor under /usr/lib/postgresql",
    )
    with postgres_cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "animat.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def own_server(db):
    """A server that the test may kill, on each kind of database."""
    with ServerProcess(db) as process:
        yield process


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with ServerProcess(str(tmp_path_factory.mktemp("shared") / "animat.db")) as process:
        yield process


@pytest.fixture
def population():
    return uuid.uuid4().hex


@pytest.fixture
def server(shared_server, population):
    """A client in a population of its own."""
    with shared_server.connect(population=population) as client:
        yield client
