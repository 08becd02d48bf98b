"""Load release files into one plain table, the way each peer would. Runs in the peers' own environment.

Usage: places_peers.py duckdb|geopandas TYPE CONNINFO FILE...
"""

import json
import sys
import time

import psycopg
import pyarrow.compute as pc
import pyarrow.parquet as pq

# The indexes that Waypost makes too.
INDEXES = ["(id)", "USING gist (geometry)"]
PLACE_INDEXES = [*INDEXES, "(basic_category)", "USING gin (to_tsvector('simple', name))"]
TYPES = {"string": "text", "double": "double precision", "int32": "integer", "bool": "boolean"}


def columns_of(files):
    """All but the id and the geometry."""
    fields = [field for field in pq.read_schema(files[0]) if field.name not in ("id", "geometry")]
    return {field.name: TYPES.get(str(field.type), "json") for field in fields}


def with_duckdb(conninfo, files):
    import duckdb
    from duckdb_extensions import import_extension

    import_extension("postgres_scanner")
    with duckdb.connect() as connection:
        connection.execute(f"SET enable_progress_bar = false; ATTACH '{conninfo}' AS pg (TYPE postgres)")
        values = (f"to_json({name})" if kind == "json" else name for name, kind in columns_of(files).items())
        rows = f'SELECT id, geometry, names."primary", {", ".join(values)} FROM read_parquet(?)'
        connection.execute(f"INSERT INTO pg.plain {rows}", [files])


def with_geopandas(conninfo, files):
    import geopandas
    import sqlalchemy

    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(conninfo))
    nested = [name for name, kind in columns_of(files).items() if kind == "json"]
    for file in files:
        for batch in pq.ParquetFile(file).iter_batches(100_000):
            frame = batch.drop_columns([*nested, "geometry"]).to_pandas()
            frame["name"] = pc.struct_field(batch["names"], "primary").to_pylist()
            for name in nested:
                frame[name] = [None if value is None else json.dumps(value) for value in batch[name].to_pylist()]
            points = geopandas.GeoSeries.from_wkb(batch["geometry"].to_numpy(zero_copy_only=False), crs=4326)
            geopandas.GeoDataFrame(frame, geometry=points).to_postgis("plain", engine, if_exists="append")


def main(peer, kind, conninfo, *files):
    with psycopg.connect(conninfo, autocommit=True) as connection:
        shape = "Point" if kind == "place" else "Geometry"
        columns = ", ".join(f"{name} {stored}" for name, stored in columns_of(files).items())
        keys = f'id text COLLATE "C", geometry geometry({shape}, 4326), name text'
        connection.execute(f"DROP TABLE IF EXISTS plain; CREATE TABLE plain ({keys}, {columns})")
        connection.execute("CHECKPOINT")
        started = time.perf_counter()
        {"duckdb": with_duckdb, "geopandas": with_geopandas}[peer](conninfo, list(files))
        loaded = time.perf_counter()
        connection.execute("SET maintenance_work_mem = '256MB'")
        for index in PLACE_INDEXES if kind == "place" else INDEXES:
            connection.execute(f"CREATE INDEX ON plain {index}")
        connection.execute("ANALYZE plain")
        print(loaded - started, time.perf_counter() - loaded)


if __name__ == "__main__":
    main(*sys.argv[1:])
