"""The evidence of trip updates: the last prediction before a call leaves the feed."""

import numpy as np
from google.transit.gtfs_realtime_pb2 import TripDescriptor

from waypost.archives.ledger import Ledger
from waypost.formats.realtime_tables import Numbers
from waypost.realtime.carrying import carry
from waypost.realtime.resolving import NO_DATA, SKIPPED, Calls, Updates
from waypost.realtime.runs import CALLED_OFF

# A call that leaves the feed longer than this before it is due was given up, and not made.
_EARLY_SECONDS = 90
# A prediction from longer before the call than this is a guess.
_FRESH_SECONDS = 420


def note(ledger: Ledger, updates: Updates, following: Numbers) -> None:
    """`following` has the time of the feed's next news after each message, or NaN if an outage comes first."""
    trips, schedule = updates.trips, ledger.schedule
    runs, is_off = ledger.numbers_of(trips), np.isin(updates.relationship, CALLED_OFF)
    is_running, given = (runs >= 0) & ~is_off, updates.calls
    _note_last_words(ledger, updates, runs, is_off)

    # Most feeds name every call that is ahead, which leaves nothing to carry on.
    patterns, first_named = trips.of_runs("pattern"), np.full(len(runs), -1)
    first_named[given.entity[::-1]] = given.call[::-1]
    ahead = schedule.calls.first[patterns] + schedule.calls.size[patterns] - first_named
    is_sparse = np.where(
        first_named < 0, ~np.isnan(updates.delay), np.bincount(given.entity, minlength=len(runs)) < ahead
    )
    is_sparse = is_running & (patterns >= 0) & (is_sparse | (updates.relationship == TripDescriptor.REPLACEMENT))
    if is_sparse.any():
        carried, is_named = carry(schedule, updates, is_sparse)
        is_ahead = (carried.expected[1] >= trips.sent[carried.entity]) | (carried.relationship == SKIPPED)
        _note_calls(ledger, updates, runs, carried.where(~is_named & is_ahead), following)
    _note_calls(ledger, updates, runs, given.where(is_running[given.entity]), following)


def observed(ledger: Ledger) -> Numbers:
    """The predictions that count as what happened."""
    expected, sent = ledger["expected"], ledger["sent"]
    is_cancelled = np.zeros(len(ledger.runs), bool)
    is_cancelled[[run for run, (_, is_off, _) in ledger.last_words.items() if is_off]] = True
    is_over = expected <= ledger["superseded"] + np.where(is_cancelled[ledger["run"]], 0, _EARLY_SECONDS)
    is_fresh = expected - ledger["measured"] <= _FRESH_SECONDS
    is_made = ~np.isin(ledger["relationship"], (SKIPPED, NO_DATA))
    return np.where((is_over | (expected <= sent)) & is_fresh & is_made, expected, np.nan)


def _note_calls(ledger: Ledger, updates: Updates, runs: Numbers, calls: Calls, following: Numbers) -> None:
    slots = ledger.slots_of(runs[calls.entity], calls.call, calls.sequence, calls.stop)
    # Of all that these messages say of a call, only the last word counts.
    is_stated = ~np.isnan(calls.expected)
    rows = np.unique(np.concatenate([_last(slots, is_said, ledger.size) for is_said in (*is_stated, slots >= 0)]))
    calls, slots = calls.where(rows), slots[rows]
    sent = updates.trips.sent[calls.entity]
    is_news = ~(sent < np.fmax(*ledger["sent"][:, slots]))
    calls, slots, sent = calls.where(is_news), slots[is_news], sent[is_news]

    ledger["relationship"][slots], ledger["stop"][slots] = calls.relationship, calls.stop
    told = {"measured": updates.trips.measured[calls.entity], "sent": sent}
    told["superseded"] = following[updates.trips.entities.owner[calls.entity]]
    for event, (planned, expected) in enumerate(zip(calls.planned, calls.expected, strict=True)):
        is_said = ~np.isnan(expected)
        for name, values in (told | {"planned": planned, "expected": expected}).items():
            ledger[name][event, slots[is_said]] = values[is_said]


def _last(keys: Numbers, is_said: Numbers, size: int) -> Numbers:
    last, rows = np.full(size, -1, np.int32), np.flatnonzero(is_said)
    last[keys[rows]] = rows
    return np.asarray(last[last >= 0])


def _note_last_words(ledger: Ledger, updates: Updates, runs: Numbers, is_off: Numbers) -> None:
    rows = _last(runs, runs >= 0, len(ledger.runs))
    vehicles = updates.trips.entities["trip_update.vehicle.id"].take(rows).to_pylist()
    for run, sent, off, vehicle in zip(
        runs[rows].tolist(), updates.trips.sent[rows].tolist(), is_off[rows].tolist(), vehicles, strict=True
    ):
        before = ledger.last_words.get(run, (0.0, False, None))
        if sent >= before[0]:
            ledger.last_words[run] = sent, off, vehicle or before[2]
