"""The OSM side of the links: named shops, amenities and the like, as nodes, ways or areas."""

from pathlib import Path

from waypost.errors import BadInputError
from waypost.osm.reader import Selection, read_osm
from waypost.paths import Home
from waypost.places import held
from waypost.places.derived.plan import OsmSource, rules
from waypost.places.derived.records import define_macros, make_records
from waypost.registry import catalog
from waypost.registry.context import Registry
from waypost.registry.fetching import fetch_or_hold
from waypost.store.artifacts import Artifact, Facts
from waypost.store.blobs import Blobs
from waypost.store.database import Connection
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck

TABLE = "osm_records"
# How far from its centre a large area, such as a zoo, counts as being.
MOST_EXTENT_METRES = 850
_KEYS = ("amenity", "shop", "tourism", "leisure", "office", "craft", "healthcare", "historic", "club", "aeroway")


def artifact_name(digest: str) -> str:
    return f"osm-{fingerprint(digest, rules('links'))}"


def parse(home: Home, digest: str, path: Path | None = None) -> Artifact:
    def build(duck: Duck) -> Facts:
        source = path or Blobs(home).intact_path(digest, "the OSM asset")
        read_osm(duck, source, Selection(_KEYS, _KEYS, _KEYS, locates_areas=True))
        define_macros(duck)
        duck.run("places/derived/osm_features", keys=list(_KEYS), most_extent=MOST_EXTENT_METRES)
        count = duck.count("osm_profiles")
        if not count:
            raise BadInputError(f"The OSM source has no named feature with one of the keys {', '.join(_KEYS)}.")
        make_records(duck, TABLE, "osm_profiles")
        return {"features": count}

    return held.artifacts_in(home).ensure(artifact_name(digest), [TABLE], build)


def fetch(registry: Registry, key: str) -> str:
    """New bytes are parsed as their check, so a bad file never becomes a version."""
    return fetch_or_hold(registry, key, lambda payload: parse(registry.home, payload.digest, payload.path))


def held_source(connection: Connection, key: str) -> OsmSource:
    version = catalog.latest_version(connection, key)
    if version is None:
        raise BadInputError(f"The OSM asset {key} has no version. Clear fetch_osm with its downstream tasks.")
    return OsmSource(asset=key, version=version.id, digest=version.digest)
