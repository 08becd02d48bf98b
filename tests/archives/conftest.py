import tarfile

import pytest


@pytest.fixture(scope="session")
def recorded(real_data, tmp_path_factory):
    """Gives a city's feed and a folder with its messages."""
    root = tmp_path_factory.mktemp("recordings")

    def unpacked(city):
        if not (root / city).exists():
            with tarfile.open(real_data / f"realtime/{city}/messages.tar.xz") as tar:
                tar.extractall(root / city, filter="data")
        return real_data / f"realtime/{city}/gtfs.zip", root / city

    return unpacked
