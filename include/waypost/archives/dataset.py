"""The datasets `archive_<name>`."""

import time
from datetime import date
from typing import TYPE_CHECKING, Self

from psycopg import sql

from waypost import clock
from waypost.archives import schema
from waypost.archives.settings import PREFIX, ArchiveConfig, ArchiveSettings
from waypost.config import Config
from waypost.config.schedules import Schedule
from waypost.lifecycle import generations
from waypost.lifecycle.dataset import Dataset, Document, Gauges
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.statistics.values import shown
from waypost.lifecycle.survey import Survey
from waypost.paths import sql_file
from waypost.registry import windows
from waypost.store.database import Connection, records
from waypost.words import counted

if TYPE_CHECKING:
    from waypost.registry.context import Registry

# So that what ran is there within the hour. The schedule is daily, so that a backfill has one run for each day.
_SECONDS_BETWEEN_RUNS = 1800
# Airflow maps a task at most 1,024 times, and today should not wait for a year's import.
_DAYS_A_RUN = 400


class Archive(Dataset):
    settings = ArchiveSettings
    prefix = PREFIX
    schedule = Schedule("archives", "15 6 * * *")
    heavy_modules = ("waypost.archives.days", "waypost.archives.recorder")
    instead_of_generations = (
        "is derived from its messages, and has no way back to take. Clear a day's run to derive it again."
    )

    @classmethod
    def all_in(cls, config: ArchiveSettings) -> list[Self]:
        return [cls(PREFIX + name, config) for name in config.archives]

    @property
    def section(self) -> ArchiveConfig:
        return ArchiveSettings.of(self.config).archives[self.short_name]

    @property
    def page(self) -> str:
        return f"archives/{self.short_name}"

    @property
    def input_assets(self) -> list[str]:
        return ArchiveSettings.of(self.config).recorded_by(self.short_name)

    def owns(self, name: str) -> bool:
        return name in schema.VIEWS

    def prepare(self, connection: Connection) -> None:
        schema.ensure_schema(connection, self.name)

    def record(self, registry: Registry, connection: Connection) -> int:
        from waypost.archives import recorder

        with connection.transaction():
            windows.cover_all(connection, self.window)
            windows.run_again_at(connection, self.window, time.time() + _SECONDS_BETWEEN_RUNS)
        self.prepare(connection)
        return recorder.record(registry, connection, self.name, self.input_assets)

    def days_to_derive(self, registry: Registry, connection: Connection, past_day: date | None) -> list[date] | str:
        """Or why it must wait."""
        from waypost.archives.days import Days

        if (days := Days(registry, connection, self.name)).zone is None:
            return f"The timetable {self.section.timetable} is not published yet. The messages are kept until it is."
        due = [past_day] if past_day else days.due()
        if due[_DAYS_A_RUN:]:
            windows.run_again_at(connection, self.window, time.time())
        return due[:_DAYS_A_RUN]

    def derive(self, registry: Registry, connection: Connection, day: date) -> None:
        from waypost.archives.days import Days

        Days(registry, connection, self.name).derive(day)

    def conclude(self, registry: Registry, connection: Connection) -> None:
        from waypost.archives import recorder
        from waypost.archives.days import Days

        days = Days(registry, connection, self.name)
        if (kept := self.section.keep_days) and days.zone:
            with connection.transaction():
                recorder.expire(connection, self.name, kept, spared=days.due())
                expired = "SELECT service_date FROM waypost.archive_days WHERE dataset = %s AND is_expired"
                statement = sql.SQL(f"DELETE FROM {{}} WHERE service_date IN ({expired})")
                connection.execute(statement.format(sql.Identifier(f"{self.name}_store", "tracks")), (self.name,))
        generations.update_head(connection, self.name, confirmed_at=clock.now())

    def is_empty(self, survey: Survey) -> bool:
        return self.name not in survey.ask(_summaries)

    def details(self, survey: Survey, served: Generation | None) -> Document | None:
        return survey.ask(_summaries).get(self.name)

    def describe(self, details: Document) -> list[str]:
        last = shown(details["last_message_at"])
        lines = [f"{counted(details['messages'], 'message')} in {details['bytes']:,} bytes, the last of {last}"]
        if details["days"]:
            lines.append(
                f"{counted(details['days'], 'day')} derived, from {details['first_day']} to {details['last_day']}"
            )
        if count := details["days_without_timetable"]:
            lines.append(f"No version of the timetable covers {counted(count, 'day')}.")
        return lines

    def headline(self, details: Document | None, stats: Document) -> dict[str, str]:
        return {"Days": shown(details["days"] or 0), "Messages": shown(details["messages"])} if details else {}

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        if details:
            put("archive_bytes", "Its compressed messages.", details["bytes"], dataset=self.name)
            put(
                "archive_last_message_timestamp_seconds",
                "The newest that is archived.",
                details["last_message_at"],
                dataset=self.name,
            )

    @property
    def next_step(self) -> str:
        return f"The figures are in the view {self.name}.punctuality, and on the archive's page in the console."


def _summaries(connection: Connection, _config: Config) -> dict[str, Document]:
    rows = records(connection, sql_file("archives/summaries"))
    return {row.pop("dataset"): row | {"last_message_at": clock.iso(row["last_message_at"])} for row in rows}


KINDS = (Archive,)
