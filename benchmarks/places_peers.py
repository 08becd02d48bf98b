"""Load release files into one plain table, the way each peer would. Runs in the peers' own environment.

Usage: places_peers.py duckdb|geopandas CONNINFO FILE...
"""

import json
import sys
import time

import psycopg

NESTED = ["names", "taxonomy", "websites", "emails", "socials", "phones", "brand", "addresses", "sources", "bbox"]
TABLE = f"""
    DROP TABLE IF EXISTS plain;
    CREATE TABLE plain (
        id text COLLATE "C", geometry geometry(Point, 4326), name text, basic_category text, operating_status text,
        confidence double precision, version integer, {", ".join(f"{name} json" for name in NESTED)}
    )
"""
INDEXES = """
    SET maintenance_work_mem = '256MB';
    CREATE INDEX ON plain (id);
    CREATE INDEX ON plain USING gist (geometry);
    CREATE INDEX ON plain (basic_category);
    CREATE INDEX ON plain USING gin (to_tsvector('simple', name));
    ANALYZE plain
"""


def with_duckdb(conninfo, files):
    import duckdb
    from duckdb_extensions import import_extension

    import_extension("postgres_scanner")
    with duckdb.connect() as connection:
        connection.execute(f"SET enable_progress_bar = false; ATTACH '{conninfo}' AS pg (TYPE postgres)")
        connection.execute(
            'INSERT INTO pg.plain SELECT id, geometry, names."primary", basic_category, operating_status, confidence,'
            f" version, {', '.join(f'to_json({name})' for name in NESTED)} FROM read_parquet(?)",
            [files],
        )


def with_geopandas(conninfo, files):
    import geopandas
    import pyarrow.parquet as pq
    import sqlalchemy

    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(conninfo))
    for file in files:
        for batch in pq.ParquetFile(file).iter_batches(100_000):
            frame = batch.drop_columns([*NESTED, "geometry"]).to_pandas()
            frame["name"] = batch["names"].field("primary").to_pylist()
            for name in NESTED:
                frame[name] = [None if value is None else json.dumps(value) for value in batch[name].to_pylist()]
            points = geopandas.GeoSeries.from_wkb(batch["geometry"].to_numpy(zero_copy_only=False), crs=4326)
            geopandas.GeoDataFrame(frame, geometry=points).to_postgis("plain", engine, if_exists="append")


def main(peer, conninfo, *files):
    with psycopg.connect(conninfo, autocommit=True) as connection:
        connection.execute(TABLE)
        connection.execute("CHECKPOINT")
        started = time.perf_counter()
        {"duckdb": with_duckdb, "geopandas": with_geopandas}[peer](conninfo, list(files))
        loaded = time.perf_counter()
        connection.execute(INDEXES)
        print(loaded - started, time.perf_counter() - loaded)


if __name__ == "__main__":
    main(*sys.argv[1:])
