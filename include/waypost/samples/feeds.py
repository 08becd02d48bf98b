"""A generated GTFS schedule of any size, and realtime feeds that follow it."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from random import Random

from google.transit.gtfs_realtime_pb2 import FeedMessage

CALLS_PER_TRIP = 25
_TRIPS_PER_ROUTE = 100


@dataclass(frozen=True)
class Schedule:
    trips: int = 300
    seed: int = 1
    # With it, the feed is a later season of the first one: the same agency and stops, with other times.
    starts: date | None = None
    # The seconds of the day at which a trip may leave.
    leaving: range = range(5 * 3600, 25 * 3600)

    @property
    def routes(self) -> int:
        return max(1, self.trips // _TRIPS_PER_ROUTE)

    def stops_of(self, trip: int) -> range:
        """Neighbouring routes share half of their stops."""
        first = trip % self.routes * (CALLS_PER_TRIP // 2)
        return range(first, first + CALLS_PER_TRIP)

    def write(self, path: Path) -> None:
        random, stops = Random(self.seed), range(self.stops_of(self.routes - 1).stop)
        files: dict[str, tuple[str, Iterable[str]]] = {
            "agency": (
                "agency_id,agency_name,agency_url,agency_timezone",
                [f"A,Sample Transit {self.seed},https://example.org,Europe/Zurich"],
            ),
            "calendar": (
                "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date",
                [f"daily,1,1,1,1,1,1,1,{self.starts or date(2026, 1, 1):%Y%m%d},20361231"],
            ),
            "stops": (
                "stop_id,stop_name,stop_lat,stop_lon",
                (f"S{stop},Stop {stop},{_position(stop, random)}" for stop in stops),
            ),
            "routes": (
                "route_id,agency_id,route_short_name,route_type",
                (f"R{route},A,{route + 1},3" for route in range(self.routes)),
            ),
            "trips": (
                "route_id,service_id,trip_id,direction_id",
                (f"R{trip % self.routes},daily,{_trip_id(trip)},{trip % 2}" for trip in range(self.trips)),
            ),
            "stop_times": (
                "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type,shape_dist_traveled,timepoint",
                self._stop_times(Random(str(self.starts)) if self.starts else random),
            ),
        }
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, (header, rows) in files.items():
                with io.TextIOWrapper(archive.open(f"{name}.txt", "w", force_zip64=True), "utf-8") as stream:
                    stream.write(f"{header}\n")
                    stream.writelines(f"{row}\n" for row in rows)

    def trip_updates(self, timestamp: int, running: int = 20, first: int = 0) -> bytes:
        message, random = _message(timestamp), Random(timestamp)
        for trip in range(first, min(first + running, self.trips)):
            update = message.entity.add(id=f"update-{trip}").trip_update
            update.trip.trip_id = _trip_id(trip)
            for stop in self.stops_of(trip)[CALLS_PER_TRIP // 2 :]:
                update.stop_time_update.add(stop_id=f"S{stop}").arrival.delay = random.randrange(300)
        return bytes(message.SerializeToString())

    def vehicle_positions(self, timestamp: int, running: int = 20) -> bytes:
        message, random = _message(timestamp), Random(timestamp)
        for trip in range(min(running, self.trips)):
            vehicle = message.entity.add(id=f"vehicle-{trip}").vehicle
            vehicle.trip.trip_id, vehicle.stop_id = _trip_id(trip), f"S{self.stops_of(trip)[CALLS_PER_TRIP // 2]}"
            vehicle.position.latitude, vehicle.position.longitude = random.uniform(46, 47), random.uniform(7, 9)
        return bytes(message.SerializeToString())

    def _stop_times(self, random: Random) -> Iterator[str]:
        times = [f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}" for second in range(27 * 3600)]
        for trip in range(self.trips):
            second, metres, name = random.choice(self.leaving), 0.0, _trip_id(trip)
            for place, stop in enumerate(self.stops_of(trip), 1):
                yield f"{name},{times[second]},{times[second + 20]},S{stop},{place},0,{metres:.1f},{place % 2}"
                share = random.random()
                second, metres = second + 60 + int(share * 120), metres + 300 + share * 500


def _position(stop: int, random: Random) -> str:
    """The stops go to and fro across the country, so that a bus can make it to the next one."""
    row, place = divmod(stop, 300)
    lat, lon = 46 + row / 250, 7 + (299 - place if row % 2 else place) / 200
    return f"{lat + random.random() / 1000:.6f},{lon + random.random() / 1000:.6f}"


def _trip_id(trip: int) -> str:
    return f"T{trip:07}-daily-2027"


def _message(timestamp: int) -> FeedMessage:
    message = FeedMessage()
    message.header.gtfs_realtime_version, message.header.timestamp = "2.0", timestamp
    return message
