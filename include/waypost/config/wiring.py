"""What follows from binding assets to pipelines: formats, polling, and who hears of a new version."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from posixpath import dirname
from urllib.parse import urlsplit

from waypost.config.assets import AssetConfig, Format
from waypost.config.jobs import MatchingConfig, TimetableConfig
from waypost.config.pipelines import FEED_TYPES, MIXED_SLOT, SLOT_FORMATS, PipelineConfig

ID_MAP = "id_map"
# Stands for the query until the feeds are read.
AROUND_FEEDS = "@around feeds"
# The greatest ages that the best practices for GTFS-Realtime allow.
LIFE_SECONDS = {"trip_updates": 90, "vehicle_positions": 90, "alerts": 600}
_REALTIME_DEFAULTS = {"timeout_seconds": 10, "max_download_seconds": 30}
_SMALL_FORMAT_BYTES = 64 * 2**20


def output_key(pipeline: str, part: str | None = None) -> str:
    return f"out/{pipeline}/{part}" if part else f"out/{pipeline}"


def dag_id(pipeline: str) -> str:
    return f"feed_{pipeline}"


@dataclass(frozen=True)
class Binding:
    pipeline: str
    slot: str
    asset: str
    required: bool
    trigger: bool


class Wiring:
    """Raises ValueError for bindings that cannot work."""

    def __init__(
        self,
        assets: Mapping[str, AssetConfig],
        pipelines: Mapping[str, PipelineConfig],
        matching: Mapping[str, MatchingConfig],
        timetables: Mapping[str, TimetableConfig],
    ) -> None:
        self.pipelines = pipelines
        self.producers: dict[str, str] = {}
        self.assets = dict(assets)
        for name, pipeline in pipelines.items():
            self._add_outputs(name, pipeline)
        self.bindings = {name: self._bind(name, pipeline) for name, pipeline in pipelines.items()}
        self.listeners: dict[str, list[Binding]] = defaultdict(list)
        for bindings in self.bindings.values():
            for binding in bindings:
                self.listeners[binding.asset].append(binding)
        self.upstream_first = self._order()
        self.assets |= {key: self._effective(key, asset) for key, asset in assets.items()}
        self.vendors = {name: self._vendors(name, pipeline) for name, pipeline in pipelines.items()}
        # The inputs of each dataset that is no pipeline, but runs when one of them changes.
        self.followers: dict[str, dict[str, str]] = {}
        # The feeds around which an Overpass source is queried.
        self.extents: dict[str, list[str]] = defaultdict(list)
        for name, section in matching.items():
            self._follow("matching", name, f"match_{name}", dict(section))
            self._query_around(section)
        for name, timetable in timetables.items():
            self._follow("timetables", name, f"timetable_{name}", dict(timetable))
            self.assets[timetable.gtfs] = self.assets[timetable.gtfs].model_copy(update={"format": "gtfs"})

    def outputs(self, pipeline: str) -> list[str]:
        return [key for key, producer in self.producers.items() if producer == pipeline]

    def schedules_reading(self, key: str) -> list[str]:
        names = dict.fromkeys(bound.pipeline for bound in self.listeners.get(key, ()))
        return [name for name in names if self.pipelines[name].kind == "schedule"]

    def fleets(self, name: str) -> dict[str, str]:
        """For each realtime input, whose it is: by the schedule that it follows in a merge, or else by its folder."""
        pipeline, schedules = self.pipelines[name], self.vendors[name]
        if len(set(schedules.values())) > 1:
            return schedules
        slots = [slot.assets for kind, slot in pipeline.slots.items() if kind in (*FEED_TYPES, MIXED_SLOT)]
        # Those without a folder pair up by their place in each slot.
        owners = {
            key: self.assets[key].schedule
            or dirname(key)
            or str([one for one in keys if "/" not in one].index(key) + 1)
            for keys in slots
            for key in keys
        }
        rivals = ([*keys, *pipeline.bound(MIXED_SLOT)] for keys in slots)
        return owners if any(len({owners[key] for key in keys}) > 1 for keys in rivals) else dict.fromkeys(owners, "")

    def _follow(self, kind: str, name: str, dataset: str, roles: dict[str, str]) -> None:
        if name.endswith("_store"):
            raise ValueError(f"{kind}.{name}: that schema holds the tables of {kind}.{name.removesuffix('_store')}")
        for role, key in roles.items():
            if key not in self.assets:
                raise ValueError(f"{kind}.{name}: {role} names {key}, which is not defined")
            if self.assets[key].format not in (None, role) or len({*roles.values()}) < len(roles):
                raise ValueError(f"{kind}.{name}: {key} cannot be its {role}")
        self.followers[dataset] = roles

    def _query_around(self, section: MatchingConfig) -> None:
        osm = self.assets[section.osm]
        is_overpass = osm.is_remote and urlsplit(osm.url or "").path.rstrip("/").endswith("/interpreter")
        if is_overpass and "data=" not in (osm.url or "") and osm.overpass_query in (None, AROUND_FEEDS):
            self.extents[section.osm].append(section.gtfs)
            self.assets[section.osm] = osm.with_defaults(overpass_query=AROUND_FEEDS, timeout_seconds=600)

    def _add_outputs(self, name: str, pipeline: PipelineConfig) -> None:
        formats: dict[str, Format | None] = {output_key(name, part): "realtime" for part in FEED_TYPES}
        if pipeline.kind == "schedule":
            formats = {output_key(name): "gtfs", output_key(name, ID_MAP): None}
        for key, kind in formats.items():
            if key in self.assets:
                raise ValueError(f"the asset {key} is the output of the pipeline {name}, and takes no section")
            self.producers[key] = name
            self.assets[key] = AssetConfig(format=kind, public=pipeline.public and kind is not None)

    def _upstream(self, pipeline: PipelineConfig) -> tuple[str, PipelineConfig] | None:
        """The pipeline that makes a realtime pipeline's schedule."""
        keys = pipeline.bound("schedule") if pipeline.kind == "realtime" else []
        name = self.producers.get(keys[0]) if keys else None
        return (name, self.pipelines[name]) if name else None

    def _bind(self, name: str, pipeline: PipelineConfig) -> list[Binding]:
        upstream = self._upstream(pipeline)
        maps_ids = upstream is not None and (upstream[1].renames_ids or bool(upstream[1].removals))
        bindings = []
        for slot_name, slot in pipeline.slots.items():
            is_essential = slot_name == "schedule" and (pipeline.kind == "schedule" or maps_ids)
            by_default = is_essential or slot_name not in SLOT_FORMATS[pipeline.kind]
            required = by_default if slot.required is None else slot.required
            for key in slot.assets:
                if key not in self.assets:
                    raise ValueError(f"pipelines.{name}: the slot {slot_name} names {key}, which is not defined")
                bindings.append(Binding(name, slot_name, key, required, slot.trigger))
        return bindings

    def _order(self) -> list[str]:
        needs = {
            name: {self.producers[binding.asset] for binding in bindings if binding.asset in self.producers}
            for name, bindings in self.bindings.items()
        }
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            raise ValueError(f"pipelines feed each other in a circle: {', '.join(error.args[1])}") from None

    def _effective(self, key: str, asset: AssetConfig) -> AssetConfig:
        bindings = self.listeners.get(key, [])
        formats = {SLOT_FORMATS[self.pipelines[bound.pipeline].kind].get(bound.slot) for bound in bindings}
        formats.update([asset.format, "gtfs" if asset.versioning == "gtfs" else None])
        formats.discard(None)
        if len(formats) > 1:
            raise ValueError(f"the asset {key} cannot be both {' and '.join(sorted(map(str, formats)))}")
        asset = asset.with_defaults(format=next(iter(formats), None))
        if asset.format not in (None, "gtfs"):
            asset = asset.with_defaults(max_bytes=_SMALL_FORMAT_BYTES)
        if asset.format == "realtime":
            only_alerts = bool(bindings) and all(bound.slot == "alerts" for bound in bindings)
            header_age = LIFE_SECONDS["alerts" if only_alerts else "trip_updates"] if asset.url else None
            asset = asset.with_defaults(**_REALTIME_DEFAULTS, max_header_age_seconds=header_age)
        if bindings and asset.url:
            asset = asset.with_defaults(poll_seconds=20 if asset.format == "realtime" else 3600)
        if asset.poll_seconds:
            asset = asset.with_defaults(stale_after_seconds=max(90, 3 * asset.poll_seconds))
        return asset

    def _vendors(self, name: str, pipeline: PipelineConfig) -> dict[str, str]:
        """For each realtime input, the schedule feed whose ids it uses."""
        upstream = self._upstream(pipeline)
        if upstream is None:
            return {}
        feeds = upstream[1].bound("schedule")
        if chained := [key for key in feeds if key in self.producers and self._ever_renames(self.producers[key])]:
            raise ValueError(f"pipelines.{name}: ids cannot be followed through two pipelines; bind {chained[0]}")
        vendors = {}
        for key in pipeline.realtime_inputs:
            named = self.assets[key].schedule
            found = [feed for feed in feeds if (feed == named if named else dirname(feed) == dirname(key))]
            if len(feeds) > 1 and len(found) != 1:
                raise ValueError(
                    f"pipelines.{name}: say whose ids {key} uses, with its schedule = one of {', '.join(feeds)}"
                )
            vendors[key] = (found or feeds)[0]
        return vendors

    def _ever_renames(self, name: str) -> bool:
        pipeline = self.pipelines[name]
        earlier = (self.producers[key] for key in pipeline.bound("schedule") if key in self.producers)
        return pipeline.renames_ids or any(map(self._ever_renames, earlier))
