"""gtfs-rt-aggregator's own steps on a folder of messages. It runs in the Python that has it, with Polars."""

import argparse
import zipfile
from datetime import UTC, date, datetime
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from gtfs_rt_aggregator.fetcher.gtfs_rt import GtfsRtFetcher, row_metadata


def hourly_tables(messages, service):
    for hour, paths in groupby(sorted(messages.iterdir()), lambda path: int(path.stem) // 3600):
        tables = []
        for path in paths:
            message = GtfsRtFetcher.parse_message(path.read_bytes())
            entities, fetched = list(message.entity), datetime.fromtimestamp(int(path.stem), UTC)
            hashes = [GtfsRtFetcher.entity_hash(one) for one in entities]
            extra = row_metadata("city", fetched, message.header.timestamp, "1", "feed")
            tables.append(GtfsRtFetcher.build_tables(entities, hashes, [service], fetched, extra)[service])
        yield hour, pa.concat_tables(tables)


def store(messages, service, work):
    """As it keeps a day that is over."""
    from gtfs_rt_aggregator.aggregator.compaction import compact_files, write_sorted

    keys, paths = ["entityId", "fetchTime"], []
    for hour, table in hourly_tables(messages, service):
        paths.append(str(work / f"{hour}.parquet"))
        write_sorted(table, keys, paths[-1])
    compact_files(paths, keys, str(work / "day.parquet"))
    print((work / "day.parquet").stat().st_size)


def events(messages, work, feed, day, zone):
    import polars as pl
    from gtfs_rt_aggregator.aggregator.trip_stop_events import StaticTimetable, build_trip_stop_events

    def typed(name):
        if name.endswith("_time"):
            hours, minutes, seconds = (pl.col(name).str.split(":").list.get(nth).cast(pl.Int64) for nth in range(3))
            return pl.duration(hours=hours, minutes=minutes, seconds=seconds, time_unit="ms").alias(name)
        if name.endswith("date"):
            return pl.col(name).str.to_date("%Y%m%d")
        return pl.col(name).cast(pl.Int32) if name.endswith(("day", "_sequence", "exception_type")) else pl.col(name)

    with zipfile.ZipFile(feed) as archive:
        for name in {"trips.txt", "calendar.txt", "calendar_dates.txt", "stop_times.txt"} & {*archive.namelist()}:
            table = pl.read_csv(archive.read(name), infer_schema=False)
            table.select(map(typed, table.columns)).write_parquet((work / name).with_suffix(".parquet"))
    paths = []
    for hour, table in hourly_tables(messages, "TripUpdate"):
        paths.append(str(work / f"{hour}.parquet"))
        pq.write_table(table, paths[-1], compression="snappy")
    found = build_trip_stop_events(paths, day, zone, "city", {"1": StaticTimetable(str(work))})
    found.write_parquet(work / "events.parquet")
    print(len(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--store", choices=("TripUpdate", "VehiclePosition"))
    parser.add_argument("--events", nargs=3, metavar=("FEED", "DAY", "ZONE"))
    given = parser.parse_args()
    if given.store:
        store(given.messages, given.store, given.work)
    else:
        events(given.messages, given.work, given.events[0], date.fromisoformat(given.events[1]), given.events[2])
