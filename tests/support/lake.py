"""A small network with a station, a loop, a shuttle and a night bus, and realtime about it in protobuf's text form."""

from datetime import datetime
from zoneinfo import ZoneInfo

from support.feeds import realtime

ZONE = ZoneInfo("Europe/Zurich")
DAY = "2026-06-01"
_CALLS = {
    "T1": "A1 08:00, B 08:10, C 08:20, D 08:30, E 08:40",
    "T2": "A1 08:30, B 08:40, C 08:50, D 09:00, E 09:10",
    "LOOP": "A1 10:00, B 10:10, C 10:20, B 10:30, A1 10:40",
    "SHUTTLE": "D 00:00, E 00:10",
    "NIGHT": "A1 23:50, B 24:10, C 26:30, D 27:30",
}
LAKE = {
    "agency.txt": "agency_id,agency_name,agency_url,agency_timezone\nL,Lake Buses,https://example.org,Europe/Zurich\n",
    "stops.txt": "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station\n"
    "A,Harbour,47.5,8.5,1,\nA1,Harbour,47.5,8.5,,A\nA2,Harbour,47.5,8.5001,,A\n"
    "B,Mill,47.51,8.5,,\nC,Church,47.52,8.5,,\nD,School,47.53,8.5,,\nE,Wood,47.54,8.5,,\n",
    "routes.txt": "route_id,agency_id,route_short_name,route_type\nR1,L,1,3\nR2,L,2,3\n",
    "trips.txt": "route_id,service_id,trip_id,direction_id\n"
    "R1,daily,T1,0\nR1,daily,T2,0\nR2,daily,LOOP,0\nR2,daily,SHUTTLE,1\nR2,daily,NIGHT,0\n",
    "stop_times.txt": "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n"
    + "".join(
        f"{trip},{when}:00,{when}:00,{stop},{10 * nth}\n"
        for trip, calls in _CALLS.items()
        for nth, (stop, when) in enumerate(map(str.split, calls.split(", ")), 1)
    ),
    "frequencies.txt": "trip_id,start_time,end_time,headway_secs\nSHUTTLE,12:00:00,13:00:00,1200\n",
    "calendar.txt": "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n"
    "daily,1,1,1,1,1,1,1,20260101,20991231\n",
}


def moment(text):
    """`08:00` is on `DAY`."""
    given = datetime.fromisoformat(text if "-" in text else f"{DAY} {text}")
    return given if given.tzinfo else given.replace(tzinfo=ZONE)


def at(text):
    return int(moment(text).timestamp())


def update(trip, *calls, more=""):
    """`trip` is an id, or a whole descriptor."""
    descriptor = trip if ":" in trip else f'trip_id: "{trip}"'
    listed = " ".join(f"stop_time_update {{ {call} }}" for call in calls)
    return f'entity {{ id: "u" trip_update {{ trip {{ {descriptor} }} {listed} {more} }} }}'


def vehicle(name, trip, lat, lon=8.5, more=""):
    position = f"position {{ latitude: {lat} longitude: {lon} }}"
    about = f'trip {{ trip_id: "{trip}" }} vehicle {{ id: "{name}" }}'
    return f'entity {{ id: "{name}" vehicle {{ {about} {position} {more} }} }}'


def late(sequence, seconds):
    return f"stop_sequence: {sequence} departure {{ delay: {seconds} }}"


def leaves(stop, when):
    return f'stop_id: "{stop}" departure {{ time: {at(when)} }}'


def message(when, *entities):
    return realtime(" ".join(entities), at(when))
