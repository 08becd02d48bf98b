"""Problems as CSV, GeoJSON and GeoParquet."""

import io
import json
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from waypost.paths import sql_file
from waypost.stops.problem_list import Filter, with_records
from waypost.store.copy import copy_from
from waypost.store.database import Connection, scalar

Format = Literal["csv", "geojson", "parquet"]

ATTRIBUTION = "© OpenStreetMap contributors, ODbL 1.0; opentransportdata.swiss"
_TEXTS = (
    "sloid uic_ref atlas_designation_official atlas_designation atlas_business_org_abbr osm_node_id osm_uic_ref"
    " osm_name osm_uic_name osm_local_ref osm_operator osm_network stop_type match_type"
)
_COLUMNS = {
    "problem_type": pa.string(),
    "priority": pa.int32(),
    **dict.fromkeys(_TEXTS.split(), pa.string()),
    **dict.fromkeys(("distance_m", "atlas_lon", "atlas_lat", "osm_lon", "osm_lat", "lon", "lat"), pa.float64()),
}


def problems_file(connection: Connection, wanted: Filter, kind: Format) -> bytes:
    query = with_records(wanted.query)
    if kind == "geojson":
        features = scalar(
            connection,
            sql_file("stops/browsing/features").format(columns=", ".join(_COLUMNS), query=query),
            wanted.values,
        )
        return (
            f'{{"type":"FeatureCollection","attribution":{json.dumps(ATTRIBUTION)},"features":[\n{features}]}}'.encode()
        )
    table = copy_from(connection, query, _COLUMNS, wanted.values)
    table = table.append_column("attribution", pa.repeat(ATTRIBUTION, len(table)))
    return _csv(table) if kind == "csv" else _geoparquet(table)


def _csv(table: pa.Table) -> bytes:
    """Anyone can name an OSM stop, and a spreadsheet would run a name that looks like a formula."""
    columns = [
        pc.replace_substring_regex(column, r"^(\s*[=+\-@]|[\t\r])", r"'\1") if column.type == pa.string() else column
        for column in table.columns
    ]
    # Without the byte order mark, Excel misreads the accents.
    output = io.BytesIO()
    output.write("\ufeff".encode())
    csv.write_csv(pa.table(columns, table.column_names), output)
    return output.getvalue()


def _geoparquet(table: pa.Table) -> bytes:
    import geopandas

    points, output = geopandas.points_from_xy(table["lon"], table["lat"], crs="OGC:CRS84"), io.BytesIO()
    geopandas.GeoDataFrame(table.to_pandas(), geometry=points).to_parquet(output, index=False)
    return output.getvalue()
