"""Search documents, and the objects that `places.search` needs."""

from psycopg import sql

from waypost.matching.names import fold_in_postgres
from waypost.paths import sql_file
from waypost.places import profiles, storing
from waypost.places.contract import Tally
from waypost.places.derivation import Derivation
from waypost.places.records import fold_profiles
from waypost.store.bulk import stage_keys
from waypost.store.database import Connection, advisory_lock, lock_until_commit, scalar
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck
from waypost.store.layout import Column

INPUTS = ("lon", "lat", "names", "brand", "street", "postcode", "locality")
# Degrees. A search looks in the nine cells around its point, from the smallest size up.
_CELL_SIZES = [0.004, 0.02, 0.1, 0.5, 2.5]
_HEAD = "FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1"
_IS_SERVED = (
    f"generation = (SELECT (stored_in ->> {{name}})::integer {_HEAD})\n"
    f"AND (int4range(valid_from, valid_to) @> (SELECT generation {_HEAD}))::integer <> 0\n"
)


def ensure_objects(connection: Connection) -> None:
    """Defined again only when their source has changed, since replacing a view waits for its readers."""
    is_served = sql.SQL(_IS_SERVED)
    objects = sql.SQL(sql_file("places/derived/objects")).format(
        fold=fold_in_postgres("words"),
        links_are_served=is_served.format(name="links"),
        search_is_served=is_served.format(name="search"),
    )
    function = sql_file("places/derived/search_function").replace("@cell_sizes", f"ARRAY{_CELL_SIZES}")
    stamp = fingerprint(objects.as_string(), function)
    with advisory_lock(connection, "layout:places"), connection.transaction():
        found = "SELECT obj_description(to_regclass(view)) FROM unnest(%s::text[]) AS view"
        views = ["places.osm_links", "places.search_documents", "places.search_words"]
        if set(connection.execute(found, (views,))) != {(stamp,)}:
            connection.execute(objects)
            connection.execute(function)
            for view in views:
                connection.execute(sql.SQL("COMMENT ON VIEW {} IS {}").format(sql.SQL(view), stamp))


def write_documents(derivation: Derivation, duck: Duck, connection: Connection) -> Tally:
    """For the places in the view `fresh`, given those of the release before in `held`."""
    is_carried = "search" in derivation.division.carried
    duck.execute(f"CREATE TABLE outdated AS {profiles.changed(INPUTS) if is_carried else 'SELECT id FROM fresh'}")
    fold_profiles(duck, "folded", f"SELECT id, {', '.join(INPUTS)} FROM fresh SEMI JOIN outdated USING (id)")
    duck.run("places/derived/search_documents", cell_sizes=_CELL_SIZES)
    _learn_words(derivation, duck)
    kept = duck.arrow("SELECT id FROM fresh ANTI JOIN outdated USING (id)")
    if derivation.division.patches_search:
        storing.close(connection, derivation, derivation.child("search"), duck.arrow("FROM outdated"))
    elif is_carried:
        storing.carry_over(connection, derivation, "search", kept)
    written = storing.insert(connection, derivation, "search", duck, "FROM fresh_rows")
    duck.execute("DROP TABLE outdated; DROP TABLE folded; DROP TABLE documents")
    return Tally(recomputed=written, kept=len(kept))


def flush_index(connection: Connection, child: sql.Identifier) -> None:
    """A patch leaves its words in a list that every search would have to read through."""
    gin = (
        "SELECT indexrelid FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = %s::regclass AND relam = %s"
    )
    method = scalar(connection, "SELECT oid FROM pg_am WHERE amname = 'gin'")
    connection.execute(f"SELECT gin_clean_pending_list(indexrelid) FROM ({gin}) AS found", (child.as_string(), method))


def _learn_words(derivation: Derivation, duck: Duck) -> None:
    words = duck.arrow("SELECT DISTINCT unnest(own_words) AS word FROM documents")
    with derivation.database.connect() as connection, connection.transaction():
        stage_keys(connection, "seen", [Column("word", "text")], words.to_batches())
        lock_until_commit(connection, "places:words")
        connection.execute("INSERT INTO places_store.words SELECT word FROM seen ORDER BY 1 ON CONFLICT DO NOTHING")
