"""Where places keep their intermediate tables."""

from waypost.paths import Home
from waypost.store.artifacts import Artifacts


def artifacts_in(home: Home) -> Artifacts:
    return Artifacts(home, "places")
