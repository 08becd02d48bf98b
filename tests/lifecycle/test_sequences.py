"""Random days in the life of a feed, against what must hold on each."""

from contextlib import suppress
from random import Random

import pytest

from support.feeds import FEED, column, edited
from waypost.errors import HeldError, RefusedError
from waypost.lifecycle import leaving

CONFIG = 'assets.feed = {}\npipelines.p = { kind = "schedule", slots.schedule = "feed" }'


@pytest.mark.parametrize("seed", range(4))
def test_only_what_passed_or_was_approved_is_served_and_no_run_undoes_a_rollback(desk, seed):
    def push(number, is_moved):
        files = edited(FEED, "stops.txt", "Mill", str(number))
        desk.push("feed", edited(files, "stops.txt", ",47.", ",45.") if is_moved else files)
        return number, is_moved

    def served():
        name, latitude = column(desk.files("p"), "stops", "stop_name", "stop_lat")[2]
        return int(name), latitude.startswith("45")

    desk.configure(CONFIG)
    random, latest = Random(seed), push(0, False)
    desk.run("p")
    history, left, held, is_pinned = [latest], set(), None, False
    for number in range(1, 30):
        action = random.choice(["push", "push", "bad day", "run", "approve", "rollback", "pin", "resume"])
        if action in ("push", "bad day"):
            latest = push(number, history[-1][1] != (action == "bad day"))
        if action in ("push", "bad day", "run"):
            with suppress(HeldError):
                desk.run("p")
            is_new = not is_pinned and latest not in {*left, history[-1]}
            held = latest if is_new and latest[1] != history[-1][1] else None
            history = [*history, latest][-5:] if is_new and not held else history
        elif action == "resume":
            leaving.resume(desk.connection, desk.dataset("p"))
            left, is_pinned = set(), False
        elif action == "approve" and held:
            desk.approve("p")
            history, held = [*history, held][-5:], None
        elif action != "approve" and len(history) > 1:
            desk.rollback("p", pin=action == "pin")
            left, held, is_pinned = {*left, history.pop()}, None, is_pinned or action == "pin"
        else:
            with pytest.raises(RefusedError, match=r"Nothing of|no kept predecessor"):
                desk.approve("p") if action == "approve" else desk.rollback("p")
        assert (served(), desk.status("p")["state"] == "held") == (history[-1], bool(held)), (number, action)
