"""Datasets that are built from a few assets, daily and whenever one of them has a new version."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from waypost.errors import RefusedError
from waypost.lifecycle import planning
from waypost.lifecycle.dataset import Dataset, Options
from waypost.lifecycle.planning import Intent, Source
from waypost.registry import catalog, windows
from waypost.store.database import Connection

if TYPE_CHECKING:
    from waypost.registry.context import Registry


class FollowerOptions(Options):
    fetch: bool = Field(True, description="Fetch the inputs first.")


class Follower(Dataset):
    options = FollowerOptions
    # Before the name of its section.
    prefix: ClassVar[str]

    @property
    def short_name(self) -> str:
        return self.name.removeprefix(self.prefix)

    @property
    def roles(self) -> Mapping[str, str]:
        """Its assets, by what they are for."""
        return self.config.wiring.followers[self.name]

    @property
    def input_assets(self) -> list[str]:
        return list(self.roles.values())

    def resumed(self, connection: Connection) -> None:
        windows.arrive(connection, [windows.of_dataset(self.name)], windows.RESUME)

    def fetch_inputs(self, registry: "Registry", is_asked: bool) -> None:
        """Unasked, only what was never fetched from where it now comes, as when a feed's extent has grown."""
        from waypost.registry import fetching

        for key in self.input_assets:
            if self.config.asset(key).url and (is_asked or fetching.is_outdated(registry, key)):
                fetching.fetch_or_hold(registry, key)

    def waits_because(self, connection: Connection) -> str | None:
        key = next((key for key in self.input_assets if catalog.latest_version(connection, key) is None), None)
        return key and f"{key} has no version yet. Its first one starts a run by itself."

    def follow(self, connection: Connection) -> Intent[Source]:
        # Before the versions are read, so that whatever comes later gets a run of its own.
        windows.cover_all(connection, windows.of_dataset(self.name))
        if because := self.waits_because(connection):
            raise RefusedError(because)
        latest = {
            role: Source.of(catalog.find_version(connection, key), self.config.asset(key))
            for role, key in self.roles.items()
        }
        return planning.follow(connection, self.name, latest, {})
