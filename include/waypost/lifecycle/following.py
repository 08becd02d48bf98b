"""Datasets that are built from a few assets, daily and whenever one of them has a new version."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from waypost.errors import RefusedError
from waypost.lifecycle import planning
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.planning import Intent, Request, Source
from waypost.registry import catalog
from waypost.store.database import Connection

if TYPE_CHECKING:
    from waypost.registry.context import Registry


class Follower(Dataset):
    @property
    def roles(self) -> Mapping[str, str]:
        """Its assets, by what they are for."""
        return {one.slot: one.asset for one in self.config.wiring.listeners[self.window].bindings}

    @property
    def input_assets(self) -> list[str]:
        return list(self.roles.values())

    def fetch_inputs(self, registry: Registry, is_asked: bool) -> dict[str, str]:
        """Each outcome. Unasked, only what was never fetched from where it now comes, as when an extent has grown."""
        from waypost.registry import fetching

        keys = [key for key in self.input_assets if self.config.asset(key).url]
        return {
            key: fetching.fetch_or_hold(registry, key)
            for key in keys
            if is_asked or fetching.is_outdated(registry, key)
        }

    def waits_because(self, connection: Connection) -> str | None:
        key = next((key for key in self.input_assets if catalog.latest_version(connection, key) is None), None)
        return key and f"{key} has no version yet. Its first one starts a run by itself."

    def follow(self, request: Request) -> Intent[Source]:
        connection = request.connection
        if because := self.waits_because(connection):
            raise RefusedError(because)
        latest = {
            role: Source.of(catalog.find_version(connection, key), self.config.asset(key))
            for role, key in self.roles.items()
        }
        return planning.follow(connection, self.name, latest, {})
