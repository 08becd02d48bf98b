"""An invented transit network whose true matches are known."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from random import Random

from waypost.distances import METRES_PER_DEGREE

_TOWN_PARTS = (
    ("", "Ober", "Unter", "Nieder", "Alt", "Neu", "Hinter", "Vorder", "Mittel", "Klein"),
    ("linden", "eschen", "tannen", "rüti", "mühle", "stein", "hasel", "birken", "moos", "erlen", "lärchen", "weiden"),
    ("bach", "wil", "dorf", "egg", "au", "ried", "berg", "feld", "matt", "brück", "tal", "hofen"),
)
_PLACES = (
    *("Post", "Schule", "Kirche", "Zentrum", "Spital", "Brücke", "Mühle", "Friedhof", "Löwen", "Bären", "Säge"),
    *("Rathaus", "Bad", "Gare", "Château", "Piazza", "Museum", "Markt", "Zoll", "Hafen", "Seilbahn", "Industrie"),
)
_OPERATORS = ("SBB", "PAG", "VBZ", "TPG", "BLS", "TL")
_PLATFORM_COUNTS, _PLATFORM_WEIGHTS = (1, 2, 3, 4, 8), (18, 72, 4.3, 4, 1.7)


@dataclass(frozen=True)
class Size:
    stations: int
    lines: int
    trips_per_line: int
    members_per_route: int

    def times(self, factor: float) -> Size:
        return Size(
            round(self.stations * factor), round(self.lines * factor), self.trips_per_line, self.members_per_route
        )


NATIONAL = Size(stations=26_750, lines=5_100, trips_per_line=336, members_per_route=200)
SMALL = Size(stations=300, lines=40, trips_per_line=32, members_per_route=60)


@dataclass(frozen=True)
class Point:
    lat: float
    lon: float

    def moved(self, north: float, east: float) -> Point:
        per_degree_east = METRES_PER_DEGREE * math.cos(math.radians(self.lat))
        return Point(round(self.lat + north / METRES_PER_DEGREE, 7), round(self.lon + east / per_degree_east, 7))

    def scattered(self, random: Random, mean_metres: float) -> Point:
        deviation = mean_metres / math.sqrt(math.pi / 2)
        return self.moved(random.gauss(0, deviation), random.gauss(0, deviation))


@dataclass(frozen=True)
class Platform:
    sloid: str
    label: str
    position: Point


@dataclass(frozen=True)
class Station:
    number: int
    name: str
    position: Point
    operator: str
    platforms: list[Platform] = field(default_factory=list)

    @property
    def sloid(self) -> str:
        return f"ch:1:sloid:{self.number - 8_500_000 if self.number < 8_600_000 else self.number}"


@dataclass(frozen=True)
class Line:
    route_id: str
    ref: str
    stations: Sequence[Station]
    # Which of a large station's platforms the line uses.
    bay: int

    def calls(self, direction: int) -> list[tuple[Station, Platform]]:
        stations = self.stations[:: -1 if direction else 1]
        return [(stop, stop.platforms[(2 * self.bay + direction) % len(stop.platforms)]) for stop in stations]


@dataclass(frozen=True)
class Network:
    size: Size
    seed: int
    stations: list[Station]
    lines: list[Line]


def invent_network(size: Size, seed: int, places: Sequence[tuple[str, Point]] | None = None) -> Network:
    """Stations stand at the given `places` (name and position), or else in invented towns."""
    random = Random(seed)
    stations = []
    for index, (name, position) in zip(range(size.stations), places or _towns(random), strict=False):
        # Past the 99,999 real numbers, an eighth digit keeps the Swiss prefix.
        number = 8_500_001 + index if index < 99_999 else 85_000_000 + index
        station = Station(number, name, position, _OPERATORS[index // 40 % len(_OPERATORS)])
        platforms = random.choices(_PLATFORM_COUNTS, _PLATFORM_WEIGHTS)[0]
        labelled = platforms > 3 or random.random() < 0.1
        for nth in range(1, platforms + 1):
            label = str(nth) if labelled else ""
            station.platforms.append(Platform(f"{station.sloid}:0:{nth}", label, position.scattered(random, 20)))
        stations.append(station)
    lines = []
    for index in range(size.lines):
        length = random.randint(7, 30)
        start = random.randrange(max(1, len(stations) - length))
        ref = str(index % 900 + 1)
        lines.append(Line(f"92-{ref}-{index // 900}-j27-1", ref, stations[start : start + length], random.randrange(4)))
    return Network(size, seed, stations, lines)


def _towns(random: Random) -> Iterator[tuple[str, Point]]:
    """Streets of stops winding out of each town's centre. A few towns are cities, where they cross."""
    for edition in count():
        names = ["".join(parts).capitalize() + (f" {edition}" if edition else "") for parts in product(*_TOWN_PARTS)]
        random.shuffle(names)
        for town in names:
            centre = Point(random.uniform(46.0, 47.6), random.uniform(6.3, 10.2))
            for nth in range(min(600, int(5 * random.paretovariate(1.3)))):
                street, stop = divmod(nth, len(_PLACES))
                if stop == 0:
                    position, heading = centre.scattered(random, 900), random.uniform(0, math.tau)
                heading += random.gauss(0, 0.3)
                step = random.uniform(150, 550)
                position = position.moved(step * math.cos(heading), step * math.sin(heading))
                yield f"{town}, {_PLACES[stop]}" + (f" {street}" if street else ""), position
