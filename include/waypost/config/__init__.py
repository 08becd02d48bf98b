"""The shape of `waypost.toml`: the sections of every deployment, to which each kind adds its own."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from pydantic import Field, create_model, model_validator

from waypost.config.assets import AssetConfig
from waypost.config.base import AssetKey, Section, describe_invalid
from waypost.config.schedules import Cron, SchedulesConfig
from waypost.config.sections import AlertsConfig, ConsoleConfig, HousekeepingConfig
from waypost.config.wiring import Listener, Wiring, window_of
from waypost.errors import RefusedError

__all__ = ["AssetConfig", "Config", "describe_invalid", "model_of"]


class Config(Section):
    """A kind's subclass declares its sections, and extends `wire` and `named_values` if it has assets or paths."""

    # The subclasses of `Dataset`.
    kinds: ClassVar[Sequence[Any]] = ()

    assets: dict[AssetKey, AssetConfig] = {}
    schedules: SchedulesConfig = Field(default_factory=SchedulesConfig)
    housekeeping: HousekeepingConfig = Field(default_factory=HousekeepingConfig)
    alerts: AlertsConfig = Field(default_factory=AlertsConfig)
    console: ConsoleConfig = Field(default_factory=ConsoleConfig)

    @classmethod
    def of(cls, config: Config) -> Self:
        """The same configuration, for code that reads this kind's sections."""
        return cast("Self", config)

    @cached_property
    def datasets(self) -> dict[str, Any]:
        """The datasets by name. `lifecycle.datasets` gives them with their type."""
        return {dataset.name: dataset for kind in self.kinds for dataset in kind.all_in(self)}

    @cached_property
    def wiring(self) -> Wiring:
        wiring = Wiring(dict(self.assets))
        self.wire(wiring)
        return wiring

    @cached_property
    def listeners(self) -> dict[str, Listener]:
        """By window. A dataset that hears of no asset has one too, for the run that a resume calls for."""
        wired = {one.dataset for one in self.wiring.listeners.values()}
        others = (Listener(window_of(name), name, (), "") for name in self.datasets if name not in wired)
        return self.wiring.listeners | {one.window: one for one in others}

    def wire(self, wiring: Wiring) -> None:
        """Add outputs and listeners, after `super()` has. Raises ValueError for settings that do not fit together."""

    def asset(self, key: str) -> AssetConfig:
        """An input or an output, with the defaults that its readers imply."""
        if key not in self.wiring.assets:
            raise RefusedError(f'There is no asset {key}. Declare it in waypost.toml as [assets."{key}"].')
        return self.wiring.assets[key]

    def named_values(self) -> dict[str, object]:
        """The settings that may be paths."""
        return {f'assets."{key}".url': asset.url for key, asset in self.assets.items()}

    def local_files(self) -> dict[str, Path]:
        return {
            setting: Path(value)
            for setting, value in self.named_values().items()
            if isinstance(value, str) and value.startswith("/") and "{" not in value
        }

    @model_validator(mode="after")
    def _sections_fit_together(self) -> Self:
        _ = self.wiring
        return self


def model_of(kinds: Sequence[Any]) -> type[Config]:
    """The configuration's class, with the sections and the schedules of all these kinds."""
    crons: dict[str, Any] = {kind.schedule.key: (Cron, kind.schedule.default) for kind in kinds if kind.schedule}
    schedules = create_model("SchedulesConfig", __base__=SchedulesConfig, **crons)
    # The last base is the first to wire. One that an earlier kind's settings extend comes with those.
    own = list(dict.fromkeys(kind.settings for kind in reversed(kinds)))
    bases: tuple[type[Config], ...] = tuple(
        one for nth, one in enumerate(own) if not any(issubclass(other, one) for other in own[nth + 1 :])
    )
    made = create_model("Config", __base__=bases, schedules=(schedules, Field(default_factory=schedules)))
    model = cast("type[Config]", made)
    model.kinds = kinds
    return model
