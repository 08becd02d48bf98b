"""The national border, and which points lie inside it."""

import json
from pathlib import Path

import pyarrow as pa

from waypost.errors import BadInputError
from waypost.store.artifacts import Facts
from waypost.store.duck import Duck
from waypost.tabular.text import read_text

TABLES = ("border",)
_SWISS_GRID = "EPSG:2056"


def read_border(duck: Duck, path: Path) -> Facts:
    # Imported here, because a run with an unchanged border should not wait for geopandas.
    import geopandas
    import shapely

    try:
        document = json.loads(read_text(path, "The border"))
        features = document.get("features", [document])
        geometries = filter(None, (feature.get("geometry", feature) for feature in features))
        shapes = geopandas.GeoSeries([shapely.geometry.shape(geometry) for geometry in geometries]).force_2d()
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError, shapely.errors.ShapelyError) as error:
        raise BadInputError(f"The border is not GeoJSON: {str(error)[:200]}") from None
    if not (abs(shapely.get_coordinates(shapes)) <= (180, 90)).all():
        raise BadInputError("The border's coordinates are not WGS 84 degrees.")
    parts = shapes.make_valid().explode().explode()
    outline = parts[parts.geom_type == "Polygon"].union_all()
    if outline.is_empty:
        raise BadInputError("The border holds no polygon.")
    duck.create("border", pa.table({"outline": [outline.wkb]}))
    return {"counts": {}}


def select_inside(duck: Duck, points: str, tolerance_metres: float) -> None:
    """Create `inside_border` from the query `points` (lat, lon). The outline is coarse, hence the tolerance."""
    import geopandas
    import shapely

    outline = shapely.from_wkb(duck.value("SELECT outline FROM border"))
    candidates = duck.arrow(f"SELECT DISTINCT * FROM ({points}) AS points (lat, lon) WHERE lat + lon NOT NULL")
    lat, lon = candidates["lat"].to_numpy(), candidates["lon"].to_numpy()
    shapely.prepare(outline)
    inside = shapely.intersects_xy(outline, lon, lat)
    if not inside.all():
        # Short edges keep their course when projected.
        edge = geopandas.GeoSeries([outline.segmentize(0.01)], crs=4326).to_crs(_SWISS_GRID)[0]
        outside = geopandas.GeoSeries.from_xy(lon[~inside], lat[~inside], crs=4326).to_crs(_SWISS_GRID)
        shapely.prepare(edge)
        inside[~inside] = shapely.dwithin(edge, outside.to_numpy(), tolerance_metres)
    duck.create("inside_border", candidates.filter(inside))
