"""The datasets of a configuration, whatever their kinds."""

from typing import TYPE_CHECKING, Self

from waypost.config import Config
from waypost.config.schedules import Schedule
from waypost.errors import RefusedError
from waypost.formats.tabular.text import Reading
from waypost.lifecycle.dataset import Dataset, Document
from waypost.store.digests import Payload

if TYPE_CHECKING:
    from waypost.registry.context import Registry


class Housekeeping(Dataset):
    """No dataset, but its DAG is built and its runs are followed alike."""

    schedule = Schedule("housekeeping", "17 * * * *")

    @classmethod
    def all_in(cls, config: Config) -> list[Self]:
        return [cls("housekeeping", config)]


def all_in(config: Config) -> list[Dataset]:
    return [dataset for dataset in config.datasets.values() if not isinstance(dataset, Housekeeping)]


def with_dags(config: Config) -> list[Dataset]:
    return [dataset for dataset in config.datasets.values() if dataset.has_dag]


def named(config: Config, name: str, with_generations: bool = True) -> Dataset:
    found: Dataset | None = config.datasets.get(name)
    if found is None or isinstance(found, Housekeeping):
        names = ", ".join(dataset.name for dataset in all_in(config))
        raise RefusedError(f"There is no dataset {name}. The datasets are: {names}.")
    if found.instead_of_generations and with_generations:
        raise RefusedError(f"{name} {found.instead_of_generations}")
    return found


def check_input(registry: Registry, key: str, payload: Payload, reading: Reading) -> Document:
    facts: Document = {}
    # Realtime arrives many times a second, and is parsed by its format alone.
    for dataset in () if registry.config.asset(key).format == "realtime" else all_in(registry.config):
        if key in dataset.input_assets:
            for name, fact in dataset.check_input(registry, key, payload, reading).items():
                facts[name] = facts[name] + fact if name in facts else fact
    return facts
