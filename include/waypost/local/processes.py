"""Child processes that do not outlive their command."""

import subprocess
from collections.abc import Iterable
from contextlib import suppress

import psutil

_GRACE_SECONDS = 15


def stop_all(children: Iterable["subprocess.Popen[bytes]"]) -> None:
    """Ask the children to end, then kill whatever is left of them and their descendants."""
    running = [psutil.Process(child.pid) for child in children if child.poll() is None]
    descendants = []
    for process in running:
        with suppress(psutil.NoSuchProcess):
            descendants += process.children(recursive=True)
            process.terminate()
    _, stubborn = psutil.wait_procs(running, timeout=_GRACE_SECONDS)
    for process in stubborn + descendants:
        with suppress(psutil.NoSuchProcess):
            process.kill()
