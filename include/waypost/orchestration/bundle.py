"""Waypost's DAGs as a bundle, for `[dag_processor] dag_bundle_config_list`."""

from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle

from waypost.paths import DEPLOYMENT


class WaypostBundle(LocalDagBundle):
    def __init__(self, **settings: Any) -> None:
        super().__init__(path=str(DEPLOYMENT / "dags"), **settings)
