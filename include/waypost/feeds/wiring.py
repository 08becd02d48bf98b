"""What follows from binding assets to pipelines: outputs, formats, polling, and whose ids realtime uses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from posixpath import dirname

from waypost.config.assets import AssetConfig, Format
from waypost.config.wiring import Binding, Listener, Wiring
from waypost.feeds.sections import FEED_TYPES, MIXED_SLOT, SLOT_FORMATS, PipelineConfig
from waypost.store.digests import fingerprint

ID_MAP = "id_map"
# The greatest ages that the best practices for GTFS-Realtime allow.
LIFE_SECONDS = {"trip_updates": 90, "vehicle_positions": 90, "alerts": 600}
_REALTIME_DEFAULTS = {"timeout_seconds": 10, "max_download_seconds": 30}
_SMALL_FORMAT_BYTES = 64 * 2**20


def output_key(pipeline: str, part: str | None = None) -> str:
    return f"out/{pipeline}/{part}" if part else f"out/{pipeline}"


def dag_id(pipeline: str) -> str:
    return f"feed_{pipeline}"


def with_defaults_of_format(asset: AssetConfig, is_read: bool) -> AssetConfig:
    """One that something reads is polled."""
    if asset.format not in (None, "gtfs"):
        asset = asset.with_defaults(max_bytes=_SMALL_FORMAT_BYTES)
    if asset.format == "realtime":
        asset = asset.with_defaults(**_REALTIME_DEFAULTS)
    if is_read and asset.url:
        asset = asset.with_defaults(poll_seconds=20 if asset.format == "realtime" else 3600)
    if asset.poll_seconds:
        asset = asset.with_defaults(stale_after_seconds=max(90, 3 * asset.poll_seconds))
    return asset


def life_seconds(asset: AssetConfig, kind: str) -> float:
    """A feed that is polled seldom outlasts two missed polls."""
    return asset.expire_after_seconds or max(LIFE_SECONDS[kind], 3 * (asset.poll_seconds or 0))


class Network:
    """The pipelines and the assets between them. Raises ValueError for bindings that cannot work."""

    def __init__(self, assets: Mapping[str, AssetConfig], pipelines: Mapping[str, PipelineConfig]) -> None:
        self.pipelines = pipelines
        self.producers: dict[str, str] = {}
        self.outputs: dict[str, list[str]] = defaultdict(list)
        self.assets = dict(assets)
        for name, pipeline in pipelines.items():
            self._add_outputs(name, pipeline)
        self.bindings = {name: self._bind(name, pipeline) for name, pipeline in pipelines.items()}
        # By asset, each pipeline and slot that has it.
        self.slots: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, bindings in self.bindings.items():
            for binding in bindings:
                self.slots[binding.asset].append((name, binding.slot))
        self.upstream_first = self._order()
        self.assets |= {key: self._effective(key, asset) for key, asset in assets.items()}
        self.vendors = {name: self._vendors(name, pipeline) for name, pipeline in pipelines.items()}

    def add_to(self, wiring: Wiring) -> None:
        wiring.assets |= self.assets
        wiring.producers |= self.producers
        for key, slots in self.slots.items():
            wiring.is_only_merged[key] = all(len(self.pipelines[name].bound(slot)) > 1 for name, slot in slots)
        for name, pipeline in self.pipelines.items():
            timing = pipeline.debounce_ms, pipeline.max_wait_ms, pipeline.every_seconds
            feeds, is_realtime = pipeline.realtime_inputs or pipeline.bound("schedule"), pipeline.kind == "realtime"
            wiring.listen(
                Listener(name, dag_id(name), self.bindings[name], self._definition(name), *timing, feeds, is_realtime)
            )

    def reading(self, key: str, kind: str) -> list[str]:
        """The pipelines of one kind that have this asset in a slot."""
        return list(dict.fromkeys(name for name, _ in self.slots.get(key, ()) if self.pipelines[name].kind == kind))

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

    def _definition(self, name: str) -> str:
        """A hash of the settings that the pipeline's output depends on."""
        timing = {"debounce_ms", "max_wait_ms", "every_seconds", "public", "step_seconds"}
        of_assets = {"encoding", "feed_path", "formerly", "partial", "expire_after_seconds"}
        assets = [self.assets[bound.asset].model_dump(include=of_assets) for bound in self.bindings[name]]
        return fingerprint(self.pipelines[name].model_dump(exclude=timing), self.vendors[name], assets)

    def _add_outputs(self, name: str, pipeline: PipelineConfig) -> None:
        formats: dict[str, Format | None] = {output_key(name, part): "realtime" for part in FEED_TYPES}
        if pipeline.kind == "schedule":
            formats = {output_key(name): "gtfs", output_key(name, ID_MAP): None}
        for key, kind in formats.items():
            if key in self.assets:
                raise ValueError(f"the asset {key} is the output of the pipeline {name}, and takes no section")
            self.producers[key] = name
            self.outputs[name].append(key)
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
                bindings.append(Binding(slot_name, key, required, slot.trigger))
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
        slots = self.slots.get(key, [])
        formats = {SLOT_FORMATS[self.pipelines[name].kind].get(slot) for name, slot in slots}
        formats.update([asset.format, "gtfs" if asset.versioning == "gtfs" else None])
        formats.discard(None)
        if len(formats) > 1:
            raise ValueError(f"the asset {key} cannot be both {' and '.join(sorted(map(str, formats)))}")
        asset = asset.with_defaults(format=next(iter(formats), None))
        if asset.format == "realtime" and asset.url:
            only_alerts = {slot for _, slot in slots} == {"alerts"}
            asset = asset.with_defaults(
                max_header_age_seconds=LIFE_SECONDS["alerts" if only_alerts else "trip_updates"]
            )
        return with_defaults_of_format(asset, is_read=bool(slots))

    def _vendors(self, name: str, pipeline: PipelineConfig) -> dict[str, str]:
        """For each realtime input, the schedule feed whose ids it uses."""
        upstream = self._upstream(pipeline)
        return self.vendors_of(f"pipelines.{name}", upstream[0], pipeline.realtime_inputs) if upstream else {}

    def vendors_of(self, section: str, upstream: str, keys: Sequence[str]) -> dict[str, str]:
        feeds = self.pipelines[upstream].bound("schedule")
        if keys and (
            chained := [key for key in feeds if key in self.producers and self._ever_renames(self.producers[key])]
        ):
            raise ValueError(f"{section}: ids cannot be followed through two pipelines; bind {chained[0]}")
        vendors = {}
        for key in keys:
            named = self.assets[key].schedule
            found = [feed for feed in feeds if (feed == named if named else dirname(feed) == dirname(key))]
            if len(feeds) > 1 and len(found) != 1:
                raise ValueError(f"{section}: say whose ids {key} uses, with its schedule = one of {', '.join(feeds)}")
            vendors[key] = (found or feeds)[0]
        return vendors

    def _ever_renames(self, name: str) -> bool:
        pipeline = self.pipelines[name]
        earlier = (self.producers[key] for key in pipeline.bound("schedule") if key in self.producers)
        return pipeline.renames_ids or any(map(self._ever_renames, earlier))
