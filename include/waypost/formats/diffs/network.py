"""Stops and routes as riders know them, whatever their ids."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from waypost.distances import metres_between
from waypost.formats.diffs.pairing import Pairing
from waypost.formats.gtfs import cells
from waypost.formats.gtfs.encoded import Encoded, Hashes
from waypost.words import counted

# Below this a stop was surveyed again.
_MOVED_METRES = 10
SAME_PLACE_METRES = 250
_MAX_NAMESAKES = 2500


class Stop(NamedTuple):
    id: str
    name: str
    platform: str | None
    code: str | None
    type: int
    lat: float | None
    lon: float | None

    @property
    def place(self) -> tuple[object, ...]:
        return self.type, *(None if degrees is None else round(degrees, 5) for degrees in (self.lat, self.lon))

    @property
    def is_placed(self) -> bool:
        return self.lat is not None and self.lon is not None

    @property
    def label(self) -> str:
        return f"{self.name}, platform {self.platform}" if self.platform else self.name

    def metres_to(self, other: Stop) -> float:
        if self.lat is None or self.lon is None or other.lat is None or other.lon is None:
            return 0
        return metres_between(self.lon, self.lat, other.lon, other.lat)


class Route(NamedTuple):
    id: str
    short_name: str | None
    long_name: str | None
    type: str | None
    agency: str | None

    @property
    def label(self) -> str:
        return " ".join(dict.fromkeys(filter(None, (self.short_name, self.long_name)))) or self.id


@dataclass(frozen=True)
class Paired:
    changes: dict[str, Any]
    # For each row of the old and the new file, a number that is the same for what riders cannot tell apart.
    tokens: tuple[Hashes, Hashes]
    labels: tuple[list[str], list[str]]
    remarks: Sequence[str] = ()


def pair_stops(old_table: Encoded, new_table: Encoded) -> Paired:
    old, new = stops_in(old_table), stops_in(new_table)
    pairing = stop_pairing(old, new)
    # Entrances and the nodes of pathways are not where anyone waits.
    pairs = [(old[was], new[now]) for was, now in pairing.pairs() if new[now].type < 2]
    changes = {
        "added": [_told(new[one]) for one in pairing.new if new[one].type < 2],
        "removed": [_told(old[one]) for one in pairing.old if old[one].type < 2],
        "renamed": [_told(now) | {"was": was.label} for was, now in pairs if was.label != now.label],
        "moved": [
            _told(now) | {"metres": round(metres)}
            for was, now in pairs
            if (metres := was.metres_to(now)) >= _MOVED_METRES
        ],
    }
    placed = Counter((was.is_placed, now.is_placed) for was, now in pairs)
    remarks = [
        f"{counted(placed[change], 'stop')} {verb} a position."
        for change, verb in (((True, False), "lost"), ((False, True), "gained"))
        if placed[change]
    ]
    return replace(_paired(changes, pairing, old, new, lambda stop: (stop.label, stop.place)), remarks=remarks)


def stop_pairing(old: list[Stop], new: list[Stop]) -> Pairing:
    pairing = Pairing(len(old), len(new))
    pairing.by_each(
        old,
        new,
        lambda stop: (stop.id, stop.label, stop.place),
        lambda stop: (stop.label, stop.code, stop.place),
        lambda stop: (stop.label, stop.place),
        lambda stop: (stop.id, stop.name),
        lambda stop: (stop.id, stop.place),
        lambda stop: stop.place if stop.lat else None,
        lambda stop: stop.code and (stop.code, stop.name, stop.type),
    )
    for key in (lambda stop: stop.id, lambda stop: stop.code, lambda stop: (stop.name.casefold(), stop.type)):
        _pair_nearest(pairing, old, new, key)
    return pairing


def pair_routes(old_tables: tuple[Encoded, Encoded], new_tables: tuple[Encoded, Encoded]) -> Paired:
    """Each side is its routes and its agencies."""
    old, new = routes_in(*old_tables), routes_in(*new_tables)
    pairing = route_pairing(old, new)
    changes = {
        "added": [_told(new[one]) for one in pairing.new],
        "removed": [_told(old[one]) for one in pairing.old],
        "renamed": [
            _told(new[now]) | {"was": old[was].label}
            for was, now in pairing.pairs()
            if old[was].label != new[now].label
        ],
    }
    return _paired(changes, pairing, old, new, lambda route: (route.label, route.type, route.agency))


def route_pairing(old: list[Route], new: list[Route]) -> Pairing:
    pairing = Pairing(len(old), len(new))
    pairing.by_each(
        old,
        new,
        lambda route: route,
        lambda route: route[1:],
        lambda route: (route.label, route.type),
        lambda route: route.short_name and (route.id, route.short_name),
        lambda route: route.short_name and (route.short_name, route.type, route.agency),
        lambda route: route.long_name and (route.id, route.long_name),
        lambda route: route.long_name and (route.long_name, route.type, route.agency),
    )
    # An id says that a route was renamed only in a feed that keeps its ids.
    if keeps_ids([(old[was].id, new[now].id) for was, now in pairing.pairs()]):
        pairing.by_each(old, new, lambda route: (route.id, route.type))
    return pairing


def keeps_ids(pairs: list[tuple[str, str]]) -> bool:
    return 2 * sum(was == now for was, now in pairs) >= len(pairs)


def stops_in(table: Encoded) -> list[Stop]:
    positions = (
        cells.typed(axis, table[axis].values).take(table[axis].codes).to_pylist() for axis in ("stop_lat", "stop_lon")
    )
    texts = table.records("stop_id", "stop_name", "platform_code", "stop_code")
    return [
        Stop(key or "", name or key or "", platform, code, *numbers)
        for (key, name, platform, code), *numbers in zip(
            texts, table.integers("location_type", 0).tolist(), *positions, strict=True
        )
    ]


def routes_in(routes: Encoded, agencies: Encoded) -> list[Route]:
    names = dict(agencies.records("agency_id", "agency_name"))
    return [
        Route(key or "", short_name, long_name, kind, names.get(agency) if len(names) > 1 else None)
        for key, short_name, long_name, kind, agency in routes.records(
            "route_id", "route_short_name", "route_long_name", "route_type", "agency_id"
        )
    ]


def _pair_nearest(pairing: Pairing, old: list[Stop], new: list[Stop], key: Any) -> None:
    groups: dict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (stops, free) in enumerate(((old, pairing.old), (new, pairing.new))):
        for one in free.tolist():
            groups[key(stops[one])][side].append(one)
    groups.pop(None, None)
    candidates = sorted(
        (old[was].metres_to(new[now]), old[was].id, new[now].id, was, now)
        for olds, news in groups.values()
        if len(olds) * len(news) <= _MAX_NAMESAKES
        for was in olds
        for now in news
    )
    chosen: dict[int, int] = {}
    taken = set()
    for metres, _, _, was, now in candidates:
        if metres <= SAME_PLACE_METRES and was not in chosen and now not in taken:
            chosen[was] = now
            taken.add(now)
    pairing.add(list(chosen), list(chosen.values()))


def _told(thing: Stop | Route) -> dict[str, Any]:
    return {"id": thing.id, "name": thing.label}


def _paired(changes: dict[str, list[dict[str, Any]]], pairing: Pairing, old: Any, new: Any, identity: Any) -> Paired:
    before = [hash(identity(thing)) % 2**64 for thing in old]
    partners = zip(new, pairing.partners.tolist(), strict=True)
    after = [before[was] if was >= 0 else hash(identity(thing)) % 2**64 for thing, was in partners]
    listed = {kind: sorted(found, key=lambda one: (natural(one["name"]), one["id"])) for kind, found in changes.items()}
    tokens = np.array(before, np.uint64), np.array(after, np.uint64)
    return Paired(listed, tokens, ([thing.label for thing in old], [thing.label for thing in new]))


def natural(name: str) -> tuple[int, str]:
    """Line 2 before line 10."""
    digits = name[: len(name) - len(name.lstrip("0123456789"))][:9]
    return int(digits) if digits else 10**9, name
