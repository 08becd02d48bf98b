"""The datasets `timetable_<name>`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from waypost.config.schedules import Schedule
from waypost.errors import WaypostError
from waypost.feeds import seasons
from waypost.lifecycle import generations, profiles
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Built, Document, Gauges
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.following import Follower
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Goal, Intent, Request, Source
from waypost.lifecycle.statistics.values import in_words, shown
from waypost.lifecycle.survey import Survey
from waypost.paths import Home
from waypost.registry import windows
from waypost.store.database import Connection
from waypost.store.layout import Layout
from waypost.timetables import tables, views
from waypost.timetables.live_states import NO_MESSAGE, described, live_states, unmatched_in
from waypost.timetables.settings import PREFIX, TimetableConfig, TimetableSettings, live_window

if TYPE_CHECKING:
    from waypost.registry.context import Registry

_COUNTED = ("stops", "routes", "trips", "stop_times")


class Timetable(Follower):
    settings = TimetableSettings
    schedule = Schedule("timetables", "30 4 * * *")
    prefix = PREFIX
    heavy_modules = ("waypost.timetables.building",)
    built_by = ("waypost.timetables.building:build", "waypost.timetables.tables:TABLES")

    @classmethod
    def all_in(cls, config: TimetableSettings) -> list[Self]:
        return [cls(PREFIX + name, config) for name in config.timetables]

    @property
    def section(self) -> TimetableConfig:
        return TimetableSettings.of(self.config).timetables[self.short_name]

    @property
    def layout(self) -> Layout:
        return Layout(self.name, tables.TABLES, has_view_per_table=False)

    @property
    def page(self) -> str:
        return f"timetables/{self.short_name}"

    @property
    def is_checked_upstream(self) -> bool:
        """What a pipeline publishes has passed the same check, or was approved."""
        return self.roles["gtfs"] in self.config.wiring.producers

    def prepare(self, connection: Connection) -> None:
        views.ensure_schema(connection, self.layout)
        if self.section.realtime:
            views.ensure_live(connection, self.layout)

    def run_if_due(self, registry: Registry) -> None:
        from waypost.timetables import live

        live.update(registry, self.layout)

    def update_live(self, registry: Registry, fetches: bool) -> None:
        """For a run, since there may be no host. Realtime that is down is no reason to fail it."""
        from waypost.registry.fetching import fetch_asset

        for key in self.section.realtime if fetches else ():
            with suppress(WaypostError):
                if self.config.asset(key).url:
                    fetch_asset(registry, key)
        self.run_if_due(registry)

    def follow(self, request: Request) -> Intent[Source]:
        intent = super().follow(request)
        return replace(
            intent, sources=seasons.with_skipped(request.connection, self.config, intent.head, intent.sources, ["gtfs"])
        )

    def goal(self, request: Request) -> Goal:
        return seasons.goal_of(request.connection, self.name, self.rules)

    def build(self, connection: Connection, draft: Draft) -> Built:
        from waypost.timetables.building import build

        return Built(*build(connection, draft, self.layout, self.config))

    def measures(self, record: Document) -> Iterable[Measure]:
        profile = record.get("latest_profile") or record["profile"]
        return () if self.is_checked_upstream else profiles.measures_of(self.roles["gtfs"], profile)

    def figures(self, record: Document) -> dict[str, object]:
        return {in_words(name): record["profile"][name] for name in (*_COUNTED, "first_day", "last_day")}

    def owns(self, name: str) -> bool:
        return name in views.own_names()

    def is_news(self, generation: Generation, before: Generation) -> bool:
        return super().is_news(generation, before) or generation.plan.get("turned") != before.plan.get("turned")

    def serve(self, connection: Connection, home: Home, generation: Generation, is_rollback: bool) -> None:
        seasons.wake_for_next_turn(connection, self.window, generation.record)
        windows.arrive(connection, [live_window(self.name)] if self.section.realtime else [], self.name)

    def make_ready(self, connection: Connection, generation: Generation) -> None:
        extensions = {file.partition(".")[0]: known["extensions"] for file, known in generation.record["files"].items()}
        views.add_columns(connection, self.layout, {name: found for name, found in extensions.items() if found})

    def tidy(self, connection: Connection, has_dropped: bool) -> None:
        """A reader may have kept a view from getting its new columns."""
        if served := generations.head(connection, self.name).generation:
            self.make_ready(connection, served)

    def details(self, survey: Survey, served: Generation | None) -> Document | None:
        if served is None:
            return None
        source, profile = served.record["sources"]["gtfs"], served.record["profile"]
        counts = {name: profile[name] for name in (*_COUNTED, "first_day", "last_day")}
        told = {"generation": served.id, "versions": {source["asset"]: source["version"]}, **counts}
        if not self.section.realtime:
            return told
        states = survey.ask(live_states)
        return told | {"realtime": {feed: states.get((self.name, feed), NO_MESSAGE) for feed in self.section.realtime}}

    def describe(self, details: Document) -> list[str]:
        service = f"Service from {shown(details['first_day'])} to {shown(details['last_day'])}"
        return [service, *described(details.get("realtime", {}))]

    def headline(self, details: Document | None, stats: Document) -> dict[str, str]:
        return {name.capitalize(): shown(details[name]) for name in ("routes", "trips")} if details else {}

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        for name in _COUNTED if details else ():
            put("timetable_rows", "A served timetable's rows.", details and details[name], dataset=self.name, file=name)
        if feeds := list((details or {}).get("realtime", {}).values()):
            live = [one for one in feeds if one["state"] == "live"]
            put(
                "timetable_live_ratio",
                "The share of its realtime feeds that are live.",
                len(live) / len(feeds),
                dataset=self.name,
            )
            unmatched = sum(unmatched_in(one) for one in live)
            put("timetable_unmatched_trips", "Trips in its realtime that match none.", unmatched, dataset=self.name)


KINDS = (Timetable,)
