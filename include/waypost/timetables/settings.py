"""The sections `[timetables.<name>]`."""

from collections.abc import Sequence

from waypost.config.base import AssetKey, SchemaName, Section
from waypost.config.wiring import Binding, Listener, Wiring
from waypost.feeds.settings import FeedSettings
from waypost.feeds.wiring import with_defaults_of_format
from waypost.store.digests import fingerprint

PREFIX = "timetable_"


class TimetableConfig(Section):
    gtfs: AssetKey
    realtime: tuple[AssetKey, ...] = ()
    public: bool = False


class TimetableSettings(FeedSettings):
    timetables: dict[SchemaName, TimetableConfig] = {}

    def wire(self, wiring: Wiring) -> None:
        super().wire(wiring)
        for name, section in self.timetables.items():
            wiring.follow(f"timetables.{name}", PREFIX + name, {"gtfs": section.gtfs})
            wiring.assets[section.gtfs] = wiring.assets[section.gtfs].model_copy(update={"format": "gtfs"})
        for name, section in self.timetables.items():
            if section.realtime:
                self.wire_realtime(wiring, f"timetables.{name}", name, section.realtime)
                bindings = [Binding("realtime", key, required=False) for key in section.realtime]
                definition = fingerprint([wiring.assets[key].model_dump(mode="json") for key in section.realtime])
                wiring.listen(
                    Listener(live_window(PREFIX + name), PREFIX + name, bindings, definition, 0, 0, runs_in_host=True)
                )

    def wire_realtime(self, wiring: Wiring, section: str, timetable: str, keys: Sequence[str]) -> None:
        for key in keys:
            if key not in wiring.assets:
                raise ValueError(f"{section}: realtime names {key}, which is not defined")
            if wiring.assets[key].format not in (None, "realtime") or wiring.assets[key].versioning == "gtfs":
                raise ValueError(f"{section}: {key} cannot be its realtime")
            wiring.assets[key] = with_defaults_of_format(
                wiring.assets[key].model_copy(update={"format": "realtime"}), True
            )
        self.vendors_of(timetable, keys, section)

    def vendors_of(self, timetable: str, keys: Sequence[str], section: str = "") -> dict[str, str]:
        """For realtime that comes straight from a vendor to a pipeline's timetable, the feed whose ids it uses."""
        network = self.network
        upstream = network.producers.get(self.timetables[timetable].gtfs)
        own = [key for key in keys if key in network.assets and key not in network.producers]
        return network.vendors_of(section, upstream, own) if upstream else {}


def live_window(dataset: str) -> str:
    return f"live:{dataset}"
