"""`waypost.toml`: its shape and its validation."""

import tomllib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from pydantic import ValidationError, model_validator

from waypost import clock
from waypost.config.assets import AssetConfig
from waypost.config.base import AssetKey, Section, describe_invalid
from waypost.config.jobs import (
    AlertsConfig,
    ConsoleConfig,
    HousekeepingConfig,
    MatchingConfig,
    SchemaName,
    StopsConfig,
    TimetableConfig,
)
from waypost.config.overture import OvertureConfig, PlacesConfig
from waypost.config.pipelines import PipelineConfig, PipelineName
from waypost.config.schedules import SchedulesConfig
from waypost.config.wiring import Wiring
from waypost.errors import RefusedError
from waypost.tabular.text import read_text

__all__ = [
    "AssetConfig",
    "Config",
    "OvertureConfig",
    "PipelineConfig",
    "PlacesConfig",
    "describe_invalid",
    "load_config",
    "parse_config",
    "read_config",
]


class Config(Section):
    assets: dict[AssetKey, AssetConfig] = {}
    pipelines: dict[PipelineName, PipelineConfig] = {}
    stops: StopsConfig = StopsConfig()
    matching: dict[SchemaName, MatchingConfig] = {}
    timetables: dict[SchemaName, TimetableConfig] = {}
    places: PlacesConfig | None = None
    overture: dict[SchemaName, OvertureConfig] = {}
    schedules: SchedulesConfig = SchedulesConfig()
    housekeeping: HousekeepingConfig = HousekeepingConfig()
    alerts: AlertsConfig = AlertsConfig()
    console: ConsoleConfig = ConsoleConfig()

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(self.assets, self.pipelines, self.matching, self.timetables)

    def asset(self, key: str) -> AssetConfig:
        """An input or an output, with the defaults that its slots imply."""
        if key not in self.wiring.assets:
            raise RefusedError(f'There is no asset {key}. Declare it in waypost.toml as [assets."{key}"].')
        return self.wiring.assets[key]

    @property
    def missing_stops_assets(self) -> list[str]:
        return [key for key in self.stops.asset_keys.values() if key not in self.assets]

    def local_files(self) -> dict[str, Path]:
        """Each path that a setting names."""
        named: dict[str, object] = {f'assets."{key}".url': asset.url for key, asset in self.assets.items()}
        for name, pipeline in self.pipelines.items():
            named |= {f"pipelines.{name}.steps[{n}]": step.rpartition(":")[0] for n, step in enumerate(pipeline.steps)}
        named |= {f"places.{name}": value for name, value in self.places or ()}
        named |= {f"overture.{name}.{key}": value for name, section in self.overture.items() for key, value in section}
        return {
            setting: Path(value)
            for setting, value in named.items()
            if isinstance(value, str) and value.startswith("/") and "{" not in value
        }

    @model_validator(mode="after")
    def _sections_fit_together(self) -> Self:
        if "stops" in self.model_fields_set and self.missing_stops_assets:
            raise ValueError(f"[stops] needs assets that are not defined: {', '.join(self.missing_stops_assets)}")
        if self.places and self.places.osm and self.places.osm not in self.assets:
            raise ValueError(f"[places] osm names {self.places.osm}, which is not defined")
        _ = self.wiring
        return self


def load_config(path: Path) -> Config:
    return parse_config(path, read_config(path))


def read_config(path: Path) -> str:
    if not path.is_file():
        raise RefusedError(f"There is no configuration at {path}. Run `waypost init` or set WAYPOST_CONFIG.")
    return read_text(path, path.name)


def parse_config(path: Path, text: str) -> Config:
    """The same object for as long as the file says the same. The clock takes its time zone."""
    config = _parsed(path, text)
    clock.use_zone(config.schedules.timezone)
    return config


@lru_cache(maxsize=2)
def _parsed(path: Path, text: str) -> Config:
    try:
        return Config.model_validate(tomllib.loads(text), context={"folder": path.parent})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RefusedError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise RefusedError(f"{path}: {describe_invalid(error)}") from None
