"""The dataset `places`: Overture's places, with links, search and embeddings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from waypost.config.schedules import Schedule
from waypost.errors import RefusedError
from waypost.formats.tabular.text import Reading
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Built, Document, Gauges
from waypost.lifecycle.drafts import Receipt, receipts
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import Request
from waypost.lifecycle.statistics.panels import Section
from waypost.overture.dataset import Overture
from waypost.overture.sections import places_sections
from waypost.paths import DEPLOYMENT, Home
from waypost.places.columns import FORM
from waypost.places.contract import LAYOUT, Contract
from waypost.places.derivation import CONTRACT, DIVIDED, Derivation
from waypost.places.settings import PlacesConfig, PlacesSettings
from waypost.store.database import Connection, Database
from waypost.store.digests import Payload
from waypost.store.layout import Layout

if TYPE_CHECKING:
    from waypost.overture.planning import Planner
    from waypost.registry.context import Registry

_LINKS_TOLERANCE = 0.25


@dataclass(frozen=True, eq=False)
class Places(Overture):
    config: PlacesSettings

    settings = PlacesSettings
    heavy_modules = ("waypost.places.planning", "waypost.places.steps")
    schedule = Schedule("places", "0 5 * * *")
    prefix = ""
    declared = FORM.declared
    noun = metrics = "places"

    @classmethod
    def all_in(cls, config: PlacesSettings) -> list[Self]:
        return [cls("places", config)]

    @property
    def section(self) -> PlacesConfig:
        if self.config.places is None:
            raise RefusedError(f"It is not set up: {self.unconfigured_because}")
        return self.config.places

    @property
    def page(self) -> str:
        return "places"

    @property
    def layout(self) -> Layout:
        return LAYOUT

    @property
    def dag_id(self) -> str:
        return "places_refresh"

    @property
    def unconfigured_because(self) -> str | None:
        return None if self.config.places else "waypost.toml has no [places] section."

    @property
    def input_assets(self) -> list[str]:
        return [self.config.places.osm] if self.config.places and self.config.places.osm else []

    def check_input(self, registry: Registry, key: str, payload: Payload, reading: Reading) -> Document:
        from waypost.places import osm_features

        osm_features.parse(registry.home, payload.digest, payload.path)
        return {}

    def planner(self, request: Request) -> Planner:
        from waypost.places.planning import PlacesPlanner

        return PlacesPlanner(request, self.layout, self.section, self.declared)

    def open_draft(self, database: Database, reader: Connection, home: Home, generation_id: int) -> Derivation:
        return Derivation(database, reader, home, generation_id, self.section)

    def load_partition(self, draft: Derivation, number: int) -> Receipt:
        from waypost.places import steps

        return steps.load_partition(draft, number)

    def build(self, connection: Connection, draft: Any) -> Built:
        findings = super().build(connection, draft).findings
        if not (contract := draft.receipts(CONTRACT)):
            raise RefusedError("The derived data is not finished. Clear plan_derived with its downstream tasks.")
        return Built(contract[0], findings)

    def measures(self, record: Document) -> Iterator[Measure]:
        yield from super().measures(record)
        contract = Contract.model_validate(record)
        if links := contract.derived.counts.get("links"):
            limits = contract.derived.settings["links"]
            basis = f"{contract.area_fingerprint} {limits['threshold']} {limits['min_confidence']}"
            subject = f"Linking to {contract.sources['osm'].asset}"
            yield Measure(subject, "links", links.recomputed + links.kept, _LINKS_TOLERANCE, basis=basis)

    def owns(self, name: str) -> bool:
        texts = (path.read_text(encoding="utf-8") for path in (DEPLOYMENT / "sql/places/derived").glob("*.sql"))
        return super().owns(name) or any(
            re.search(rf"(VIEW|FUNCTION) places\.{re.escape(name)}\b", one) for one in texts
        )

    def statistics(self, served: Generation) -> Document:
        return self.summary(served, is_detailed=True)

    @classmethod
    def sections(cls, stats: Document) -> list[Section]:
        return places_sections(stats.get("places"))

    def artifacts(self, generation: Generation) -> Iterator[str]:
        from waypost.places import osm_features, profiles

        told = generation.record or generation.plan
        for name in filter(None, (partition["artifact"] for partition in told["partitions"])):
            yield from (name, profiles.artifact_name(name))
        yield from (osm_features.artifact_name(source["digest"]) for source in told["sources"].values())
        yield told.get("derived", {}).get("links_artifact") or ""

    def tidy(self, connection: Connection, has_dropped: bool) -> None:
        if has_dropped:
            from waypost.places.embeddings import drop_unused

            drop_unused(connection)
        super().tidy(connection, has_dropped)

    def summary(self, generation: Generation, is_detailed: bool = False) -> Document:
        contract = Contract.of(generation)
        return super().summary(generation, is_detailed) | {
            "derived": {kind: tally.model_dump() for kind, tally in contract.derived.counts.items()},
            "osm_version": contract.sources["osm"].version if contract.sources else None,
        }

    def describe(self, details: Document) -> list[str]:
        derived = details["derived"].items()
        tallies = [f"{kind}: {one['recomputed']:,} recomputed, {one['kept']:,} kept" for kind, one in derived]
        return super().describe(details) + tallies

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        super().gauges(put, connection, details, stats)
        meaning = "What the last refresh recomputed or kept."
        for kind, tally in details["derived"].items() if details else ():
            for outcome, rows in tally.items():
                put("places_derived_rows", meaning, rows, kind=kind, outcome=outcome)

    def derived_progress(self, connection: Connection, draft: Generation) -> dict[str, int]:
        divided = receipts(connection, draft.id, DIVIDED)
        done = min((len(receipts(connection, draft.id, kind)) for kind in draft.plan["settings"]), default=0)
        return {"units": len(divided[0]["units"]) if divided else 0, "units_done": done}


KINDS = (Places,)
