"""The pairs of one unit: each place with the OSM features near it that share a key, and their scores."""

from waypost.overture import row_keys
from waypost.places import link_score, osm_features
from waypost.places.derivation import Derivation, Unit
from waypost.places.records import fold_profiles
from waypost.store.artifacts import Artifact
from waypost.store.duck import Duck, literal

# These decide a place's pairs and how their names compare. The others only weigh in on the score.
_PAIRING_INPUTS = "lon, lat, names, brand, phones, websites"
_SCORING_INPUTS = "street, locality, wikidata, categories"
# Bounds the memory of pairing and scoring.
_AT_ONCE = 250_000


def score_pairs(derivation: Derivation, duck: Duck, unit: Unit) -> int:
    """Create `pairs` for the places in `fresh`, and return how many had to be scored.

    A pair depends on its place, its feature and how common their words are. Any other is the predecessor's.
    """
    eligible = f"coalesce(confidence >= {derivation.wanted.settings['links']['min_confidence']}, true)"
    within = f"tile BETWEEN {unit.first_tile} AND {unit.last_tile}"
    duck.execute(
        f"CREATE TABLE linkable AS SELECT id, tile, {_PAIRING_INPUTS}, {_SCORING_INPUTS} FROM fresh WHERE {eligible}"
    )
    _use_small_row_groups(duck)
    duck.run("places/derived/link_tables")
    digest, earlier = derivation.wanted.sources["osm"].digest, earlier_links(derivation)
    _attach_features(duck, "", osm_features.parse(derivation.home, digest), within)
    if earlier and derivation.contract_before:
        _find_settled(duck, eligible)
        if (old_digest := derivation.contract_before.sources["osm"].digest) != digest:
            _attach_features(duck, "old_", osm_features.parse(derivation.home, old_digest), within)
            duck.run("places/derived/link_edits")
    _pair_anew(duck)
    duck.execute("CREATE TABLE pairs AS SELECT * EXCLUDE (place), 0::DOUBLE AS score FROM unscored LIMIT 0")
    if earlier:
        duck.execute(f"CREATE VIEW old_pairs AS FROM read_parquet({literal(earlier.file('pairs'))}) WHERE {within}")
        duck.run("places/derived/link_carry")
    _score(duck)
    return duck.count("unscored")


def earlier_links(derivation: Derivation) -> Artifact | None:
    """The predecessor's pairs, edges and links, if this generation starts from them."""
    if "links" not in derivation.division.carried or derivation.contract_before is None:
        return None
    return row_keys.require(
        derivation.artifacts, derivation.contract_before.derived.links_artifact, "The record of the earlier links"
    )


def _use_small_row_groups(duck: Duck) -> None:
    """Threads share work by row group, and a month's changes would fill only one. Only a file lets the size be set."""
    duck.execute(
        f"ATTACH {literal(duck.scratch / 'work.duckdb')} (ROW_GROUP_SIZE 8192, RECOVERY_MODE no_wal_writes);"
        "SET search_path = 'work.main,memory.main'; SET force_compression = 'uncompressed'"
    )


def _attach_features(duck: Duck, prefix: str, features: Artifact, within: str) -> None:
    for table in features.tables:
        # A key is filed under every tile that it reaches into.
        condition = within if table == "osm_keys" else "tile IN (FROM around)"
        file = literal(features.file(table))
        duck.execute(f"CREATE VIEW {prefix}{table} AS FROM read_parquet({file}) WHERE {condition}")


def _find_settled(duck: Duck, eligible: str) -> None:
    def is_same(columns: str) -> str:
        return " AND ".join(f"new.{name} IS NOT DISTINCT FROM old.{name}" for name in columns.split(", "))

    duck.execute(
        f"INSERT INTO settled SELECT new.rowid, id, {is_same(_SCORING_INPUTS)} FROM linkable AS new"
        f" JOIN (FROM held WHERE {eligible}) AS old USING (id) WHERE ({is_same(_PAIRING_INPUTS)}) IS TRUE"
    )


def _pair_anew(duck: Duck) -> None:
    """Create `unscored`: the other places' pairs, and those of the settled places with edited features."""
    duck.execute(
        "CREATE TABLE unpaired AS FROM ("
        f" SELECT rowid AS number, rowid IN (SELECT place FROM settled) AS is_settled, id, tile, {_PAIRING_INPUTS}"
        " FROM linkable"
        ") WHERE NOT is_settled OR tile IN (SELECT tile FROM osm_keys SEMI JOIN edited ON osm = number)"
    )
    for start in range(0, duck.count("unpaired") or 1, _AT_ONCE):
        fold_profiles(duck, "folded", f"FROM unpaired WHERE rowid >= {start} AND rowid < {start + _AT_ONCE}")
        duck.run("places/derived/link_candidates")
        duck.execute(f"{'INSERT INTO unscored' if start else 'CREATE TABLE unscored AS'} FROM candidates")


def _score(duck: Duck) -> None:
    score = link_score.score(link_score.fitted_weights())
    for start in range(0, duck.count("unscored"), _AT_ONCE):
        duck.execute(
            "CREATE OR REPLACE VIEW batch AS SELECT rowid AS pair, * FROM unscored"
            f" WHERE rowid >= {start} AND rowid < {start + _AT_ONCE}"
        )
        fold_profiles(
            duck,
            "folded",
            f"SELECT rowid AS number, brand, phones, websites, {_SCORING_INPUTS} FROM linkable"
            " WHERE rowid IN (SELECT place FROM batch)",
        )
        duck.execute(
            "CREATE OR REPLACE TABLE place_records AS FROM link_details('folded');"
            "INSERT INTO pairs SELECT batch.* EXCLUDE (pair, place), score FROM batch"
            f" JOIN (SELECT pair, {score} AS score FROM link_features('batch')) USING (pair)"
        )
