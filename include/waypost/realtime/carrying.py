"""From the calls that an update names to all the calls of its trip, as the reference has delays carry on."""

import numpy as np
from google.transit.gtfs_realtime_pb2 import TripDescriptor

from waypost.formats.realtime_tables import Numbers
from waypost.realtime.resolving import NO_DATA, SKIPPED, Calls, Updates, planned_times
from waypost.realtime.schedule import Schedule

# Added for each entity, so that one running maximum serves them all.
_APART = 1e10


def carry(schedule: Schedule, updates: Updates, is_wanted: Numbers) -> tuple[Calls, Numbers]:
    """Every scheduled call of the wanted entities, in order, and whether each was named."""
    patterns, given = updates.trips.of_runs("pattern"), updates.calls
    sizes = np.where(is_wanted, schedule.calls.size[patterns], 0)
    entity, firsts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    to_row = firsts - schedule.calls.first[patterns]
    rows = np.arange(len(entity))
    calls = rows - to_row[entity]
    planned = planned_times(schedule, calls, updates.trips.of_runs("base")[entity])

    given = given.where(is_wanted[given.entity] & (given.call >= 0))
    named, is_named = given.call + to_row[given.entity], np.zeros(len(rows), bool)
    is_named[named] = True
    stops, expected = schedule.calls.stop[calls].astype(np.int64), np.full(planned.shape, np.nan)
    # A replacement names its whole journey.
    relationship = np.where((updates.relationship == TripDescriptor.REPLACEMENT)[entity], SKIPPED, 0)
    stops[named], relationship[named], expected[:, named] = given.stop, given.relationship, given.expected
    expected[:, (relationship == SKIPPED) | (relationship == NO_DATA)] = np.nan

    delays = expected - planned
    delay = np.where(np.isnan(delays[1]), delays[0], delays[1])
    is_own = ~np.isnan(delay)
    is_source = is_own | (relationship == NO_DATA)
    starts = firsts[sizes > 0]
    delay[starts] = np.where(is_source[starts], delay[starts], updates.delay[sizes > 0])
    is_source[starts] = True
    carried = planned + delay[np.maximum.accumulate(np.where(is_source, rows, 0))]
    carried[:, relationship == SKIPPED] = np.nan

    # What is carried on gives way to a later time of the vendor's. Then nothing may run backwards.
    offsets, stated = np.repeat(entity * _APART, 2), expected.T.ravel()
    limits = np.fmin.accumulate((stated + offsets)[::-1])[::-1] - offsets
    times = np.where(np.isnan(stated), carried.T.ravel(), stated)
    times = np.where(times > limits, np.where(np.isnan(stated), limits, times), times)
    times = np.where(np.isnan(times), np.nan, np.fmax.accumulate(times + offsets) - offsets)
    found = Calls(entity, calls, schedule.calls.sequence[calls], stops, relationship, planned, times.reshape(-1, 2).T)
    return found, is_named


def has_passed(calls: Calls) -> Numbers:
    """The calls without a prediction that are planned after a later call is expected, as on a trip that runs early."""
    offsets = calls.entity * _APART
    later = np.fmin.accumulate((calls.expected[0] + offsets)[::-1])[::-1] - offsets
    return np.asarray(np.isnan(calls.expected[1]) & (calls.relationship == 0) & (calls.planned[1] > later))
