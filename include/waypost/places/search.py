"""The views and functions that users query derived data with."""

import json
from dataclasses import asdict

from psycopg import sql

from waypost.matching.names import fold_in_postgres
from waypost.paths import sql_file
from waypost.places.search_documents import CELL_SIZES
from waypost.places.search_vocabulary import vocabulary
from waypost.store.database import Connection, advisory_lock
from waypost.store.digests import fingerprint

_HEAD = "FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1"
_IS_SERVED = (
    f"generation = (SELECT (stored_in ->> {{name}})::integer {_HEAD})\n"
    f"AND (int4range(valid_from, valid_to) @> (SELECT generation {_HEAD}))::integer <> 0\n"
)
_VIEWS = ["places.osm_links", "places.search_documents", "places.search_numbers", "places.search_words"]
_FUNCTIONS = ("readings", "terms", "grid", "conditions", "rounds", "candidates", "function")


def ensure_objects(connection: Connection) -> None:
    """Defined again only when their source has changed, since replacing a view waits for its readers."""
    objects = sql.SQL(sql_file("places/derived/objects")).format(
        fold=fold_in_postgres("words"),
        vocabulary=json.dumps(asdict(vocabulary())),
        links_are_served=sql.SQL(_IS_SERVED).format(name="links"),
        search_is_served=sql.SQL(_IS_SERVED).format(name="search"),
        numbers_are_served=sql.SQL(_IS_SERVED).format(name="search_numbers"),
    )
    functions = "".join(sql_file(f"places/derived/search_{name}") for name in _FUNCTIONS)
    functions = functions.replace("@cell_sizes", f"ARRAY{CELL_SIZES}")
    stamp = fingerprint(objects.as_string(), functions)
    with advisory_lock(connection, "layout:places"), connection.transaction():
        found = "SELECT obj_description(to_regclass(view)) FROM unnest(%s::text[]) AS view"
        if set(connection.execute(found, (_VIEWS,))) != {(stamp,)}:
            connection.execute(objects)
            connection.execute(functions)
            for view in _VIEWS:
                connection.execute(sql.SQL("COMMENT ON VIEW {} IS {}").format(sql.SQL(view), stamp))
