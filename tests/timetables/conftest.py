import pytest

from support.timetable import refresh


@pytest.fixture
def load(desk, database):
    desk.configure('assets.feed = {}\ntimetables.t.gtfs = "feed"')

    def loaded(feed):
        desk.push("feed", feed)
        return refresh(desk, database)

    return loaded
