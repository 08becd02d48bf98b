"""The dataset `places`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from psycopg import sql

from waypost import clock
from waypost.config import Config
from waypost.lifecycle import generations
from waypost.lifecycle.checks import Measure
from waypost.lifecycle.dataset import Dataset, Document, Gauges
from waypost.lifecycle.drafts import receipts
from waypost.lifecycle.generations import Generation
from waypost.overture.load import FINISHED
from waypost.overture.tables import HASHED, show_added_columns
from waypost.paths import Home, sql_file
from waypost.places.contract import LAYOUT, Contract, PlacesOptions, summary
from waypost.places.derivation import DIVIDED
from waypost.stats import history
from waypost.stats.export import export_stats
from waypost.stats.values import shown
from waypost.store.database import Connection, scalar
from waypost.store.digests import Payload
from waypost.tabular.text import Reading

if TYPE_CHECKING:
    from waypost.registry.context import Registry
from waypost.store.layout import Layout, exists

# The world lost 7 % in its worst month, and a country about an eighth when a provider withdrew.
_ROWS_TOLERANCE = 0.25
_LINKS_TOLERANCE = 0.25


class Places(Dataset):
    graph = "waypost.places.dag"
    cron = "0 5 * * *"
    options = PlacesOptions

    @classmethod
    def all_in(cls, config: Config) -> list[Self]:
        return [cls("places", config)]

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

    @property
    def editions_kept(self) -> int:
        return self.config.places.keep_releases if self.config.places else super().editions_kept

    def check_input(self, registry: "Registry", key: str, payload: Payload, reading: Reading) -> Document:
        from waypost.places import osm_features

        osm_features.parse(registry.home, payload.digest, payload.path)
        return {}

    def measures(self, record: Document) -> Iterator[Measure]:
        contract = Contract.model_validate(record)
        release, area = f"The release {contract.release}", contract.area_fingerprint
        yield Measure(release, "places", contract.row_count, _ROWS_TOLERANCE, basis=area)
        if links := contract.derived.counts.get("links"):
            limits = contract.derived.settings["links"]
            basis = f"{area} {limits['threshold']} {limits['min_confidence']}"
            subject = f"Linking to {contract.sources['osm'].asset}"
            yield Measure(subject, "links", links.recomputed + links.kept, _LINKS_TOLERANCE, basis=basis)

    def edition(self, generation: Generation) -> object:
        return generation.record["release"], generation.record["area_fingerprint"]

    def is_news(self, generation: Generation, before: Generation) -> bool:
        """A run with nothing new makes no generation."""
        return True

    def label(self, generation: Generation) -> str:
        return str(generation.record["release"])

    def make_ready(self, connection: Connection, generation: Generation) -> None:
        show_added_columns(connection, generation.record["added_columns"])

    def export(self, connection: Connection, home: Home) -> None:
        if served := generations.head(connection, self.name).generation:
            document = {"places": summary(served, is_detailed=True)}
            history.add(
                connection, history.Entry(self.name, served.run_id, clock.today(), served.id, clock.now(), document)
            )
            export_stats(connection, home)

    def artifacts(self, generation: Generation) -> Iterator[str]:
        from waypost.places import osm_features, profiles

        told = generation.record or generation.plan
        for name in filter(None, (partition["artifact"] for partition in told["partitions"])):
            yield from (name, profiles.artifact_name(name))
        yield from (osm_features.artifact_name(source["digest"]) for source in told["sources"].values())
        yield told.get("derived", {}).get("links_artifact") or ""

    def tidy(self, connection: Connection, has_dropped: bool) -> None:
        """Purge the closed rows that no kept generation sees, and their vectors."""
        if has_dropped:
            from waypost.places.embeddings import drop_unused

            drop_unused(connection)
        served = generations.head(connection, self.name).generation
        if served and exists(connection, LAYOUT.view("current")):
            # In case a reader was in the way when it was published.
            self.make_ready(connection, served)
        for table, holder, oldest in connection.execute(sql_file("places/oldest_readable")).fetchall():
            child = LAYOUT.child(table, holder)
            closed = sql.SQL("FROM {} WHERE valid_to <= {}").format(child, oldest)
            if exists(connection, child) and scalar(connection, sql.SQL("SELECT EXISTS (SELECT {})").format(closed)):
                connection.execute(sql.SQL("DELETE {}").format(closed))
                # A server that runs only during `waypost run` never gets to this. Truncating would block readers.
                connection.execute(sql.SQL("VACUUM (ANALYZE, TRUNCATE false) {}").format(child))

    def details(self, connection: Connection, served: Generation | None) -> Document | None:
        return summary(served) if served else None

    def describe(self, details: Document) -> list[str]:
        why = f" ({details['fallback_reason']})" if details["fallback_reason"] else ""
        counts = [f"{details[name]:,} {name}" for name in ("added", "changed", "removed") if details[name] is not None]
        return [
            f"Release {details['release']}, {details['lag_days']} days old",
            f"{details['mode']}{why}: {details['explanation']}",
            ", ".join([f"{details['row_count']:,} places", *counts]),
            *(
                f"{kind}: {one['recomputed']:,} recomputed, {one['kept']:,} kept"
                for kind, one in details["derived"].items()
            ),
        ]

    def headline(self, details: Document | None, stats: Document) -> dict[str, str]:
        return (
            {"Places": shown(details["row_count"]), "Days since the release": shown(details["lag_days"])}
            if details
            else {}
        )

    def gauges(self, put: Gauges, connection: Connection, details: Document | None, stats: Document) -> None:
        for table, size in stored_bytes(connection).items():
            put("places_storage_bytes", "A table with its indexes, in all kept generations.", size, table=table)
        for kind, count in (progress(connection) or {}).items():
            if isinstance(count, int):
                put(
                    "places_checkpoints",
                    "The partitions and units of an unfinished refresh, all and done.",
                    count,
                    kind=kind,
                )
        if details is None:
            return
        how = {key: details[key] for key in ("release", "predecessor", "mode", "fallback_reason")}
        put("places_release_info", "The served release, and how it was applied.", 1, **how)
        put("places_lag_days", "The age of the served release.", details["lag_days"])
        put("places_rows", "Served places.", details["row_count"])
        for kind in ("added", "changed", "removed", "repaired"):
            put("places_changes", "Differences from the predecessor.", details[kind], kind=kind)
        for kind, tally in details["derived"].items():
            for outcome, rows in tally.items():
                put(
                    "places_derived_rows", "What the last refresh recomputed or kept.", rows, kind=kind, outcome=outcome
                )


def progress(connection: Connection) -> dict[str, Any] | None:
    """The checkpoints of the generation that is being built, or that a failed run left to resume."""
    draft = generations.unfinished(connection, "places")
    if draft is None or draft.state == "held":
        return None
    partitions, divided = len(draft.plan["partitions"]), receipts(connection, draft.id, DIVIDED)

    def done(steps: Any) -> int:
        return min((len(receipts(connection, draft.id, step)) for step in steps), default=0)

    return {
        "release": draft.plan["release"],
        "mode": draft.plan["mode"],
        "created_at": draft.created_at,
        "partitions": partitions,
        "partitions_done": partitions if done([FINISHED]) else done(HASHED),
        "units": len(divided[0]["units"]) if divided else 0,
        "units_done": done(draft.plan["settings"]),
    }


def stored_bytes(connection: Connection) -> dict[str, int]:
    """By table, with its indexes and all kept generations."""
    return dict(connection.execute(sql_file("places/storage")).fetchall())
