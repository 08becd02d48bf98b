"""An Airflow DAG for each dataset of `waypost.toml`, and housekeeping. A kind's graph is `dag.py` in its package."""

from waypost.orchestration.dags import register_dags

register_dags()
