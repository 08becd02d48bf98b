"""Outlines from GeoJSON."""

import json
from typing import Any

from waypost.errors import BadInputError


def read_polygons(text: str, label: str) -> Any:
    """The union of all polygons in a geometry, feature or collection, as a shapely geometry."""
    # Imported here, because a run that reads no outline should not wait for geopandas.
    import geopandas
    import shapely

    try:
        document = json.loads(text)
        features = document.get("features", [document])
        geometries = filter(None, (feature.get("geometry", feature) for feature in features))
        shapes = geopandas.GeoSeries([shapely.geometry.shape(geometry) for geometry in geometries]).force_2d()
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError, shapely.errors.ShapelyError) as error:
        raise BadInputError(f"{label} is not GeoJSON: {str(error)[:200]}") from None
    if not (abs(shapely.get_coordinates(shapes)) <= (180, 90)).all():
        raise BadInputError(f"{label}'s coordinates are not WGS 84 degrees.")
    parts = shapes.make_valid().explode().explode()
    outline = parts[parts.geom_type == "Polygon"].union_all()
    if outline.is_empty:
        raise BadInputError(f"{label} holds no polygon.")
    return outline
