"""
### An archive of realtime

Keeps every distinct message of some realtime feeds, and derives what really ran into the views of the schema
`archive_<name>`, one service day at a time. Readers see each day whole, old or new.

`record` packs the new versions into compressed chunks. None is pruned before that, so a paused DAG loses nothing.
`choose_days` lists the days whose messages, timetable or settings changed, and `derive` does each. The registry host
starts a run named `window__…` every half hour, which keeps today current.

**A backfill**, or a run with an earlier logical date, derives that day again, against the timetable that applied then.

**After a failure**, read the failed task's last log line, fix the cause, and clear that task with its downstream tasks.
Any task is safe to run again, and gives the same rows.
"""

from datetime import date

from airflow.sdk import TriggerRule

from waypost.archives.dataset import Archive
from waypost.kinds import config_file
from waypost.orchestration.dags import configured, dag_of, end_after
from waypost.orchestration.tasks import Work, step
from waypost.words import counted


@step(minutes=120)
def record(work: Work) -> int:
    with work.registry() as registry:
        return int(work.dataset.record(registry, work.connection))


@step()
def choose_days(work: Work) -> list[str]:
    with work.registry() as registry:
        days = work.dataset.days_to_derive(registry, work.connection, work.past_day)
    if isinstance(days, str):
        work.chose("waiting", None, days)
        return []
    which = str(days[0]) if len(days) == 1 else f"{counted(len(days), 'day')}"
    work.chose("derive", None, f"It derives {which}." if days else "Every day is up to date.")
    return [str(day) for day in days]


# Each may take a core and 2 GB.
@step(minutes=120, max_active_tis_per_dag=2)
def derive(work: Work, day: str) -> None:
    with work.registry() as registry:
        work.dataset.derive(registry, work.connection, date.fromisoformat(day))


@step(minutes=30, trigger_rule=TriggerRule.NONE_FAILED)
def expire(work: Work) -> None:
    """Deletes what `keep_days` says to."""
    with work.registry() as registry:
        work.dataset.conclude(registry, work.connection)


# Airflow gets a DAG for each section of waypost.toml.
for archive in configured(config_file(), Archive):
    with dag_of(archive, __doc__, "archives", params={}):
        days = record() >> choose_days()
        end_after(derive.expand(day=days) >> expire(), archive)
