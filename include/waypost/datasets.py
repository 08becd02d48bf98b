"""The kinds of dataset. Everything above this module loops over them, and names none."""

from typing import TYPE_CHECKING

from waypost.config import Config
from waypost.errors import RefusedError
from waypost.feeds.dataset import RealtimePipeline, SchedulePipeline
from waypost.lifecycle.dataset import Dataset, Document
from waypost.match.dataset import Match
from waypost.overture.dataset import Overture
from waypost.places.dataset import Places
from waypost.review.reviewed import Reviewed
from waypost.stops.dataset import Stops
from waypost.store.digests import Payload
from waypost.tabular.text import Reading
from waypost.timetables.dataset import Timetable

if TYPE_CHECKING:
    from waypost.registry.context import Registry

# A kind comes after those whose outputs it may read.
KINDS: tuple[type[Dataset], ...] = (
    Stops,
    Places,
    Overture,
    SchedulePipeline,
    RealtimePipeline,
    Match,
    Timetable,
)


class Housekeeping(Dataset):
    """No dataset, but its DAG is built and its runs are followed alike."""

    graph = "waypost.orchestration.housekeeping"
    schedule = "housekeeping"

    @classmethod
    def all_in(cls, config: Config) -> list["Housekeeping"]:
        return [cls("housekeeping", config)]


def all_in(config: Config) -> list[Dataset]:
    return [dataset for kind in KINDS for dataset in kind.all_in(config)]


def with_dags(config: Config) -> list[Dataset]:
    return [dataset for dataset in (*all_in(config), *Housekeeping.all_in(config)) if dataset.graph]


def named(config: Config, name: str) -> Dataset:
    """One that has generations."""
    found = {dataset.name: dataset for dataset in all_in(config)}
    if name not in found:
        raise RefusedError(f"There is no dataset {name}. The datasets are: {', '.join(found)}.")
    if not found[name].graph:
        raise RefusedError(f"{name} always serves its latest inputs. Roll back the schedule that it follows.")
    return found[name]


def reviewed(dataset: Dataset) -> Reviewed:
    if not isinstance(dataset, Reviewed):
        raise RefusedError(f"{dataset.name} has no matches to decide on.")
    return dataset


def check_input(registry: "Registry", key: str, payload: Payload, reading: Reading) -> Document:
    facts: Document = {}
    # Realtime arrives many times a second, and is parsed by its format alone.
    for dataset in () if registry.config.asset(key).format == "realtime" else all_in(registry.config):
        if key in dataset.input_assets:
            for name, fact in dataset.check_input(registry, key, payload, reading).items():
                facts[name] = facts[name] + fact if name in facts else fact
    return facts
