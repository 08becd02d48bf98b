"""Each tutorial, run as printed. A `text` block after an `sh` block has lines that it prints, with … for any text."""

import os
import re
import subprocess

import pytest

from support.command import SCRIPT
from waypost.paths import DEPLOYMENT

pytestmark = pytest.mark.long

STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)


@pytest.mark.parametrize("name", ["publish-a-feed", "improve-the-map", "overture-in-postgis", "on-time-figures"])
def test_its_commands_print_what_it_shows(waypost, name):
    page = (DEPLOYMENT / f"docs/tutorials/{name}.md").read_text()
    steps = STEP.findall(page)
    assert page.count("```") == 2 * sum(1 + bool(shown) for _, shown in steps) > 0, "a block is never checked"
    environment = waypost.environment | {"PATH": f"{SCRIPT.parent}{os.pathsep}{os.environ['PATH']}"}
    for commands, shown in steps:
        ran = subprocess.run(
            ["bash", "-ec", commands],
            cwd=waypost.folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert ran.returncode == ("# exits with 1" in commands), f"{commands}\n{ran.stdout}"
        printed = (" ".join(line.split()) for line in ran.stdout.splitlines())
        for line in shown.splitlines():
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
            assert line == "…" or any(re.fullmatch(pattern, one) for one in printed), f"{line}\n{ran.stdout}"
    assert not waypost.processes()
