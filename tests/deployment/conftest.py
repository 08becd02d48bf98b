import pytest

from support.browser import chromium
from waypost.local.postgres import PrivatePostgres
from waypost.samples.network import SMALL, invent_network
from waypost.samples.stops import FILES, write_sources


@pytest.fixture(scope="session")
def sample_bodies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sources(invent_network(SMALL, seed=4), folder)
    return {role: (folder / name).read_bytes() for role, name in FILES.items()}


@pytest.fixture
def configured(waypost, server, sample_bodies):
    waypost.configure({role: server.serve(f"/{role}", body) for role, body in sample_bodies.items()})
    return waypost


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def value(up):
    """For a module with a fixture `up`."""
    with PrivatePostgres(up.waypost.home).database("waypost").connect() as connection:
        yield lambda query, *values: connection.execute(query, values or None).fetchone()[0]
