"""What the kinds' settings imply for the registry: the assets' formats, and who hears of a new version."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from waypost.config.assets import AssetConfig
from waypost.store.digests import fingerprint

# Stands for the query until the feeds are read.
AROUND_FEEDS = "@around feeds"


@dataclass(frozen=True)
class Binding:
    slot: str
    asset: str
    required: bool
    trigger: bool = True


@dataclass(frozen=True)
class Listener:
    """A dataset that runs when its inputs have changed, and then gone quiet."""

    window: str
    dataset: str
    bindings: Sequence[Binding]
    # A hash of its settings. A new one starts a run.
    definition: str
    debounce_ms: int = 2000
    max_wait_ms: int = 20_000
    every_seconds: float | None = None
    # It cannot run before at least one of these has a version.
    needs_any_of: Sequence[str] = ()
    runs_in_host: bool = False

    def waiting_for(self, with_versions: Collection[str]) -> list[str]:
        required = [one.asset for one in self.bindings if one.required and one.asset not in with_versions]
        return required or ([] if any(key in with_versions for key in self.needs_any_of) else list(self.needs_any_of))


@dataclass
class Wiring:
    # Inputs and outputs.
    assets: dict[str, AssetConfig]
    # By output, the pipeline that writes it.
    producers: dict[str, str] = field(default_factory=dict)
    # By window, and by the assets that they hear of.
    listeners: dict[str, Listener] = field(default_factory=dict)
    hearing: dict[str, list[tuple[Listener, Binding]]] = field(default_factory=lambda: defaultdict(list))
    # By feed that is published again, whether that is only ever as part of a merge.
    is_only_merged: dict[str, bool] = field(default_factory=dict)
    # By asset, the datasets that record every version. One that they have yet to read is not pruned.
    recorders: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # The feeds around which an Overpass source is queried.
    extents: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def listen(self, listener: Listener) -> None:
        self.listeners[listener.window] = listener
        for binding in listener.bindings:
            self.hearing[binding.asset].append((listener, binding))

    def follow(self, section: str, dataset: str, roles: Mapping[str, str]) -> None:
        """Add the listener of a dataset with a schema, whose inputs are named by their formats."""
        if section.endswith("_store"):
            raise ValueError(f"{section}: that schema holds the tables of {section.removesuffix('_store')}")
        for role, key in roles.items():
            if key not in self.assets:
                raise ValueError(f"{section}: {role} names {key}, which is not defined")
            if self.assets[key].format not in (None, role) or len({*roles.values()}) < len(roles):
                raise ValueError(f"{section}: {key} cannot be its {role}")
        # Its run fetches what has a URL.
        bindings = [Binding(role, key, required=not self.assets[key].url) for role, key in roles.items()]
        self.listen(Listener(window_of(dataset), dataset, bindings, fingerprint([*roles.values()])))


def window_of(dataset: str) -> str:
    """The window of a dataset that follows its inputs. A pipeline's has its own name, which has no colon."""
    return f"dataset:{dataset}"
