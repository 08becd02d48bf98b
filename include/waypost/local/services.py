"""The processes of `waypost up`, started again when they end."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from waypost.errors import RefusedError
from waypost.local.deployment import airflow_command
from waypost.local.processes import stop_all
from waypost.paths import Home

_AIRFLOW = [sys.executable, "-P", "-m", "airflow"]
COMMANDS = {
    "api-server": [*_AIRFLOW, "api-server"],
    "dag-processor": [*_AIRFLOW, "dag-processor"],
    "scheduler": airflow_command("scheduler"),
    # Without the flag, it serves its logs on every network interface.
    "triggerer": [*_AIRFLOW, "triggerer", "--skip-serve-logs"],
    "host": airflow_command("host"),
}
_FAILURES_ALLOWED = 3
_WITHIN_SECONDS = 120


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
        """Start each one that is not running. One that keeps failing by itself ends them all."""
        for name, command in COMMANDS.items():
            child = self.children.get(name)
            if child and child.poll() is None:
                continue
            if child:
                ended, now = f"The {name} ended. See {self.home.logs / name}.log.", time.monotonic()
                failures = self._failures[name] = [at for at in self._failures[name] if now - at < _WITHIN_SECONDS]
                failures += [now] * (child.returncode >= 0)
                if len(failures) > _FAILURES_ALLOWED:
                    raise RefusedError(ended)
                self.say(f"{ended} Starting it again.")
            self.children[name] = self.start(name, command)

    def stop(self) -> None:
        stop_all(self.children.values())
