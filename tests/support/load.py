"""A machine with no core to spare."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager


@contextmanager
def busy_cores():
    with ExitStack() as stack:
        for _ in range(min(2, os.cpu_count())):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        yield
