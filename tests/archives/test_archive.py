"""Recording, and keeping the derived days current, against Postgres."""

import errno
import tarfile
from datetime import date, timedelta

import pytest

from support.feeds import between, edited, realtime, unzipped, zipped
from support.lake import LAKE, at, leaves, message, moment, update
from support.timetable import refresh
from waypost import clock
from waypost.archives import chunks, exporting, recorder
from waypost.archives.chunks import Chunks
from waypost.lifecycle import leftovers, retention
from waypost.lifecycle.actions import Actor

CONFIG = (
    "housekeeping = {blob_grace_days = 0, prune_earlier_history = true}\n"
    '[assets.feed]\n[assets.rt]\n[timetables.t]\ngtfs = "feed"\nrealtime = ["rt"]\n[archives.a]\ntimetable = "t"\n'
)
FIRST, SECOND = date(2026, 6, 1), date(2026, 6, 2)


class Office:
    def __init__(self, desk, database, folder):
        self.desk, self.database, self.folder = desk, database, folder

    @property
    def arguments(self):
        return self.desk.registry, self.desk.connection

    @property
    def archive(self):
        return self.desk.registry.config.datasets["archive_a"]

    def publish(self, feed):
        self.desk.push("feed", feed)
        refresh(self.desk, self.database)

    def run(self, past_day=None):
        """The days that it derived."""
        self.archive.record(*self.arguments)
        days = self.archive.days_to_derive(*self.arguments, past_day)
        for day in days:
            self.archive.derive(*self.arguments, day)
        self.archive.conclude(*self.arguments)
        return days

    def bring(self, day, stop="B", when="08:12"):
        """Some minutes of messages, in which T1 leaves that stop."""
        folder, leaving = self.folder / f"{day}{stop}/rt", at(f"{day} {when}")
        folder.mkdir(parents=True, exist_ok=True)
        for now in range(leaving - 120, leaving + 90, 30):
            entity = update("T1", leaves(stop, f"{day} {when}"), more=f"timestamp: {now}") if now <= leaving else ""
            (folder / f"{now}.pb").write_bytes(realtime(entity, now))
        return self.take(folder.parent)

    def take(self, path):
        self.archive.prepare(self.desk.connection)
        return recorder.import_files(*self.arguments, "archive_a", ["rt"], path, None)[0]

    def exported(self):
        folder = self.folder / "out"
        exporting.export_files(Chunks(*self.arguments, "archive_a"), 0, 2**40, folder)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.pb")}

    def delays(self):
        query = "SELECT service_date, stop_id, delay FROM archive_a.stop_visits WHERE source NOTNULL ORDER BY 1, 2"
        return self.desk.query(query)

    def tidy(self):
        self.desk.query("UPDATE waypost.asset_versions SET created_at = created_at - interval '40 days' RETURNING 1")
        config, connection = self.desk.registry.config, self.desk.connection
        retention.retire(connection, self.desk.registry.home, config.datasets["timetable_t"])
        retention.prune_versions(connection, config, set())
        retention.prune_blobs(connection, self.desk.registry.home, config)


@pytest.fixture
def office(desk, database, tmp_path):
    desk.configure(CONFIG)
    found = Office(desk, database, tmp_path)
    found.publish(LAKE)
    return found


def test_late_messages_redo_only_their_day_and_a_second_run_changes_nothing(office):
    office.bring(FIRST), office.bring(SECOND), office.bring(date(2026, 6, 5))
    assert office.run() == [date(2026, 6, 5), SECOND, FIRST]
    assert office.delays()[:2] == [(FIRST, "B", 120), (SECOND, "B", 120)]
    assert (office.bring(FIRST), office.run()) == (0, [])
    office.bring(SECOND, "C", "08:27")
    assert office.run() == [SECOND]
    assert (SECOND, "C", 420) in office.delays()

    rows = "SELECT xmin::text, * FROM archive_a_store.stop_visits ORDER BY digest"
    before = office.desk.query(rows)
    assert (office.run(SECOND), office.desk.query(rows)) == ([SECOND], before)
    query = "SELECT sum(on_time)::int, sum(late)::int, sum(observed_calls)::int FROM archive_a.punctuality"
    assert office.desk.query(query) == [(3, 1, 4)]

    office.desk.configure(CONFIG + "late_seconds = 600")
    assert len(office.run()) == 3
    assert office.desk.query(query) == [(4, 0, 4)]


