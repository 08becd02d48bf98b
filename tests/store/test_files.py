import subprocess
import sys

import pytest

from waypost.store.files import as_json, replace_file, scratch_folder

KILLED_WHILE_WORKING = """
import os, signal, sys
from pathlib import Path
from waypost.paths import Home
from waypost.store.files import scratch_folder
with scratch_folder(Home(Path(sys.argv[1]))) as folder:
    (folder / "big").touch()
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_killed_tasks_scratch_goes_and_a_live_ones_stays(home):
    with scratch_folder(home) as live:
        subprocess.run([sys.executable, "-c", KILLED_WHILE_WORKING, home.root], check=False)
        assert len(list(home.work.iterdir())) == 2
        with scratch_folder(home) as new:
            assert set(home.work.iterdir()) == {live, new}


def test_a_reader_of_the_old_file_is_undisturbed_and_a_failed_write_changes_nothing(home):
    target = home.data / "stats.json"
    replace_file(home, target, as_json([1]))
    with target.open() as reader:
        replace_file(home, target, as_json([2]))
        assert "1" in reader.read()
    with pytest.raises(ValueError, match="JSON"):
        replace_file(home, target, as_json([float("nan")]))
    assert "2" in target.read_text()
    assert list(home.data.iterdir()) == [target]
