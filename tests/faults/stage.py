"""A `waypost up` whose tasks a saboteur can strike."""

import os
from contextlib import contextmanager
from pathlib import Path
from random import Random
from urllib.parse import urlencode

from psycopg.conninfo import conninfo_to_dict

from faults.saboteur import CLEARS, WHILE_RUNNING, Saboteur, own_disk
from support.http import SourceServer
from support.scheduler import running

SEED = int(os.environ.get("WAYPOST_FAULT_SEED", 1))


@contextmanager
def sabotaged(waypost, metadata, dag_id):
    """Airflow's own database and logs are on another disk, so that it can tell what happened."""
    logs, where = waypost.folder / "logs", conninfo_to_dict(metadata.conninfo)
    logs.mkdir()
    with own_disk(waypost.home.root) as can_fill, SourceServer() as control:
        (waypost.home.root / "logs").symlink_to(logs)
        saboteur = Saboteur(control, waypost.home, Random(SEED))
        saboteur.kinds = [kind for kind in (*WHILE_RUNNING, *CLEARS) if can_fill or kind != "fill the disk"]
        socket = urlencode({"host": where["host"]}, safe="/")
        waypost.environment |= {
            "SABOTEUR": control.url,
            "PYTHONPATH": str(Path(__file__).with_name("hooks")),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"postgresql+psycopg://waypost@/{where['dbname']}?{socket}",
            "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(logs / "tasks"),
            "AIRFLOW__LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY": str(logs / "parsing"),
            "AIRFLOW__CORE__DEFAULT_TASK_RETRIES": "30",
            "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "0",
        }
        with running(waypost, dag_id) as up:
            yield up, saboteur
