"""Invented realtime for any timetable: vehicles that run a little late, and the messages that tell of them."""

from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa

from waypost.archives.ledger import Ledger
from waypost.formats.realtime_tables import Numbers, handler
from waypost.realtime.schedule import Schedule

_ANNOUNCED_SECONDS = 120
_DWELL_SECONDS = 15
_CANCELLED = 3


class Journeys:
    """One day's. The rush hours are later than the rest, and one trip in fifty is cancelled."""

    def __init__(self, schedule: Schedule, day: date, seed: int = 1) -> None:
        self.ledger = ledger = Ledger(schedule, day)
        random, runs, planned = np.random.default_rng([seed, day.toordinal()]), ledger["run"], ledger["planned"]
        self.firsts = np.array(ledger.firsts, int)
        self.lasts = np.append(self.firsts[1:], ledger.size) - 1
        hours = (planned[0] - schedule.origin(day)) / 3600
        rush = np.exp(-((hours - 8) ** 2)) + np.exp(-((hours - 17.5) ** 2))
        slowing = np.cumsum(
            random.normal(4, 12, ledger.size).clip(-15) + rush * random.uniform(0, 45, len(self.firsts))[runs]
        )
        delays = slowing - slowing[self.firsts][runs] + random.exponential(50, len(self.firsts))[runs]
        self.arrivals = np.round(planned[0] + delays)
        self.departures = np.maximum(np.round(planned[1] + delays), self.arrivals + _DWELL_SECONDS)
        self.is_cancelled = random.random(len(self.firsts)) < 0.02
        self.trip_ids = pa.array([run.trip_id for run in ledger.runs], pa.string())
        self.day, self._noise = f"{day:%Y%m%d}", random.normal(0, 0.05, len(self.firsts))

    def times(self, seconds: int) -> range:
        """Those of its messages."""
        return range(int(self.arrivals.min()) - _ANNOUNCED_SECONDS, int(self.departures.max()) + 2 * seconds, seconds)

    def trip_updates(self, now: int) -> bytes:
        runs, nexts = self._running(now)
        counts = np.where(self.is_cancelled[runs], 0, self.lasts[runs] + 1 - nexts)
        bounds = np.append(0, np.cumsum(counts))
        slots = np.arange(bounds[-1]) + np.repeat(nexts - bounds[:-1], counts)
        # The further ahead, the less right.
        error = np.round(np.maximum(0, self.arrivals[slots] - now - 60) * np.repeat(self._noise[runs], counts))
        calls = _struct(
            stop_sequence=self.ledger["sequence"][slots].astype(np.uint32),
            stop_id=self.ledger.schedule.stops.texts.take(self.ledger["stop"][slots]),
            arrival=_struct(time=(self.arrivals[slots] + error).astype(np.int64)),
            departure=_struct(time=(self.departures[slots] + error).astype(np.int64)),
        )
        updates = pa.ListArray.from_arrays(bounds.astype(np.int32), calls)
        return self._message(now, runs, trip_update=_struct(trip=self._trips(runs), stop_time_update=updates))

    def vehicle_positions(self, now: int) -> bytes:
        """Coordinates alone, as most buses send."""
        runs, nexts = self._running(now)
        runs, nexts = runs[~self.is_cancelled[runs]], nexts[~self.is_cancelled[runs]]
        before, stops = np.maximum(nexts - 1, self.firsts[runs]), self.ledger.schedule.stops
        share = ((now - self.departures[before]) / np.maximum(1, self.arrivals[nexts] - self.departures[before])).clip(
            0, 1
        )
        ends = self.ledger["stop"][before], self.ledger["stop"][nexts]
        lon, lat = (
            (axis[ends[0]] * (1 - share) + axis[ends[1]] * share).astype(np.float32) for axis in (stops.lon, stops.lat)
        )
        vehicle = _struct(
            trip=self._trips(runs),
            position=_struct(latitude=lat, longitude=lon),
            timestamp=np.full(len(runs), now, np.uint64),
            vehicle=_struct(id=pa.array([f"bus-{run}" for run in runs], pa.string())),
        )
        return self._message(now, runs, vehicle=vehicle)

    def write(self, folder: Path, seconds: int, feeds: tuple[str, ...] = ("trip_updates", "vehicle_positions")) -> None:
        for feed in feeds:
            (folder / feed).mkdir(parents=True, exist_ok=True)
            for now in self.times(seconds):
                (folder / feed / f"{now}.pb").write_bytes(getattr(self, feed)(now))

    def _running(self, now: int) -> tuple[Numbers, Numbers]:
        """The runs that are under way, and each one's first call that it has not left."""
        runs = np.flatnonzero(
            (self.arrivals[self.firsts] - _ANNOUNCED_SECONDS <= now) & (now <= self.departures[self.lasts])
        )
        sizes = self.lasts[runs] + 1 - self.firsts[runs]
        starts = np.cumsum(sizes) - sizes
        has_left = self.departures[np.arange(sizes.sum()) + np.repeat(self.firsts[runs] - starts, sizes)] < now
        return runs, self.firsts[runs] + (np.add.reduceat(has_left, starts, dtype=int) if len(runs) else runs)

    def _trips(self, runs: Numbers) -> pa.Array:
        relationship = np.where(self.is_cancelled[runs], _CANCELLED, 0).astype(np.int32)
        dates = pa.array([self.day] * len(runs), pa.string())
        return _struct(trip_id=self.trip_ids.take(runs), start_date=dates, schedule_relationship=relationship)

    def _message(self, now: int, runs: Numbers, **part: pa.Array) -> bytes:
        entities = pa.ListArray.from_arrays([0, len(runs)], _struct(id=self.trip_ids.take(runs), **part))
        header = _struct(gtfs_realtime_version=["2.0"], timestamp=np.array([now], np.uint64))
        return bytes(
            handler().record_batch_to_array(pa.record_batch({"header": header, "entity": entities}))[0].as_py()
        )


def _struct(**fields: object) -> pa.Array:
    return pa.StructArray.from_arrays(
        [one if isinstance(one, pa.Array) else pa.array(one) for one in fields.values()], list(fields)
    )
