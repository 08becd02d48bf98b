"""Child processes that do not outlive their command."""

import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress

import psutil

_GRACE_SECONDS = 15


def run_in_foreground(command: list[str], environment: Mapping[str, str], grace: float = _GRACE_SECONDS) -> int:
    """The exit code, which is 0 if this process was asked to stop."""
    child = subprocess.Popen(command, env=environment)
    try:
        return child.wait()
    except KeyboardInterrupt:
        return 0
    finally:
        stop_all([child], grace)


def stop_all(children: Iterable[subprocess.Popen[bytes]], grace: float = _GRACE_SECONDS) -> None:
    stop_processes([child.pid for child in children if child.poll() is None], grace)


def stop_processes(children: Iterable[int], grace: float = _GRACE_SECONDS) -> None:
    """Ask the children to end, then kill whatever is left of them and their descendants."""
    running = [psutil.Process(pid) for pid in children]
    descendants = []
    for process in running:
        with suppress(psutil.NoSuchProcess):
            descendants += process.children(recursive=True)
            process.terminate()
    _, stubborn = psutil.wait_procs(running, timeout=grace)
    for process in stubborn + descendants:
        with suppress(psutil.NoSuchProcess):
            process.kill()
