"""The chain of cached artifacts from source bytes to finished tables. Asking for one builds what it lacks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

from waypost.conflation.verdicts import Verdicts
from waypost.formats.tabular.text import PLAINLY, Reading
from waypost.paths import Home
from waypost.stops import atlas, border, cascade, lines, official, osm_extract, timetable
from waypost.stops.record import Record, Source
from waypost.store.artifacts import Artifact, Artifacts, Facts, artifact_name
from waypost.store.blobs import Blobs
from waypost.store.duck import Duck

_READERS: dict[str, tuple[Sequence[str], Callable[[Duck, Path, Reading], Facts]]] = {
    "atlas": (atlas.TABLES, atlas.read_atlas),
    "gtfs": (timetable.TABLES, timetable.read_timetable),
    "osm": (osm_extract.TABLES, osm_extract.read_osm_extract),
    "border": (border.TABLES, border.read_border),
}
STATIC_ROLES = ("atlas", "gtfs", "border")


def define_macros(duck: Duck) -> None:
    duck.run("conflation/macros")
    duck.run("stops/macros")


def artifacts_in(home: Home) -> Artifacts:
    return Artifacts(home, "stops")


def source_name(role: str, digest: str, reading: Reading) -> str:
    tables, read = _READERS[role]
    return artifact_name(role, [define_macros, read], tables, digest, vars(reading))


def parse_source(home: Home, role: str, digest: str, path: Path | None = None, reading: Reading = PLAINLY) -> Artifact:
    """Preprocess one source, from `path` while its bytes are not yet a blob."""
    tables, read = _READERS[role]

    def build(duck: Duck) -> Facts:
        define_macros(duck)
        return read(duck, path or Blobs(home).intact_path(digest, f"the {role} source"), reading)

    return artifacts_in(home).ensure(source_name(role, digest, reading), tables, build)


@dataclass(frozen=True)
class Chain:
    """Everything that the tables depend on."""

    home: Home
    digests: Mapping[str, str]
    day: date
    border_tolerance_metres: float
    readings: Mapping[str, Reading] = field(default_factory=lambda: dict.fromkeys(_READERS, PLAINLY))
    verdicts: Verdicts = ()

    @classmethod
    def of(cls, home: Home, record: Record) -> Chain:
        return cls.from_sources(home, record.sources, record.day, record.border_tolerance_metres, record.verdicts)

    @classmethod
    def from_sources(
        cls, home: Home, sources: Mapping[str, Source], day: date, tolerance: float, verdicts: Verdicts
    ) -> Chain:
        digests = {role: source.digest for role, source in sources.items()}
        return cls(home, digests, day, tolerance, {role: source.reading for role, source in sources.items()}, verdicts)

    def source(self, role: str) -> Artifact:
        return parse_source(self.home, role, self.digests[role], reading=self.readings[role])

    @cached_property
    def valid_until(self) -> date | None:
        """The next day after which an ATLAS row expires. Until then the day makes no difference."""
        last_days = map(date.fromisoformat, self.source("atlas").facts["last_days"])
        return min((last_day for last_day in last_days if last_day >= self.day), default=None)

    @cached_property
    def names(self) -> dict[str, str]:
        return self.names_until(self.valid_until)

    def names_until(self, valid_until: date | None) -> dict[str, str]:
        names = {role: source_name(role, digest, self.readings[role]) for role, digest in self.digests.items()}
        static = [names[role] for role in STATIC_ROLES], valid_until, self.border_tolerance_metres
        names["official"] = artifact_name("official", [define_macros, official.integrate], official.TABLES, static)
        matched = names["official"], names["osm"], self.verdicts
        names["matches"] = artifact_name("matches", [cascade.match_stops], cascade.TABLES, matched)
        return names | {"lines": artifact_name("lines", [lines.link_lines], lines.TABLES, names["matches"])}

    def official(self) -> Artifact:
        return self._derive(
            "official",
            official.TABLES,
            lambda: [self.source(role) for role in STATIC_ROLES],
            lambda duck: official.integrate(duck, self.day, self.border_tolerance_metres),
        )

    def matches(self) -> Artifact:
        return self._derive(
            "matches",
            cascade.TABLES,
            lambda: [self.official(), self.source("osm")],
            lambda duck: cascade.match_stops(duck, self.verdicts),
        )

    def lines(self) -> Artifact:
        return self._derive(
            "lines", lines.TABLES, lambda: [self.official(), self.source("osm"), self.matches()], lines.link_lines
        )

    def results(self) -> list[Artifact]:
        """The artifacts that hold the 24 tables."""
        return [self.official(), self.source("osm"), self.matches(), self.lines()]

    def _derive(
        self, kind: str, tables: Sequence[str], inputs: Callable[[], list[Artifact]], compute: Callable[[Duck], Facts]
    ) -> Artifact:
        def build(duck: Duck) -> Facts:
            for artifact in inputs():
                artifact.attach(duck)
            define_macros(duck)
            return compute(duck)

        return artifacts_in(self.home).ensure(self.names[kind], tables, build)
