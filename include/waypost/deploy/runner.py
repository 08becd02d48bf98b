"""`waypost run`: one DAG run, by the scheduler if one is up and otherwise with no servers."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from waypost import clock, kinds
from waypost.deploy import dag_runs
from waypost.deploy.commands import INSIDE_AIRFLOW
from waypost.deploy.dag_runs import Ending, RunRequest, Say
from waypost.deploy.deployment import Deployment, has_scheduler, is_serving, scheduler_lock
from waypost.deploy.processes import stop_processes
from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.store.files import file_lock, try_lock

_LOGS_KEPT = 30


def run_dag(deployment: Deployment, request: RunRequest, say: Say) -> Ending:
    dataset = kinds.config_file(deployment.config).load().datasets.get(request.dag_id)
    needs_turn = dataset is None or dataset.has_dag
    if not needs_turn and (request.conf or request.logical_date):
        raise RefusedError(f"{request.dag_id} has no DAG, so it takes no conf and no date.")
    with running_dags(deployment, say, needs_turn) as run:
        return run(request)


@contextmanager
def running_dags(deployment: Deployment, say: Say, needs_turn: bool = True) -> Iterator[Callable[[RunRequest], Ending]]:
    """Yields what runs a DAG. The runs share one child process, which loads Airflow once."""
    home = deployment.home
    with ExitStack() as stack:
        # The child holds the lock too, in case this process is killed first.
        has_turn = needs_turn and _wait_for_turn(home, stack.enter_context((home.locks / "runner").open("a")), say)
        environment = deployment.airflow_environment()
        for old in sorted(home.logs.glob("run-*.log"))[:-_LOGS_KEPT]:
            old.unlink(missing_ok=True)
        log_path = home.logs / f"run-{clock.now():%Y%m%dT%H%M%S.%f}.log"
        ours, theirs = get_context("fork").Pipe()
        # A fork has all that this process has loaded already.
        child = get_context("fork").Process(target=_serve, args=(theirs, ours, environment, log_path, has_turn))
        child.start()
        theirs.close()
        stack.callback(child.join)
        stack.callback(lambda: stop_processes([child.pid or 0] if child.is_alive() else []))
        stack.callback(ours.close)

        def run(request: RunRequest) -> Ending:
            told: str | Ending = Ending.FAILED
            with suppress(EOFError, ConnectionError):
                ours.send(request)
                while isinstance(told := ours.recv(), str):
                    say(told)
            ending = told if isinstance(told, Ending) else Ending.FAILED
            if ending is Ending.FAILED:
                say(f"The full log is {log_path}")
            return ending

        yield run
        ours.close()
        child.join()


def _wait_for_turn(home: Home, turn: IO[str], say: Say) -> bool:
    """Take the turn to run a DAG. Returns False if a scheduler is up, and so gets the run."""
    has_said = False
    while not has_scheduler(home):
        if try_lock(turn) and not has_scheduler(home):
            return True
        if not has_said:
            say("Waiting for another waypost command.")
            has_said = True
        time.sleep(0.2)
    return False


def _serve(
    parent: Connection, other_end: Connection, environment: Mapping[str, str], log: Path, has_turn: bool
) -> None:
    """The child's work. Airflow's chatter goes to the log, and only what the caller should see to the parent."""
    other_end.close()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(ending)):
            signal.signal(ending, signal.SIG_DFL)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("wb") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    with suppress(EOFError):
        while True:
            parent.send(dag_runs.run(parent.recv(), parent.send, has_turn))


@contextmanager
def as_scheduler(home: Home, environment: Mapping[str, str]) -> Iterator[None]:
    """Within the block, `waypost run` leaves its runs to the scheduler. One that is under way ends first."""
    with file_lock(scheduler_lock(home), shared=True):
        with (home.locks / "runner").open("a") as turn:
            while not (try_lock(turn) or is_serving(home)):
                time.sleep(0.2)
            subprocess.run([*INSIDE_AIRFLOW, "tidy"], env=environment)
        yield
