"""What realtime needs of a schedule: its trips and stops, and what became of each vendor's ids."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from waypost.gtfs.reader import open_feed
from waypost.tabular.csv_reader import CsvReader

# {kind: {id: the published id, or None if it was removed}}
IdMap = dict[str, dict[str, str | None]]


@dataclass(frozen=True)
class ScheduleIds:
    trips: frozenset[str]
    stops: frozenset[str]


def read_schedule_ids(path: Path, feed_path: str | None) -> ScheduleIds:
    with open_feed(path, feed_path) as feed:

        def column(name: str, key: str) -> frozenset[str]:
            if name not in feed.files or feed.is_blank(name):
                return frozenset()
            with feed.open(name) as stream:
                reader = CsvReader(stream, f"GTFS {name}", [key])
                batches = reader.batches([reader.header.names.index(key)])
                return frozenset().union(*(batch[0].to_pylist() for batch in batches))

        return ScheduleIds(column("trips.txt", "trip_id"), column("stops.txt", "stop_id"))


def read_id_maps(path: Path) -> dict[str, IdMap]:
    """By schedule feed."""
    maps: dict[str, IdMap] = defaultdict(lambda: defaultdict(dict))
    with path.open("rb") as stream:
        for batch in CsvReader(stream, "The id map", ("feed", "kind", "id", "published_id")).batches():
            for feed, kind, old, new, _ in zip(*(column.to_pylist() for column in batch), strict=True):
                maps[feed][kind][old] = new
    return {feed: dict(kinds) for feed, kinds in maps.items()}
