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
        if "://" in location:
            try:
                HttpUrl(location)
            except ValidationError:
                raise ValueError("must be an http or https URL, or a path") from None
            return location
        folder: Path = info.context["folder"] if info.context else Path.cwd()
        return str(folder / Path(location.replace("\\", "/")).expanduser())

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


class Config(Section):
    assets: dict[AssetKey, AssetConfig] = {}
    stops: StopsConfig = StopsConfig()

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
        key = ".".join(map(str, problem["loc"]))
        message = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        causes.append(f"{key}: {message}".removeprefix(": ").replace("Value error, ", ""))
    return "; ".join(causes)
