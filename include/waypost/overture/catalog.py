"""Overture's STAC catalog: which releases exist, and their files."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from waypost.errors import BadInputError, RefusedError
from waypost.overture.area import Area
from waypost.overture.releases import File, is_release, release_order
from waypost.overture.storage import below, read_document, resolve
from waypost.registry.locations import redact

_ASSET_KEYS = ("aws", "aws-https", "azure", "azure-https", "aws-s3")
_PARALLEL_REQUESTS = 8

Document = dict[str, Any]


@dataclass(frozen=True)
class Release:
    schema_version: str | None
    files: list[File]


def list_releases(catalog: str) -> dict[str, str]:
    """The location of each release's document, oldest first."""
    found, catalog = {}, _root_document(catalog)
    for child in _links(catalog, _document(catalog), "child"):
        name = _folder(child) if is_release(_folder(child)) else str(_document(child).get("id"))
        if is_release(name):
            found[name] = child
    if not found:
        raise BadInputError(f"{redact(catalog)} lists no release. Check `catalog`.")
    return dict(sorted(found.items(), key=lambda release: release_order(release[0])))


def read_release(location: str, area: Area, theme: str, kind: str) -> Release:
    """A release, with only the files whose boxes touch the area."""
    release = _document(location)
    collection_location, collection = _child(*_child(location, release, theme), kind)
    item_locations = _links(collection_location, collection, "item")
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        items = dict(zip(item_locations, pool.map(_document, item_locations), strict=True))
    try:
        files = {item_location: _file(item_location, item) for item_location, item in items.items()}
        wanted = [files[at] for at, item in items.items() if not item.get("bbox") or area.overlaps(_flat(item["bbox"]))]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInputError(
            f"An item of {redact(collection_location)} is malformed: it needs a link to its file, and a valid box."
        ) from error
    declared, listed = collection.get("partition:file_count"), len(files)
    if declared is not None and declared != listed:
        raise BadInputError(
            f"{redact(collection_location)} lists {listed} of its {declared} files. It may still be being published."
        )
    version = release.get("schema:version")
    return Release(str(version) if version else None, sorted(wanted, key=lambda file: file.location))


def _root_document(location: str) -> str:
    """A folder, or a URL that ends in a slash, stands for its `catalog.json`."""
    if "://" in location:
        return below(location, "catalog.json") if urlsplit(location).path[-1:] in ("", "/") else location
    if not Path(location).is_dir():
        return location
    for document in (Path(location, "catalog.json"), Path(location, "stac/catalog.json")):
        if document.is_file():
            return str(document)
    raise RefusedError(f"The folder {location} has no catalog.json. For plain Parquet, set `files`, not `catalog`.")


def _document(location: str) -> Document:
    if urlsplit(location).path.lower().endswith("parquet"):
        raise RefusedError(f"{redact(location)} is not a STAC document. For plain Parquet, set `files`, not `catalog`.")
    try:
        document = json.loads(read_document(location))
    except ValueError, RecursionError:
        document = None
    if not isinstance(document, dict):
        raise BadInputError(f"{redact(location)} is not a STAC document. Check `catalog`.")
    return document


def _links(location: str, document: Document, relation: str) -> list[str]:
    links = [link for link in document.get("links") or () if isinstance(link, dict) and link.get("rel") == relation]
    return list(dict.fromkeys(resolve(location, str(link.get("href"))) for link in links))


def _folder(location: str) -> str:
    return urlsplit(location).path.rpartition("/")[0].rpartition("/")[2]


def _child(location: str, document: Document, wanted: str) -> tuple[str, Document]:
    """Titles have changed over time, so the id decides. The folder's name says where to look first."""
    for child in sorted(_links(location, document, "child"), key=lambda child: _folder(child) != wanted):
        if (found := _document(child)).get("id") == wanted:
            return child, found
    raise BadInputError(f"{redact(location)} has no theme or type {wanted}. Check `theme` and `type`.")


def _flat(box: list[float]) -> list[float]:
    """STAC allows heights."""
    return [*box[:2], *box[3:5]] if len(box) == 6 else box


def _file(location: str, item: Document) -> File:
    assets = item["assets"]
    keys = ("aws-s3", *_ASSET_KEYS) if location.startswith("s3://") else _ASSET_KEYS
    asset = [*(assets[key] for key in keys if key in assets), *assets.values()][0]
    href = asset.get("alternate", {}).get("s3", asset)["href"] if location.startswith("s3://") else asset["href"]
    return File(resolve(location, href), item.get("properties", {}).get("num_rows"), asset.get("file:size"))
