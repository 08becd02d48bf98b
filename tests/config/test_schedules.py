from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from support.config import load_config
from waypost import clock
from waypost.errors import RefusedError
from waypost.lifecycle import datasets
from waypost.lifecycle.generations import Head
from waypost.lifecycle.statistics.values import shown


@pytest.fixture
def configured(tmp_path):
    def load(text):
        (tmp_path / "waypost.toml").write_text(f"[schedules]\n{text}")
        return load_config(tmp_path / "waypost.toml")

    yield load
    clock.use_zone(clock.DEFAULT_ZONE)


def test_days_and_shown_times_follow_the_zone(configured):
    moment = datetime(2027, 1, 1, 12, tzinfo=UTC)
    configured('timezone = "Pacific/Auckland"')
    assert (clock.day_of(moment).day, shown(moment)) == (2, "2027-01-02 01:00 NZDT")
    configured("")
    assert (clock.day_of(moment).day, shown(moment)) == (1, "2027-01-01 13:00 CET")


@pytest.mark.parametrize(
    "line",
    ['timezone = "Zurich"', 'timezone = "../x"', 'stops = "daily"', 'places = "0 25 * * *"', 'places = "0 0 31 2 *"'],
)
def test_a_wrong_zone_or_time_is_refused_with_an_example(configured, line):
    with pytest.raises(RefusedError, match=rf"schedules.{line.split()[0]}: must be .* such as"):
        configured(line)


@pytest.mark.parametrize(
    ("cron", "hours", "is_stale"),
    [("0 4 * * *", 35, False), ("0 4 * * *", 37, True), ("0 4 * * 1", 179, False), ("0 4 * * 1", 181, True)],
)
def test_a_rarer_schedule_is_not_stale_between_its_runs(configured, cron, hours, is_stale):
    stops = datasets.named(configured(f'stops = "{cron}"'), "stops")
    survey = SimpleNamespace(open_windows={}, heads={"stops": Head(confirmed_at=clock.now() - timedelta(hours=hours))})
    assert bool(stops.overdue_because(survey)) == is_stale


def test_a_length_of_time_has_a_fitting_unit():
    said = [clock.lasting(seconds) for seconds in (-1, 1, 61, 5400, 129_600, 99_579_827)]
    assert said == ["0 seconds", "1 second", "1 minute", "90 minutes", "36 hours", "3 years"]
