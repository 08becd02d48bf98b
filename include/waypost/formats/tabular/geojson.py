"""GeoJSON, and outlines from it."""

import json
from collections.abc import Callable
from typing import Any

from waypost.errors import BadInputError
from waypost.formats.tabular.mistakes import mistaken

_MEMBERS = {"features", "geometry", "geometries", "coordinates"}


def parse_geojson(text: str, label: str, parse_float: Callable[[str], object] = float) -> dict[str, Any]:
    try:
        document = json.loads(text, parse_float=parse_float)
    except (ValueError, RecursionError) as error:
        if text.lstrip().startswith("{"):
            where = f" at line {error.lineno:,}" if isinstance(error, json.JSONDecodeError) else ""
            raise BadInputError(f"{label} is cut off or malformed{where}. Export it again as GeoJSON.") from None
        document = None
    if not (isinstance(document, dict) and document.keys() & _MEMBERS):
        raise mistaken(label, "GeoJSON", text.encode())
    return document


def features_of(document: dict[str, Any], label: str) -> list[dict[str, Any]]:
    features = document.get("features")
    if not isinstance(features, list) or not all(isinstance(feature, dict) for feature in features):
        raise BadInputError(f"{label} is not a collection of features. Export it as a GeoJSON FeatureCollection.")
    return features


def read_polygons(text: str, label: str) -> Any:
    """The union of all polygons in a geometry, feature or collection, as a shapely geometry."""
    # Imported here, because a run that reads no outline should not wait for geopandas.
    import geopandas
    import shapely

    document, found = parse_geojson(text, label), []
    for nth, feature in enumerate(features_of(document, label) if "features" in document else [document], 1):
        try:
            if geometry := feature.get("geometry", feature if feature.get("type") != "Feature" else None):
                found.append(shapely.geometry.shape(geometry))
        except ValueError, AttributeError, LookupError, TypeError, RecursionError, shapely.errors.ShapelyError:
            raise BadInputError(
                f"{label} has no valid GeoJSON geometry in feature {nth:,}. Export it again as GeoJSON."
            ) from None
    shapes = geopandas.GeoSeries(found).force_2d()
    if not (abs(shapely.get_coordinates(shapes)) <= (180, 90)).all():
        raise BadInputError(f"{label}'s coordinates are not WGS 84 degrees. Export it in EPSG:4326.")
    parts = shapes.make_valid().explode().explode()
    outline = parts[parts.geom_type == "Polygon"].union_all()
    if outline.is_empty:
        held = "only points or lines" if not shapes.is_empty.all() else "nor any other geometry"
        raise BadInputError(f"{label} holds no polygon, {held}. Export the area as a polygon.")
    return outline
