"""An Airflow DAG for each dataset of `waypost.toml`, and housekeeping. A kind's graph is `dag.py` in its package."""

import logging

from waypost import datasets
from waypost.config import config_or_problem
from waypost.orchestration.dags import build_dag
from waypost.paths import config_path

_config, _problem = config_or_problem(config_path())
if _problem:
    # The scheduled DAGs stay, so that their runs fail by this name instead of not happening.
    logging.getLogger(__name__).error("%s", _problem)
for _dataset in datasets.with_dags(_config):
    build_dag(_dataset)
