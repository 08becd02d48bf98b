"""One service day's runs and calls, with the last that was said of each. It grows as messages are read."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from waypost.formats.realtime_tables import Numbers
from waypost.realtime.resolving import Named, planned_times
from waypost.realtime.runs import Run, scheduled_run
from waypost.realtime.schedule import Schedule

_WHOLE = ("run", "call", "sequence", "stop", "relationship")
# These have a value for the arrival and one for the departure: the last prediction, when it was measured and last sent,
# and when the feed next sent news.
_TIMES = ("planned", "expected", "measured", "sent", "superseded")


class Ledger:
    """A call of a run is a place in `slots`. A run's scheduled calls lie together."""

    def __init__(self, schedule: Schedule, day: date) -> None:
        self.schedule, self.day = schedule, day
        self.runs: list[Run] = []
        self.size, self.firsts = 0, list[int]()
        self.slots: dict[str, Numbers] = {name: np.zeros(0, np.int32) for name in _WHOLE}
        self.slots |= {name: np.zeros((2, 0)) for name in _TIMES}
        # By run, what its last update said: when it was sent, whether it is cancelled, and its vehicle.
        self.last_words: dict[int, tuple[float, bool, str | None]] = {}
        self._numbers: dict[str, int] = {}
        self._own_calls: dict[tuple[int, str, int], int] = {}
        trips = schedule.trips_on(day)
        self._enter([scheduled_run(schedule, trip, day, start) for trip in trips for start in schedule.starts_of(trip)])

    def __getitem__(self, name: str) -> Numbers:
        return self.slots[name][..., : self.size]

    def numbers_of(self, trips: Named) -> Numbers:
        """Each entity's run, or -1 if it has none on this day."""
        new = {run.name: run for run in trips.runs if run.day == self.day and run.name not in self._numbers}
        self._enter(list(new.values()))
        # A vehicle names a duplicate by its new id alone, and may have been heard of first.
        for run in (run for run in trips.runs if run.kind == "Duplicated" and run.day == self.day):
            if self.runs[self._numbers[run.name]].trip is None:
                self._enter([run])
        return np.array([*(self._numbers[run.name] if run.day == self.day else -1 for run in trips.runs), -1])[
            trips.run
        ]

    def slots_of(self, runs: Numbers, calls: Numbers, sequences: Numbers, stops: Numbers) -> Numbers:
        """Of calls that are scheduled, or else have a stop."""
        distinct, places = np.unique(runs, return_inverse=True)
        first_calls = self.schedule.calls.first[[self.runs[run].pattern for run in distinct.tolist()]]
        found = calls + (np.array([self.firsts[run] for run in distinct.tolist()], np.int64) - first_calls)[places]
        if len(own := np.flatnonzero(calls < 0)):
            keys = (runs[own] << 42) + (stops[own] << 20) + (sequences[own] + 1) % 2**20
            _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
            named = zip(*(values[own[firsts]].tolist() for values in (runs, sequences, stops)), strict=True)
            found[own] = np.array([self._own_slot(*one) for one in named])[places]
        return np.asarray(found)

    def _own_slot(self, run: int, sequence: int, stop: int) -> int:
        """One feed may name a call by its sequence, and another by its stop."""
        slot = self._own_calls.get((run, "sequence", sequence)) if sequence >= 0 else None
        at_stop = self._own_calls.get((run, "stop", stop))
        if slot is None and at_stop is not None and min(sequence, self.slots["sequence"][at_stop]) < 0:
            slot = at_stop
        if slot is None:
            slot = self._append(1, run=run, call=-1, sequence=sequence, stop=stop)
        self.slots["sequence"][slot] = max(sequence, self.slots["sequence"][slot])
        self._own_calls[run, "sequence", sequence] = self._own_calls[run, "stop", stop] = slot
        return slot

    def _enter(self, runs: Sequence[Run]) -> None:
        if not runs:
            return
        known, patterns = self.schedule.calls, np.array([run.pattern for run in runs])
        sizes, numbers = known.size[patterns], np.arange(len(runs))
        owner, firsts = np.repeat(numbers, sizes), np.cumsum(sizes) - sizes
        calls = np.arange(len(owner)) + (known.first[patterns] - firsts)[owner]
        planned = planned_times(self.schedule, calls, np.array([run.base for run in runs])[owner])
        given = {"call": calls, "sequence": known.sequence[calls], "stop": known.stop[calls], "planned": planned}
        self.firsts += (firsts + self._append(len(owner), run=owner + len(self.runs), **given)).tolist()
        self._numbers |= {run.name: number for number, run in enumerate(runs, len(self.runs))}
        self.runs += runs

    def _append(self, count: int, **values: Any) -> int:
        first, self.size = self.size, self.size + count
        for name, old in self.slots.items():
            if self.size > old.shape[-1]:
                self.slots[name] = np.full(
                    (*old.shape[:-1], self.size + self.size // 4), 0 if name in _WHOLE else np.nan, old.dtype
                )
                self.slots[name][..., :first] = old[..., :first]
        for name, value in values.items():
            self.slots[name][..., first : self.size] = value
        return first
