"""Waypost's services: one alone, or those of `waypost up`, started again when they end."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from waypost.errors import RefusedError
from waypost.local.deployment import Deployment, airflow_command
from waypost.local.processes import run_in_foreground, stop_all
from waypost.paths import Home

AIRFLOW = [sys.executable, "-P", "-m", "airflow"]
_COMMANDS = {
    "api-server": [*AIRFLOW, "api-server"],
    "dag-processor": [*AIRFLOW, "dag-processor"],
    "scheduler": airflow_command("preloaded", "scheduler"),
    "triggerer": [*AIRFLOW, "triggerer"],
    "host": airflow_command("host"),
    "worker": airflow_command("preloaded", "celery", "worker"),
}
_OF_UP = ("api-server", "dag-processor", "scheduler", "triggerer", "host")
# Unless told not to, these serve their logs on every network interface.
_LOG_SERVERS = ("scheduler", "triggerer", "worker")
_FAILURES_ALLOWED = 3
_WITHIN_SECONDS = 120
# A worker that is asked to stop first finishes its tasks.
_WORKER_GRACE_SECONDS = 600


def command_of(name: str, serve_logs: bool = False) -> list[str]:
    return _COMMANDS[name] + ["--skip-serve-logs"] * (name in _LOG_SERVERS and not serve_logs)


def run_alone(deployment: Deployment, name: str, arguments: Sequence[str], serve_logs: bool) -> int:
    command = [*command_of(name, serve_logs), *arguments]
    if name == "worker":
        return run_in_foreground(command, deployment.worker_environment(), _WORKER_GRACE_SECONDS)
    # Airflow would otherwise make one up, and write it to its log.
    deployment.admin_password()
    return run_in_foreground(command, deployment.airflow_environment())


@dataclass
class Services:
    home: Home
    environment: Mapping[str, str] = field(repr=False)
    say: Callable[[str], object]
    children: dict[str, "subprocess.Popen[bytes]"] = field(default_factory=dict)
    _failures: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def start(self, name: str, command: list[str]) -> "subprocess.Popen[bytes]":
        with (self.home.logs / f"{name}.log").open("ab" if name in self.children else "wb") as log:
            return subprocess.Popen(command, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def keep_running(self) -> None:
        """Start each one that is not running. Raises for one that keeps failing by itself."""
        for name in _OF_UP:
            child = self.children.get(name)
            if child and child.poll() is None:
                continue
            if child:
                ended, now = f"The {name} ended. See {self.home.logs / name}.log.", time.monotonic()
                failures = self._failures[name] = [at for at in self._failures[name] if now - at < _WITHIN_SECONDS]
                failures += [now] * (child.returncode >= 0)
                if len(failures) > _FAILURES_ALLOWED:
                    failures.clear()
                    raise RefusedError(ended)
                self.say(f"{ended} Starting it again.")
            self.children[name] = self.start(name, command_of(name))

    def stop(self) -> None:
        stop_all(self.children.values())
