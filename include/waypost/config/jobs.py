"""The sections `[stops]`, `[places]` and the others that are neither an asset nor a pipeline."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from waypost.config.base import AssetKey, Section, resolved

Longitude = Annotated[float, Field(ge=-180, le=180)]
Latitude = Annotated[float, Field(ge=-90, le=90)]

# It names a schema, which SQL should not have to quote.
SchemaName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_]*$", max_length=40)]

_OVERTURE_CATALOG = "https://stac.overturemaps.org/catalog.json"
_OVERTURE_CHANGELOG = "s3://overturemaps-us-west-2/changelog"


class StopsConfig(Section):
    atlas: AssetKey = "ch/atlas"
    gtfs: AssetKey = "ch/gtfs"
    osm: AssetKey = "ch/osm"
    border: AssetKey = "ch/border"
    border_tolerance_m: float = Field(default=250, ge=0, le=10_000)

    @property
    def asset_keys(self) -> dict[str, str]:
        return {"atlas": self.atlas, "gtfs": self.gtfs, "osm": self.osm, "border": self.border}


class MatchingConfig(Section):
    gtfs: AssetKey
    osm: AssetKey


class TimetableConfig(Section):
    gtfs: AssetKey


class PlacesConfig(Section):
    area: tuple[Longitude, Latitude, Longitude, Latitude] | str
    catalog: str = Field(default=_OVERTURE_CATALOG, repr=False)
    # A mirror's releases must not be paired with the live changelog unasked.
    changelog: str | None = Field(
        default_factory=lambda given: _OVERTURE_CHANGELOG if given.get("catalog") == _OVERTURE_CATALOG else None,
        repr=False,
    )
    keep_releases: int = Field(default=2, ge=1, le=12)
    churn_threshold: float = Field(default=0.3, ge=0)
    partition_rows: int = Field(default=500_000, ge=1)
    reserve_bytes: int = Field(default=128 * 2**20, ge=0)
    database_bytes: int | None = Field(default=None, gt=0)
    search: bool = True
    osm: AssetKey | None = None
    link_threshold: float = Field(default=0.5, gt=0, le=1)
    link_min_confidence: float = Field(default=0.5, ge=0, le=1)
    embeddings: Literal[False] | Annotated[str, Field(min_length=1)] = False

    @field_validator("embeddings")
    @classmethod
    def _resolve_folder(cls, model: Literal[False] | str, info: ValidationInfo) -> Literal[False] | str:
        return resolved(model, info) if model and model.startswith((".", "/", "~")) else model

    @field_validator("catalog", "changelog")
    @classmethod
    def _resolve_path(cls, location: str, info: ValidationInfo) -> str:
        return resolved(location, info, allow_s3=True)

    @field_validator("area")
    @classmethod
    def _check_area(cls, area: tuple[float, ...] | str, info: ValidationInfo) -> tuple[float, ...] | str:
        if isinstance(area, str):
            return "planet" if area.lower() == "planet" else resolved(area, info, allow_s3=True)
        if area[1] >= area[3] or area[0] == area[2]:
            raise ValueError("must be west, south, east, north, with some width and height")
        return area


class HousekeepingConfig(Section):
    realtime_hours: float = Field(default=6, gt=0)
    run_days: float = Field(default=90, gt=0)
    backfill_days: float = Field(default=30, gt=0)
    prune_earlier_history: bool = False
    blob_grace_days: float = Field(default=7, ge=0)


class AlertsConfig(Section):
    connection: str = "waypost_alerts"
    stale_after_hours: float = Field(default=36, gt=0)


class ConsoleConfig(Section):
    basemap: str | None = Field(default=None, pattern=r"^https?://[A-Za-z0-9.:-]+/\S*\{[xyz]\}", repr=False)
    basemap_attribution: str = ""
