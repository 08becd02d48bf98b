"""An archive's DAG under the real scheduler, with each task killed and Postgres restarted under it."""

from datetime import timedelta

import pytest

from faults.saboteur import WHILE_RUNNING
from faults.stage import sabotaged
from support.command import wait_for
from support.feeds import zipped
from support.lake import LAKE, leaves, message, update
from waypost import clock

CONFIG = """
assets = {feed.url = "gtfs.zip", rt = {}}
timetables.t.gtfs = "feed"
archives.a = {timetable = "t", realtime = ["rt"]}
"""
DELAYS = "SELECT service_date, delay FROM archive_a.stop_visits WHERE delay NOTNULL ORDER BY 1"


@pytest.mark.long
def test_no_message_is_lost_and_a_backfill_and_a_clear_give_the_same_rows(waypost, postgres, connection):
    day = clock.today() - timedelta(5)
    sent = [message(f"{day} 08:11:30", update("T1", leaves("B", f"{day} 08:12"))), message(f"{day} 08:12:30")]
    (waypost.folder / "gtfs.zip").write_bytes(zipped(LAKE))
    (waypost.folder / "waypost.toml").write_text(CONFIG)
    metadata = postgres.ensure_database(f"airflow_{connection.info.dbname}")
    with sabotaged(waypost, metadata, "archive_a") as (up, saboteur):

        def query(text):
            wait_for(saboteur.is_calm)
            with saboteur.postgres.database("waypost").connect() as opened:
                found = opened.execute(text)
                return found.description and found.fetchall()

        wait_for(lambda: waypost.directly().dataset("timetable_t")["state"] == "fresh")
        count = len(up.settled(1))
        for content in sent:
            up.http("POST", "api/assets/rt/versions", "admin", content=content).raise_for_status()
        kinds = [kind for kind in saboteur.kinds if kind in WHILE_RUNNING]
        faults = [("archive_a", task, kind) for task in ("record", "derive") for kind in kinds]
        saboteur.plan([*faults, ("archive_a", "choose_days", "kill"), ("archive_a", "expire", "kill")])
        # A task that meets a full disk may well get by, and then the next run meets the faults that are left.
        while any(saboteur.waiting.values()):
            assert up.trigger()["state"] == "success"
            assert (count := count + 1) < 12
        assert query(DELAYS) == [(day, 120)]

        query("DELETE FROM archive_a_store.stop_visits")
        count = len(up.runs())
        up.api.post(
            "backfills", {"dag_id": "archive_a", "from_date": f"{day}T00:00:00Z", "to_date": f"{day}T23:00:00Z"}
        )
        [run] = (one for one in up.settled(count + 1) if one["run_type"] == "backfill")
        assert (run["state"], query(DELAYS)) == ("success", [(day, 120)])
        query("DELETE FROM archive_a_store.stop_visits")
        up.clear(run, "derive")
        assert {one["state"] for one in up.settled(count + 1)} == {"success"}
        assert query(DELAYS) == [(day, 120)]

        waypost.directly()("archive", "export", "a", "-o", "out")
        assert [path.read_bytes() for path in sorted((waypost.folder / "out/rt").iterdir())] == sent
