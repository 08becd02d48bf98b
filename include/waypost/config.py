"""`waypost.toml`: its shape and its validation."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from waypost.errors import RefusedError
from waypost.tabular.text import read_text

AssetKey = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$", max_length=200)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Latitude = Annotated[float, Field(ge=-90, le=90)]

_OVERTURE_CATALOG = "https://stac.overturemaps.org/catalog.json"
_OVERTURE_CHANGELOG = "s3://overturemaps-us-west-2/changelog"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class AssetConfig(Section):
    url: str | None = Field(default=None, min_length=1, repr=False)
    versioning: Literal["content", "timestamp"] = "content"
    overpass_query: str | None = None
    conditional: bool = True
    verify_after_days: float = Field(default=7, gt=0)
    attempts: int = Field(default=4, ge=1, le=20)
    timeout_seconds: float = Field(default=120, gt=0)
    max_download_seconds: float = Field(default=3600, gt=0)
    max_bytes: int = Field(default=8 * 2**30, gt=0)

    @property
    def is_remote(self) -> bool:
        return self.url is not None and "://" in self.url

    @field_validator("url")
    @classmethod
    def _resolve_path(cls, location: str, info: ValidationInfo) -> str:
        return _resolved(location, info)

    @model_validator(mode="after")
    def _query_needs_a_server(self) -> Self:
        if self.overpass_query and not self.is_remote:
            raise ValueError("overpass_query needs the URL of an Overpass server in url")
        return self


class StopsConfig(Section):
    atlas: AssetKey = "ch/atlas"
    gtfs: AssetKey = "ch/gtfs"
    osm: AssetKey = "ch/osm"
    border: AssetKey = "ch/border"
    border_tolerance_m: float = Field(default=250, ge=0, le=10_000)

    @property
    def asset_keys(self) -> dict[str, str]:
        return {"atlas": self.atlas, "gtfs": self.gtfs, "osm": self.osm, "border": self.border}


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

    @field_validator("catalog", "changelog")
    @classmethod
    def _resolve_path(cls, location: str, info: ValidationInfo) -> str:
        return _resolved(location, info, allow_s3=True)

    @field_validator("area")
    @classmethod
    def _check_area(cls, area: tuple[float, ...] | str, info: ValidationInfo) -> tuple[float, ...] | str:
        if isinstance(area, str):
            return "planet" if area.lower() == "planet" else _resolved(area, info, allow_s3=True)
        if area[1] >= area[3] or area[0] == area[2]:
            raise ValueError("must be west, south, east, north, with some width and height")
        return area


class Config(Section):
    assets: dict[AssetKey, AssetConfig] = {}
    stops: StopsConfig = StopsConfig()
    places: PlacesConfig | None = None

    @property
    def missing_stops_assets(self) -> list[str]:
        return [key for key in self.stops.asset_keys.values() if key not in self.assets]

    @model_validator(mode="after")
    def _stops_name_defined_assets(self) -> Self:
        if "stops" in self.model_fields_set and self.missing_stops_assets:
            raise ValueError(f"[stops] needs assets that are not defined: {', '.join(self.missing_stops_assets)}")
        return self


def load_config(path: Path) -> Config:
    if not path.is_file():
        raise RefusedError(f"There is no configuration at {path}. Run `waypost init` or set WAYPOST_CONFIG.")
    try:
        return Config.model_validate(tomllib.loads(read_text(path, path.name)), context={"folder": path.parent})
    except tomllib.TOMLDecodeError as error:
        raise RefusedError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise RefusedError(f"{path}: {describe_invalid(error)}") from None


def describe_invalid(error: ValidationError) -> str:
    """Name each wrong key, but not its value, which may be a secret."""
    causes = []
    for problem in error.errors():
        if problem["type"] == "default_factory_not_called":
            continue
        key = ".".join(map(str, problem["loc"]))
        message = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        causes.append(f"{key}: {message}".removeprefix(": ").replace("Value error, ", ""))
    return "; ".join(causes)


def _resolved(location: str, info: ValidationInfo, allow_s3: bool = False) -> str:
    """A URL as it is, and a path made absolute."""
    if "://" not in location:
        folder: Path = info.context["folder"] if info.context else Path.cwd()
        return str(folder / Path(location.replace("\\", "/")).expanduser())
    if not (allow_s3 and location.startswith("s3://")):
        try:
            HttpUrl(location)
        except ValidationError:
            raise ValueError(f"must be an http{', s3' * allow_s3} or https URL, or a path") from None
    return location
