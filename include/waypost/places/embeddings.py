"""Vectors of what places are, each computed once for its model and text, and the search by meaning."""

from typing import Any

import numpy as np
from psycopg import sql

from waypost.errors import BadInputError, RefusedError
from waypost.lifecycle import generations, tables
from waypost.overture.tables import FEATURES
from waypost.paths import sql_file
from waypost.places.contract import LAYOUT, Tally
from waypost.places.derivation import Derivation
from waypost.places.model import load_model
from waypost.store.database import Connection, scalar
from waypost.store.layout import exists

MAX_PLACES_COMPARED = 200_000
# Half precision halves the table, and moves a cosine by less than a thousandth.
_STORED = "<f2"
_TEXTS_A_COMMIT = 1024
_TEXTS = (
    "SELECT {}, places.embedded_text(name, basic_category, categories::json) FROM {}"
    " WHERE int4range(valid_from, valid_to) @> {}"
)
_TAKE_WANTED = (
    "DELETE FROM places_store.wanted_vectors WHERE place IN"
    " (SELECT place FROM places_store.wanted_vectors ORDER BY place LIMIT %s FOR UPDATE SKIP LOCKED)"
    " RETURNING key, text"
)


def list_wanted(connection: Connection, derivation: Derivation) -> Tally:
    """Queue the generation's texts that have no vector yet."""
    connection.execute("TRUNCATE places_store.wanted_vectors")
    query = sql.SQL(sql_file("places/derived/wanted_vectors")).format(features=derivation.child())
    params = {"model": derivation.wanted.settings["embeddings"]["model"], "generation": derivation.id}
    ((wanted, texts),) = connection.execute(query, params)
    return Tally(recomputed=wanted, kept=texts - wanted)


def embed_wanted(derivation: Derivation) -> int:
    """Until the queue is empty. Tasks on several workers share it, and a killed one loses one batch."""
    embedded = 0
    while True:
        with derivation.fenced() as connection:
            taken = connection.execute(_TAKE_WANTED, (_TEXTS_A_COMMIT,)).fetchall()
            if not taken:
                return embedded
            keys, texts = zip(*taken, strict=True)
            vectors = load_model(derivation.wanted.settings["embeddings"]["model"]).embed(texts).astype(_STORED)
            connection.execute(
                "INSERT INTO places_store.vectors SELECT * FROM unnest(%b::uuid[], %b::bytea[]) ON CONFLICT DO NOTHING",
                (list(keys), [vector.tobytes() for vector in vectors]),
            )
        embedded += len(taken)


def drop_unused(connection: Connection) -> None:
    """Not while a generation is being built, which counts on those that it found."""
    if not exists(connection, sql.Identifier("places_store", "vectors")):
        return
    with connection.transaction():
        generations.head(connection, "places", lock=True)
        draft = generations.unfinished(connection, "places")
        if (draft and draft.state == "building") or not scalar(
            connection, "SELECT true FROM places_store.vectors LIMIT 1"
        ):
            return
        texts: list[sql.Composable] = [sql.SQL("SELECT NULL::text, NULL::text")]
        for kept in generations.kept(connection, "places"):
            features = LAYOUT.child(FEATURES, tables.stored_in(connection, kept.id)[FEATURES])
            if (settings := kept.record["derived"]["settings"].get("embeddings")) and exists(connection, features):
                texts.append(sql.SQL(_TEXTS).format(settings["model"], features, kept.id))
        connection.execute(
            sql.SQL(sql_file("places/derived/unused_vectors")).format(texts=sql.SQL(" UNION ALL ").join(texts))
        )
    connection.execute("VACUUM (TRUNCATE false) places_store.vectors")


def search_by_meaning(
    connection: Connection, query: str, box: tuple[float, float, float, float], limit: int
) -> list[dict[str, Any]]:
    published = generations.head(connection, "places").generation
    settings = published.record["derived"]["settings"].get("embeddings") if published else None
    if settings is None:
        raise RefusedError("The published places have no embeddings. Name a model as `embeddings` in [places].")
    west, south, east, north = box
    if not (-180 <= west <= 180 and -180 <= east <= 180 and -90 <= south < north <= 90):
        raise BadInputError("The box must be west, south, east, north, in degrees.")
    rows = []
    for left, right in [(west, east)] if west <= east else [(west, 180), (-180, east)]:
        params = {"west": left, "south": south, "east": right, "north": north, "limit": MAX_PLACES_COMPARED + 1}
        rows += connection.execute(sql_file("places/derived/vectors_in_box"), params | settings, binary=True).fetchall()
    if len(rows) > MAX_PLACES_COMPARED:
        raise BadInputError(f"The box holds over {MAX_PLACES_COMPARED:,} places. Choose a smaller one.")
    if not rows:
        return []
    vectors = np.frombuffer(b"".join(row[-1] for row in rows), _STORED).reshape(len(rows), -1)
    scores = vectors.astype(np.float32) @ load_model(settings["model"]).embed([query])[0]
    names = ("id", "name", "basic_category", "lon", "lat")
    best = np.argsort(-scores, kind="stable")[:limit]
    return [dict(zip(names, rows[at], strict=False)) | {"score": round(float(scores[at]), 4)} for at in best]
