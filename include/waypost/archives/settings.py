"""The sections `[archives.<name>]`."""

from pydantic import Field

from waypost.config.base import AssetKey, SchemaName, Section
from waypost.config.wiring import Listener, Wiring, window_of
from waypost.timetables.settings import TimetableSettings

PREFIX = "archive_"


class OnTime(Section):
    early_seconds: int = Field(default=60, ge=0, le=3600)
    late_seconds: int = Field(default=300, ge=0, le=3600)


class ArchiveConfig(OnTime):
    timetable: SchemaName
    realtime: tuple[AssetKey, ...] | None = None
    keep_days: int | None = Field(default=None, ge=2, le=36_500)

    @property
    def on_time(self) -> OnTime:
        return OnTime(early_seconds=self.early_seconds, late_seconds=self.late_seconds)


class ArchiveSettings(TimetableSettings):
    archives: dict[SchemaName, ArchiveConfig] = {}

    def recorded_by(self, name: str) -> list[str]:
        section = self.archives[name]
        return list(
            dict.fromkeys(self.timetables[section.timetable].realtime if section.realtime is None else section.realtime)
        )

    def wire(self, wiring: Wiring) -> None:
        super().wire(wiring)
        for name, section in self.archives.items():
            if name.endswith("_store"):
                raise ValueError(f"archives.{name}: that schema holds the tables of {name.removesuffix('_store')}")
            if section.timetable not in self.timetables:
                raise ValueError(f"archives.{name}: timetable names {section.timetable}, which is not defined")
            self.wire_realtime(wiring, f"archives.{name}", section.timetable, self.recorded_by(name))
            for key in self.recorded_by(name):
                wiring.recorders[key].append(PREFIX + name)
            wiring.listen(Listener(window_of(PREFIX + name), PREFIX + name, (), section.model_dump_json()))
