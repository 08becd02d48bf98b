"""The search by meaning: the vectors of the places in a box, compared with the query's."""

from typing import Any

import numpy as np

from waypost.errors import BadInputError, RefusedError
from waypost.lifecycle import generations
from waypost.paths import sql_file
from waypost.places import embeddings, model
from waypost.store.database import Connection, consistent_read, records

Box = tuple[float, float, float, float]
Position = tuple[float, float]

MAX_PLACES_COMPARED = 200_000
# Without a box, this many of the nearest places are compared.
NEAREST_PLACES = 5_000
# As in `places.search`, a place loses a tenth at about 400 m and a fifth at 2 km.
_NEAR_METRES, _DISTANCE_WEIGHT = 200, 0.1


def search_by_meaning(
    connection: Connection, query: str, box: Box | None, limit: int, near: Position | None = None
) -> list[dict[str, Any]]:
    if near and not (abs(near[0]) <= 180 and abs(near[1]) <= 90):
        raise BadInputError("The position must be the longitude, then the latitude, in degrees.")
    with consistent_read(connection):
        published = generations.head(connection, "places").generation
        settings = published.record["derived"]["settings"].get("embeddings") if published else None
        if settings is None:
            raise RefusedError("The published places have no embeddings. Name a model as `embeddings` in [places].")
        rows = _candidates(connection, settings["model"], box, near)
        if not rows:
            return []
        ids, metres, vectors = zip(*rows, strict=True)
        stored = np.frombuffer(b"".join(vectors), embeddings.STORED).reshape(len(rows), -1)
        scores = stored.astype(np.float32) @ model.load_model(settings["model"]).embed([query])[0]
        if near:
            scores /= 1 + _DISTANCE_WEIGHT * np.log1p(np.array(metres) / _NEAR_METRES)
        best = np.argsort(-scores, kind="stable")[:limit]
        found = records(connection, sql_file("places/derived/described_places"), ([ids[at] for at in best],))
    return [
        place | {"distance_m": metres[at] and round(metres[at]), "score": round(float(scores[at]), 4)}
        for place, at in zip(found, best, strict=True)
    ]


def _candidates(connection: Connection, name: str, box: Box | None, near: Position | None) -> list[tuple[Any, ...]]:
    def select(within: str, **values: float) -> list[tuple[Any, ...]]:
        query = sql_file("places/derived/vectors_of").format(places=sql_file(f"places/derived/{within}"))
        lon, lat = near or (None, None)
        return connection.execute(query, values | {"model": name, "lon": lon, "lat": lat}, binary=True).fetchall()

    if box is None:
        if near is None:
            raise BadInputError("A search by meaning needs a position, a box or both.")
        return select("places_nearest", limit=NEAREST_PLACES)
    west, south, east, north = box
    if not (-180 <= west <= 180 and -180 <= east <= 180 and -90 <= south < north <= 90):
        raise BadInputError("The box must be west, south, east, north, in degrees.")
    rows = []
    for left, right in [(west, east)] if west <= east else [(west, 180), (-180, east)]:
        rows += select("places_in_box", west=left, south=south, east=right, north=north, limit=MAX_PLACES_COMPARED + 1)
    if len(rows) > MAX_PLACES_COMPARED:
        raise BadInputError(f"The box holds over {MAX_PLACES_COMPARED:,} places. Choose a smaller one.")
    return rows
