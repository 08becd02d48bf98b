"""An archive's service days in the database: which are out of date, and deriving one."""

import logging
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from psycopg import sql
from psycopg.types.json import Jsonb

from waypost import clock
from waypost.archives import editions, storing
from waypost.archives.chunks import HOUR, Chunks
from waypost.archives.deriving import Day, derive
from waypost.archives.editions import Edition
from waypost.archives.settings import PREFIX, ArchiveConfig, ArchiveSettings
from waypost.lifecycle import generations
from waypost.lifecycle.statistics.values import shown
from waypost.paths import sql_file
from waypost.realtime.runs import DAY_TURNS
from waypost.registry import alerts
from waypost.registry.context import Registry
from waypost.store.database import Connection, advisory_lock, records, scalar
from waypost.store.digests import fingerprint
from waypost.store.duck import duck_session
from waypost.timetables.settings import PREFIX as TIMETABLE
from waypost.timetables.views import zone_of
from waypost.words import counted

log = logging.getLogger(__name__)
# A gap that ended longer ago is history, and no news.
_NEWS_SECONDS = 2 * 86_400


@dataclass
class Days:
    registry: Registry
    connection: Connection
    name: str

    @property
    def section(self) -> ArchiveConfig:
        return ArchiveSettings.of(self.registry.config).archives[self.name.removeprefix(PREFIX)]

    @cached_property
    def feeds(self) -> list[str]:
        return ArchiveSettings.of(self.registry.config).recorded_by(self.name.removeprefix(PREFIX))

    @cached_property
    def zone(self) -> ZoneInfo | None:
        """None until its timetable is published."""
        timetable = TIMETABLE + self.section.timetable
        return zone_of(self.connection, timetable) if generations.head(self.connection, timetable).generation else None

    @cached_property
    def recording(self) -> Chunks:
        began = self.connection.execute(sql_file("archives/recording_since"), (self.name, self.feeds))
        return Chunks(self.registry, self.connection, self.name, dict(began.fetchall()))

    def due(self) -> list[date]:
        """Those that were derived from other messages, timetables or settings, or never. The newest are first."""
        known, span = self._known(None), self.recording.span()
        moments = self.connection.execute(sql_file("archives/recorded_quarters"), (self.name,))
        wanted = {self._day_at(moment) for (moment,) in moments}
        if began := min(self.recording.recording.values(), default=None):
            first, today = self._day_at(began), self._day_at(clock.now().timestamp())
            wanted |= {first + timedelta(days) for days in range((today - first).days + 1)}
        return sorted(
            (day for day in wanted | known.keys() if day not in known or self._is_stale(known[day], span)), reverse=True
        )

    def derive(self, day: date) -> None:
        """Readers get the whole of the old rows, and then the whole of the new."""
        connection = self.connection
        with advisory_lock(connection, f"day:{self.name}:{day}"):
            before, started = self._known(day).get(day), clock.now()
            if before and before["is_expired"]:
                log.info("The messages of %s are no longer kept, so it stays as it is.", day)
                return
            # What arrives from now on makes it out of date again.
            span, newest = (
                self.recording.span(),
                scalar(connection, "SELECT coalesce(max(id), 0) FROM waypost.archive_chunks"),
            )
            edition, noon = self._edition(day, before), datetime.combine(day, time(12), self.zone)
            with duck_session(self.registry.home) as duck:
                found = None
                if edition:
                    timetable = editions.read(self.registry, edition, self.feeds, noon)
                    is_live = any(since < noon.timestamp() + 86_400 for since in self.recording.recording.values())
                    found = derive(
                        duck,
                        self.recording,
                        timetable,
                        day,
                        self.section.on_time,
                        int(started.timestamp()) if is_live else None,
                    )
                with connection.transaction():
                    gaps = self._explained(found) if found else []
                    changed = storing.replace_day(connection, self.name, day, duck if found else None, found, gaps)
                    self._note(day, started, edition, found, span, newest)
                    self._announce(gaps, changed)
        log.info(
            "%s: %s",
            day,
            f"{counted(found.messages, 'message')}, {counted(changed, 'row')} written"
            if found
            else "no timetable covers it",
        )

    def _known(self, day: date | None) -> dict[date, dict[str, Any]]:
        rows = records(self.connection, sql_file("archives/days_known"), {"dataset": self.name, "day": day})
        return {row["service_date"]: row for row in rows}

    def _day_at(self, moment: float) -> date:
        return (datetime.fromtimestamp(moment, self.zone) - timedelta(seconds=DAY_TURNS)).date()

    def _is_stale(self, known: dict[str, Any], span: tuple[int, int] | None) -> bool:
        if known["is_expired"]:
            return False
        if known["is_withdrawn"] or known["derived_at"].timestamp() < known["until"]:
            return True
        if known["edition"] is None and self._edition(known["service_date"], None):
            return True
        return bool(known["signature"] != self._signature(known["since"], known["until"], span, known["chunks"]))

    def _signature(self, since: int, until: int, span: tuple[int, int] | None, chunks: list[int]) -> str:
        """Without the rules, so that an upgrade changes no past figure unasked."""
        covered = [min(max(moment, since), until) for moment in span or ()]
        return fingerprint(chunks, covered, self.section.on_time.model_dump(), self.section.timetable)

    def _edition(self, day: date, before: dict[str, Any] | None) -> Edition | None:
        is_settled = (
            before
            and before["edition"]
            and not before["is_withdrawn"]
            and before["derived_at"].timestamp() >= before["until"]
        )
        if before and is_settled and before["edition"]["timetable"] == self.section.timetable:
            return Edition.model_validate(before["edition"])
        return editions.applying(
            self.registry, self.connection, self.section.timetable, day, datetime.combine(day, time(12), self.zone)
        )

    def _explained(self, found: Day) -> list[dict[str, Any]]:
        """The gaps with their causes. The fetches that failed become faults of the day."""
        refusals = self.connection.execute(sql_file("archives/refusals"), (self.name, *found.own_hours)).fetchall()
        found.faults.add(
            "refused",
            (
                f"{feed} at {datetime.fromtimestamp(at, self.zone):%H:%M:%S}: {error}"
                for feed, at, error in refusals
                if error
            ),
        )
        gaps = []
        for gap in found.gaps:
            within = [error for feed, at, error in refusals if feed == gap.feed and gap.starts + 60 < at < gap.ends]
            silence = (
                "The feed repeated its last message." if gap.is_frozen or within else "Nothing was fetched or pushed."
            )
            gaps.append(
                {"feed": gap.feed, "starts": gap.starts, "ends": gap.ends, "cause": next(filter(None, within), silence)}
            )
        return gaps

    def _note(
        self,
        day: date,
        at: datetime,
        edition: Edition | None,
        found: Day | None,
        span: tuple[int, int] | None,
        newest: int,
    ) -> None:
        begins = int(datetime.combine(day, time.min, self.zone).timestamp()) + DAY_TURNS
        since, until = found.window if found else (begins, begins + 86_400)
        chunks = scalar(self.connection, sql_file("archives/chunks_read"), (self.name, since - HOUR, until, newest))
        values = {
            "dataset": self.name,
            "service_date": day,
            "derived_at": at,
            "edition": edition and Jsonb(edition.model_dump(mode="json")),
            "blobs": edition.blobs if edition else [],
            "since": since,
            "until": until,
            "signature": self._signature(since, until, span, chunks),
            "messages": found.messages if found else 0,
            "faults": Jsonb(found.faults.listed() if found else []),
        }
        self.connection.execute(
            "DELETE FROM waypost.archive_days WHERE (dataset, service_date) = (%s, %s)", (self.name, day)
        )
        places = sql.SQL(", ").join(map(sql.Placeholder, values))
        self.connection.execute(sql.SQL("INSERT INTO waypost.archive_days VALUES ({})").format(places), values)

    def _announce(self, gaps: list[dict[str, Any]], changed: int) -> None:
        if changed:
            self.connection.execute(
                "INSERT INTO waypost.events (dataset, generation, cause) VALUES (%s, 0, 'run')", (self.name,)
            )
        recent = [one for one in gaps if one["ends"] > clock.now().timestamp() - _NEWS_SECONDS]
        # One outage of many feeds is one alert, and so is a gap that grows.
        for hour in sorted({one["starts"] // HOUR for one in recent}):
            first, *others = (one for one in recent if one["starts"] // HOUR == hour)
            since = shown(datetime.fromtimestamp(first["starts"], self.zone))
            text = f"{self.name} has a gap in {first['feed']} from {since}. {first['cause']}"
            more = f" {counted(len(others), 'more gap')} began in that hour." if others else ""
            alerts.add(self.connection, "gap", self.name, text + more, f"gap:{self.name}:{hour}")
