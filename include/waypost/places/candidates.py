"""The edges of one unit: the pairs of a place and a nearby OSM feature that score well enough to be linked."""

from waypost.matching.neighbours import find_neighbours
from waypost.overture import row_keys
from waypost.places import osm_features, profiles
from waypost.places.derivation import Derivation, Unit
from waypost.places.records import make_records
from waypost.store.artifacts import Artifact
from waypost.store.duck import Duck, literal

RADIUS_METRES = 150
_PLACE_INPUTS = ("lon", "lat", "names", "street", "locality", "phones", "websites", "brand", "wikidata", "categories")
# Up to this extent a feature is searched for within the usual radius, and beyond it within the largest.
_SMALL_METRES = 30
_REACHES = {
    f"extent <= {_SMALL_METRES}": RADIUS_METRES + _SMALL_METRES,
    f"extent > {_SMALL_METRES}": RADIUS_METRES + osm_features.MOST_EXTENT_METRES,
}
_KEYS = "SELECT number, lat, lon, unnest(keys) AS key FROM"
_FARTHEST = max(_REACHES.values())
# Bounds the memory of scoring.
_PLACES_AT_ONCE = 250_000


def score_edges(derivation: Derivation, duck: Duck, unit: Unit) -> int:
    """Create `edges` for the places in `fresh`, and return how many of them had to be scored.

    A place's edges depend on it and on the features around it, so those of any other are the predecessor's.
    """
    settings, earlier = derivation.wanted.settings["links"], earlier_links(derivation)
    eligible = f"coalesce(confidence >= {settings['min_confidence']}, true)"
    duck.execute(f"CREATE VIEW linkable AS FROM fresh WHERE {eligible}")
    _attach_features(duck, "b", osm_features.parse(derivation.home, derivation.wanted.sources["osm"].digest))
    duck.execute("CREATE TABLE edges (id VARCHAR, tile INTEGER, osm BIGINT, score DOUBLE, distance_m DOUBLE)")
    if earlier and derivation.contract_before:
        duck.execute(f"CREATE VIEW was_linkable AS FROM held WHERE {eligible}")
        duck.execute(f"CREATE TABLE dirty AS {profiles.changed(_PLACE_INPUTS, 'linkable', 'was_linkable')}")
        if (digest := derivation.contract_before.sources["osm"].digest) != derivation.wanted.sources["osm"].digest:
            _attach_features(duck, "old_b", osm_features.parse(derivation.home, digest))
            _add_places_near_changed_features(duck)
        duck.execute(
            f"INSERT INTO edges FROM read_parquet({literal(earlier.file('edges'))}) ANTI JOIN dirty USING (id)"
            f" WHERE tile BETWEEN {unit.first_tile} AND {unit.last_tile}"
        )
    else:
        duck.execute("CREATE TABLE dirty AS SELECT id FROM linkable")
    duck.execute("CREATE TABLE unscored AS FROM linkable SEMI JOIN dirty USING (id)")
    count = duck.count("unscored")
    for start in range(0, count, _PLACES_AT_ONCE):
        _record_places(duck, "unscored", f"rowid >= {start} AND rowid < {start + _PLACES_AT_ONCE}")
        _score(duck, settings["threshold"])
    return count


def earlier_links(derivation: Derivation) -> Artifact | None:
    """The predecessor's edges and links, if this generation starts from them."""
    if "links" not in derivation.division.carried or derivation.contract_before is None:
        return None
    return row_keys.require(
        derivation.home, derivation.contract_before.derived.links_artifact, "The record of the earlier links"
    )


def _attach_features(duck: Duck, view: str, artifact: Artifact) -> None:
    """Those in the unit's tiles and the tiles around them. That reaches far enough up to 87 degrees of latitude."""
    duck.execute(
        f"CREATE TABLE {view} AS FROM read_parquet({literal(artifact.file(osm_features.TABLE))}) WHERE tile IN ("
        " SELECT tile_at((x + east + 1440) % 1440, greatest(y + north, 0))"
        " FROM (SELECT DISTINCT tile_x(lon) AS x, tile_y(lat) AS y FROM linkable),"
        " range(-1, 2) AS across (east), range(-1, 2) AS up (north))"
    )


def _add_places_near_changed_features(duck: Duck) -> None:
    """Near where a feature is or was, and sharing a key with what it says or said."""
    duck.execute("CREATE TABLE edited AS (FROM b EXCEPT FROM old_b) UNION ALL (FROM old_b EXCEPT FROM b)")
    duck.execute("CREATE TABLE clean AS FROM linkable ANTI JOIN dirty USING (id)")
    duck.execute("CREATE TABLE near (left_id BIGINT)")
    for size, reach in _REACHES.items():
        sides = ("SELECT rowid, lat, lon, 0 FROM clean", f"SELECT rowid, lat, lon, 0 FROM edited WHERE {size}")
        find_neighbours(duck, "found", *sides, reach + 2, limit=1)
        duck.execute("INSERT INTO near SELECT left_id FROM found")
    _record_places(duck, "clean", "rowid IN (FROM near)")
    find_neighbours(duck, "found", f"{_KEYS} a", f"{_KEYS} edited", _FARTHEST + 2, limit=1)
    duck.execute("INSERT INTO dirty SELECT id FROM clean WHERE rowid IN (SELECT left_id FROM found)")


def _record_places(duck: Duck, table: str, condition: str) -> None:
    duck.execute(f"CREATE OR REPLACE TABLE chosen AS SELECT rowid AS number, * FROM {table} WHERE {condition}")
    make_records(duck, "a", "chosen")


def _score(duck: Duck, threshold: float) -> None:
    """The places in `a` against the features in `b`."""
    duck.execute(f"CREATE OR REPLACE TABLE a_keys AS {_KEYS} a")
    duck.execute("CREATE OR REPLACE TABLE nearby (left_id BIGINT, right_id BIGINT, distance DOUBLE)")
    for size, reach in _REACHES.items():
        theirs = f"FROM ({_KEYS} b WHERE {size}) SEMI JOIN a_keys USING (key)"
        duck.execute(f"CREATE OR REPLACE TABLE b_keys AS {theirs}")
        find_neighbours(
            duck, "found", "FROM a_keys SEMI JOIN b_keys USING (key)", "FROM b_keys", reach, skips_crowds=True
        )
        duck.execute("INSERT INTO nearby FROM found")
    duck.run("places/derived/score_pairs", radius=RADIUS_METRES, threshold=threshold)
