"""The console's tabs. What is not set up has none."""

from waypost import datasets
from waypost.config import Config
from waypost.lifecycle.dataset import Dataset
from waypost.review.reviewed import Reviewed


def tab_of(dataset: Dataset) -> str:
    return dataset.page.partition("/")[0].capitalize()


def tabs(config: Config | None) -> dict[str, str]:
    """Each with the page of its first dataset."""
    found = {"Overview": ""}
    for dataset in datasets.all_in(config) if config else ():
        if not dataset.unconfigured_because and tab_of(dataset) != "Registry":
            found.setdefault(tab_of(dataset), dataset.page)
            if isinstance(dataset, Reviewed):
                found.setdefault("Problems", dataset.problems_page)
    return found | {"Registry": "registry", "Manual": "manual/"}