def test_each_day_is_derived_against_the_timetable_that_applied(office):
    moved = edited(LAKE, "stop_times.txt", "08:10:00", "08:11:00")
    office.publish(moved)
    published = "UPDATE waypost.generations SET published_at = %s WHERE id = (SELECT {}(id) FROM waypost.generations)"
    for which, when in (("min", "2026-05-01 00:00"), ("max", "2026-06-02 04:00")):
        office.desk.connection.execute(published.format(which), (moment(when),))
    office.bring(FIRST), office.bring(SECOND)
    office.run()
    assert office.delays() == [(FIRST, "B", 120), (SECOND, "B", 60)]

    for minute in range(2, 8):
        office.publish(edited(LAKE, "stop_times.txt", "08:10:00", f"08:1{minute}:00"))
    office.tidy()
    office.run(FIRST)
    assert office.delays() == [(FIRST, "B", 120), (SECOND, "B", 60)]


def test_a_day_that_no_timetable_covers_waits_for_one(office):
    office.bring(date(2025, 6, 2))
    office.run()
    assert office.desk.query("SELECT state FROM archive_a.days") == [("no_timetable",)]
    office.desk.push("feed", between(unzipped(zipped(LAKE)), "20250101", "20251231"))
    assert office.run() == [date(2025, 6, 2)]
    assert office.delays() == [(date(2025, 6, 2), "B", 120)]


def test_no_version_is_lost_to_pruning_or_a_full_disk(office, monkeypatch):
    sent = [message(f"08:0{minute}", update("T1", leaves("B", f"08:1{minute}"))) for minute in range(6)]
    for content in sent:
        office.desk.push("rt", content)
    office.tidy()

    def fail(_messages):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(chunks, "compressed", fail)
        with pytest.raises(OSError, match="No space"):
            office.archive.record(*office.arguments)
    office.tidy()
    assert office.archive.record(*office.arguments) == len(sent)
    office.tidy()
    assert office.desk.query("SELECT count(*) < 6 FROM waypost.asset_versions WHERE asset = 'rt'") == [(True,)]
    assert sorted(office.exported().values()) == sorted(sent)


def test_a_gap_is_a_row_and_one_alert(office):
    now = int(clock.now().timestamp())
    for sent in (now - 840, now - 820, now - 800, now - 20):
        office.desk.push(
            "rt", realtime(update('trip_id: "X" schedule_relationship: NEW', more=f"timestamp: {sent}"), sent)
        )
    office.desk.query("UPDATE waypost.asset_versions SET created_at = created_at - interval '14 minutes' RETURNING 1")
    office.run(), office.run()
    assert office.desk.query("SELECT feed, sum(duration) FROM archive_a.gaps GROUP BY 1") == [
        ("rt", timedelta(seconds=780))
    ]
    # There are two of each if the service day turns within it.
    alerts = office.desk.query("SELECT count(*) FROM waypost.alerts WHERE event = 'gap'")
    assert alerts == office.desk.query("SELECT count(*) FROM archive_a.gaps")


def test_keep_days_deletes_messages_and_keeps_the_figures(office):
    recent = clock.today() - timedelta(2)
    office.bring(FIRST), office.bring(recent)
    office.run(), office.tidy()
    assert len(office.exported()) == 14
    office.desk.configure(CONFIG + "keep_days = 30")
    office.run(), office.run(FIRST)
    assert office.desk.query("SELECT sum(messages) FROM waypost.archive_chunks") == [(7,)]
    assert office.delays() == [(FIRST, "B", 120), (recent, "B", 120)]


def test_a_removed_archive_stays_until_it_is_dropped(office):
    office.bring(FIRST), office.run()
    office.desk.configure(CONFIG.partition("[archives")[0])
    office.tidy()
    assert [one.name for one in leftovers.find(office.desk.connection, office.desk.registry.config)] == ["archive_a"]
    assert len(office.exported()) == 7
    registry = office.desk.registry
    leftovers.drop(office.desk.connection, registry.home, registry.config, "archive_a", Actor("test"), is_sure=True)
    assert office.desk.query("SELECT to_regnamespace('archive_a'), count(*) FROM waypost.archive_chunks") == [(None, 0)]


def test_export_returns_new_yorks_very_bytes(office, real_data):
    path = real_data / "realtime/new-york/messages.tar.xz"
    assert (office.take(path), office.take(path)) == (80, 0)
    with tarfile.open(path) as tar:
        given = {one.name.rpartition("/")[2]: tar.extractfile(one).read() for one in tar if one.isfile()}
    assert {name.rpartition("/")[2]: content for name, content in office.exported().items()} == given
    assert exporting.export_parquet(Chunks(*office.arguments, "archive_a"), 0, 2**40, office.folder / "flat") == 80
