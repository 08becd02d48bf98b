"""The services of `waypost up`, started again when they end."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from waypost.deploy.commands import SERVICES, command_of
from waypost.deploy.processes import stop_all
from waypost.errors import RefusedError
from waypost.lifecycle import logs
from waypost.paths import Home

_FAILURES_ALLOWED = 3
_WITHIN_SECONDS = 120


@dataclass
class Supervisor:
    home: Home
    environment: Mapping[str, str] = field(repr=False)
    say: Callable[[str], object]
    children: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)
    _failures: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def start(self, name: str, command: list[str]) -> subprocess.Popen[bytes]:
        with (self.home.logs / f"{name}.log").open("ab") as log:
            if name not in self.children:
                log.truncate(0)
            return subprocess.Popen(command, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def keep_running(self) -> None:
        """Start each one that is not running. Raises for one that keeps failing by itself."""
        logs.rotate(self.home.postgres / "server.log")
        for name in [name for name in SERVICES if name != "worker"]:
            logs.rotate(self.home.logs / f"{name}.log")
            child = self.children.get(name)
            if child and child.poll() is None:
                continue
            if child:
                ended, now = f"The {name} ended. See {self.home.logs / name}.log.", time.monotonic()
                failures = self._failures[name] = [at for at in self._failures[name] if now - at < _WITHIN_SECONDS]
                # One that a signal ended has not failed by itself.
                if child.returncode >= 0:
                    failures.append(now)
                if len(failures) > _FAILURES_ALLOWED:
                    failures.clear()
                    raise RefusedError(ended)
                self.say(f"{ended} Starting it again.")
            self.children[name] = self.start(name, command_of(name))

    def stop(self) -> None:
        stop_all(self.children.values())
