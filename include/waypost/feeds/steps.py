"""Users' own steps run in a process of their own, with a deadline, so that a bad one fails only its pipeline."""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from waypost.errors import RefusedError
from waypost.feeds.sections import PipelineConfig

# Starting one takes as long as a realtime run may, so they are used again, by any pipeline with the same steps.
_idle: dict[tuple[str, ...], list[_Worker]] = defaultdict(list)
_lock = threading.Lock()


def run_steps(pipeline: PipelineConfig, slots: dict[str, list[Path]], **feed: object) -> tuple[dict[str, str], Any]:
    """`feed` is `messages` or `database`. Returns what the steps said, and the messages afterwards."""
    with _lock:
        idle = _idle[tuple(pipeline.steps)]
        worker = idle.pop() if idle else None
    if worker is None or worker.process.poll() is not None:
        worker = _Worker()
    try:
        result = worker.run({"steps": pipeline.steps, "slots": slots, "seconds": pipeline.step_seconds} | feed)
    except BaseException:
        worker.end()
        raise
    if pipeline.kind == "realtime":
        idle.append(worker)
    else:
        worker.end()
    return result


@atexit.register
def _end_idle() -> None:
    for worker in (worker for workers in _idle.values() for worker in workers):
        worker.end()


class _Worker:
    def __init__(self) -> None:
        self.socket, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-u", "-m", "waypost.feeds.step_worker", str(theirs.fileno())]
            # In a group of its own, so that what a step has started ends with it.
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], process_group=0
            )
        self.socket.send(sys.path)

    def run(self, job: dict[str, Any]) -> tuple[dict[str, str], Any]:
        deadline, step = time.monotonic() + job["seconds"], Path(job["steps"][0]).name
        try:
            self.socket.send(job)
            while self.socket.poll(max(0, deadline - time.monotonic())):
                match self.socket.recv():
                    case "at", label:
                        step = label
                    case "failed", error:
                        raise RefusedError(f"The step {step} failed: {error}")
                    case "done", (said, feed):
                        return said, feed
        except EOFError, OSError:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
            code = self.process.returncode or 0
            how = f"was killed by signal {-code}" if code < 0 else f"ended its process with code {code}"
            raise RefusedError(f"The step {step} {how}.") from None
        raise RefusedError(f"The step {step} did not finish within `step_seconds` ({job['seconds']:g}).")

    def end(self) -> None:
        self.socket.close()
        with suppress(ProcessLookupError, PermissionError):
            if self.process.returncode is None:
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
