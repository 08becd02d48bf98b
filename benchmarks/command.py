"""Time the `waypost` command as a user runs it."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

WAYPOST = Path(sys.executable).with_name("waypost")


@dataclass
class Timed:
    seconds: float
    peak_bytes: int
    output: str

    @property
    def memory(self):
        return f"peak memory {self.peak_bytes / 1e9:.2f} GB"

    @property
    def breakdown(self):
        tasks = Counter()
        for name, took in re.findall(r"^([\w.]+)\S*\n(?:    .*\n)*?    done in ([\d.]+)", self.output, re.M):
            tasks[name] += float(took)
        slow = ", ".join(f"{name} {took:.1f}" for name, took in tasks.items() if took >= 0.3)
        return f"{slow}; outside tasks {self.seconds - tasks.total():.1f}"


def waypost(home, config, *arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "PIPELINE"))}
    environment |= {"WAYPOST_HOME": str(home.root), "WAYPOST_CONFIG": str(config)}
    # Earlier writes would otherwise be flushed on this command's time.
    os.sync()
    started = time.perf_counter()
    with subprocess.Popen([WAYPOST, *arguments], env=environment, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output)
    return Timed(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), output)


def run_dag(home, config, dag_id, conf=None):
    return waypost(home, config, "run", dag_id, "--conf", json.dumps(conf or {}))
