import pytest

from support.places import Overture, PlacesJob


@pytest.fixture
def overture(tmp_path):
    return Overture(tmp_path / "mirror")


@pytest.fixture
def job(database, connection, home, overture):
    return PlacesJob(database, connection, home, overture)


@pytest.fixture
def loaded(job):
    assert job.run() == "no_predecessor"
    return job
