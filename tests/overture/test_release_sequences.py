"""Random release sequences of points, lines and polygons, with rollbacks, and a kill at every checkpoint."""

from contextlib import suppress
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import shapely

from support.overture import OvertureJob, assert_changes, current, rows_of
from support.places import AREA, Overture, PlacesJob, release_name
from waypost.errors import RefusedError
from waypost.lifecycle import drafts, publishing
from waypost.overture import finishing, loading
from waypost.overture.load import Load
from waypost.paths import Home
from waypost.samples.overture_world import QUIET_MONTH, REALISTIC_MONTH, Churn
from waypost.store.migrations import migrate


class Killed(BaseException):
    pass


class Killer:
    """Ends a run the first time that it reaches each point. As after a real kill, open transactions roll back."""

    def __init__(self, monkeypatch):
        self.reached, self.armed = set(), True
        points = {
            (drafts, "checkpoint"): lambda _, generation, step, __, unit=0: (generation, step, unit),
            (loading, "checkpoint"): lambda _, generation, step, __, unit=0: (generation, step, unit),
            (Load, "_restart"): lambda load, _: load.generation.attempt,
            (finishing, "_close_rows"): lambda *_: None,
            (publishing, "move"): lambda *_: None,
        }
        for (owner, name), point in points.items():
            monkeypatch.setattr(owner, name, self._deadly(getattr(owner, name), name, point))

    def _deadly(self, function, name, point):
        def wrapper(*arguments):
            self._die_once((name, "before", point(*arguments)))
            result = function(*arguments)
            if name != "checkpoint":
                self._die_once((name, "after", point(*arguments)))
            return result

        return wrapper

    def _die_once(self, point):
        if self.armed and point not in self.reached:
            self.reached.add(point)
            raise Killed


def publish_something(overture, random):
    churn = random.choice(
        [
            QUIET_MONTH,
            replace(QUIET_MONTH, restamped=True),
            REALISTIC_MONTH,
            REALISTIC_MONTH,
            Churn(renamed=0.8),
            Churn(rescored=0.05),
        ]
    )

    def cross_and_take_down(places):
        places["lon"][random.sample(range(len(places)), 6)] = [8.2, 8.2, 8.2, 8.45, 8.45, -70]
        return places

    base = overture.latest
    event = random.choice(["month", "month", "month", "takedown", "patch", "lying", "no changelog"])
    overture.next_month(churn, cross_and_take_down, changelog=event != "no changelog")
    if event == "takedown":
        overture.mirror.publish(overture.latest, np.delete(overture.places, [1, 2]))
    if event == "lying":
        overture.changelog_file("data_changed").unlink()
    if event == "patch":
        patch = release_name(overture.month, 1)
        overture.mirror.publish(patch, overture.places, random.choice([base, overture.latest]))
        overture.latest = patch


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        ("building", 4),
        *(
            pytest.param(*case, marks=pytest.mark.long)
            for case in (("place", 0), ("place", 1), ("place", 2), ("segment", 3), ("segment", 5), ("building", 6))
        ),
    ],
)
def test_the_end_equals_a_fresh_snapshot(database, connection, home, tmp_path, postgres, monkeypatch, kind, seed):
    random, overture = Random(seed), Overture(tmp_path / "mirror", 700, seed + 1, kind=kind)
    make = PlacesJob if kind == "place" else OvertureJob
    job, killer = make(database, connection, home, overture), Killer(monkeypatch)

    def run_until_done(give_up_after=None):
        killer.reached.clear()
        killer.armed, kills = True, 0
        while kills != give_up_after:
            try:
                job.run(release=overture.latest)
                break
            except Killed:
                kills += 1
                job.clean_up()
        killer.armed = False

    def check():
        after, before = (
            rows_of(overture.mirror.release_files(name), shapely.box(*AREA)) if name else {}
            for name in (job.contract.release, job.contract.predecessor)
        )
        job.assert_serves(job.contract.release)
        assert_changes(job, before, after)

    run_until_done()
    for _ in range(5):
        publish_something(overture, random)
        run_until_done(give_up_after=random.choice([None, None, None, 3, 7]))
        check()
        if random.random() < 0.3:
            with suppress(RefusedError):
                job.rollback()
            check()
    run_until_done()

    fresh_database = postgres.ensure_database(f"fresh_{seed}")
    with fresh_database.connect() as fresh:
        migrate(fresh)
        snapshot = make(fresh_database, fresh, Home(tmp_path / "fresh"), overture)
        assert snapshot.run() == "no_predecessor"
        assert current(job) == current(snapshot)
