"""Reading by ranges from HTTP(S), S3 or a local folder. A location is a URL or an absolute path."""

import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlencode, urljoin, urlsplit
from xml.etree import ElementTree

import obstore
from obstore.exceptions import BaseError, NotSupportedError
from obstore.store import HTTPStore, LocalStore, ObjectStore, S3Store

from waypost.config import AssetConfig
from waypost.errors import BadInputError, MissingError, UnreachableError
from waypost.formats.tabular.text import MAX_DOCUMENT_BYTES
from waypost.registry.download import download
from waypost.registry.http_client import Client
from waypost.registry.locations import redact

_MAX_PAGES = 100
_CLIENT: Any = {"allow_http": True, "timeout": "10m", "read_timeout": "2m", "user_agent": "waypost"}
_RETRIES: Any = {"max_retries": 4, "backoff": {"init_backoff": timedelta(milliseconds=250)}}


def resolve(base: str, href: str) -> str:
    """A link of the document at `base`. A remote document cannot name a local file."""
    if re.match(r"(https?|s3)://", href):
        return href
    if "://" not in base:
        return os.path.normpath(Path(base).parent / unquote(href.removeprefix("file://")))
    if urlsplit(href).scheme:
        raise BadInputError(f"{redact(base)} links to {redact(href)}, which is not an HTTP or S3 location.")
    scheme, rest = base.split("://", 1)
    return urljoin(f"https://{rest}", href).replace("https", scheme, 1)


def read_document(location: str) -> bytes:
    if location.startswith(("http://", "https://")):
        with tempfile.NamedTemporaryFile() as file:
            asset = AssetConfig(max_bytes=MAX_DOCUMENT_BYTES)
            with Client(asset) as client:
                download(client, location, asset, None, Path(file.name))
            return file.read()
    store, key = _store_and_key(location)
    with _explained(location):
        content = bytearray()
        for chunk in obstore.get(store, key).stream(2**20):
            content += chunk
            if len(content) > MAX_DOCUMENT_BYTES:
                raise BadInputError(f"{redact(location)} is larger than {MAX_DOCUMENT_BYTES:,} bytes.")
        return bytes(content)


def below(folder: str, path: str) -> str:
    base, mark, query = folder.partition("?") if "://" in folder else (folder, "", "")
    return f"{base.rstrip('/')}/{path}{mark}{query}"


def list_files(folder: str) -> dict[str, int]:
    """Every file below the folder, by its relative path, with its size."""
    store, key = _store_and_key(folder)
    if isinstance(store, HTTPStore):
        found = [(_text(one, "Key"), int(_text(one, "Size") or 0)) for one in _listed(folder, key, "Contents")]
    else:
        with _explained(folder):
            found = [(file["path"], file["size"]) for file in obstore.list(store, key or None).collect()]
    return {path.removeprefix(key).lstrip("/"): size for path, size in found}


def list_folders(folder: str) -> list[str]:
    store, key = _store_and_key(folder)
    if isinstance(store, HTTPStore):
        found = [_text(one, "Prefix") for one in _listed(folder, key, "CommonPrefixes", delimiter="/")]
    else:
        with _explained(folder):
            found = list(obstore.list_with_delimiter(store, key or None)["common_prefixes"])
    return [prefix.rstrip("/").rpartition("/")[2] for prefix in found]


def _listed(folder: str, key: str, tag: str, **more: str) -> Iterator[ElementTree.Element]:
    """Plain HTTP has no listing. This is S3's, as its HTTPS endpoint offers it, with the folder's own query."""
    parts = urlsplit(folder)
    for _ in range(_MAX_PAGES):
        query = urlencode({"list-type": 2, "prefix": f"{key}/".lstrip("/"), **more})
        try:
            page = ElementTree.fromstring(
                read_document(f"{parts.scheme}://{parts.netloc}/?{query}&{parts.query}".rstrip("&"))
            )
        except BadInputError, ElementTree.ParseError:
            break
        yield from page.iterfind(f"{{*}}{tag}")
        more["continuation-token"] = _text(page, "NextContinuationToken")
        if not more["continuation-token"]:
            return
    raise UnreachableError(f"{redact(folder)} could not be listed.")


def _text(element: ElementTree.Element, tag: str) -> str:
    return element.findtext(f"{{*}}{tag}", "")


class RangedFile(io.RawIOBase):
    """Each read is one request."""

    def __init__(self, location: str) -> None:
        self.location, self.position, self.bytes_read = location, 0, 0
        self.store, self.key = _store_and_key(location)
        with _explained(location):
            # Signed URLs and some mirrors refuse HEAD.
            is_http = isinstance(self.store, HTTPStore)
            probe = obstore.get(self.store, self.key, options={"range": (0, 1)}).meta if is_http else None
            self.size = (probe or obstore.head(self.store, self.key))["size"]

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def read(self, size: int = -1) -> bytes:
        end = self.size if size < 0 else min(self.size, self.position + size)
        if end <= self.position:
            return b""
        with _explained(self.location):
            content = obstore.get_range(self.store, self.key, start=self.position, end=end).to_bytes()
        self.position, self.bytes_read = end, self.bytes_read + len(content)
        return content


@contextmanager
def _explained(location: str) -> Iterator[None]:
    """obstore's own messages quote whole URLs and response bodies."""
    try:
        yield
    except FileNotFoundError:
        raise MissingError(f"{redact(location)} does not exist.") from None
    except ValueError:
        raise BadInputError(f"{redact(location)!r} has a control character or an empty part. Rename it.") from None
    except NotSupportedError:
        raise BadInputError(
            f"The server of {redact(location)} does not answer range requests. Download the files, and set `files`."
        ) from None
    except (BaseError, OSError) as error:
        status = re.search(r"status(?: code)?: (\d{3})", str(error))
        if status and status[1] == "416":
            raise BadInputError(f"{redact(location)} is empty or has shrunk.") from None
        cause = f"status {status[1]}" if status else getattr(error, "strerror", None) or "no answer"
        raise UnreachableError(f"{redact(location)} could not be read ({cause}).") from None


def _store_and_key(location: str) -> tuple[ObjectStore, str]:
    if "://" not in location:
        return LocalStore(), os.path.normpath(location).strip("/")
    parts = urlsplit(location)
    return _remote_store(parts.scheme, parts.netloc, parts.query), unquote(parts.path).strip("/")


@lru_cache(maxsize=16)
def _remote_store(scheme: str, host: str, query: str) -> ObjectStore:
    options = {"client_options": _CLIENT, "retry_config": _RETRIES}
    if scheme == "s3":
        # Without keys there is nothing to sign with, and looking for some would ask the cloud's metadata service.
        is_overtures = host.startswith("overturemaps-")
        anonymous = is_overtures or "AWS_ACCESS_KEY_ID" not in os.environ
        in_name = re.search(r"[a-z]{2}-[a-z]+-\d$", host)
        region = in_name[0] if in_name else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        region = region or "us-east-1"
        if is_overtures:
            # The environment's endpoint is that of the user's own storage.
            url = f"https://{host}.s3.{region}.amazonaws.com"
            options |= {"endpoint": url, "aws_endpoint_url_s3": url, "virtual_hosted_style_request": True}
        return S3Store(host, skip_signature=anonymous, region=region, **options)
    return HTTPStore(f"{scheme}://{host}/" + (f"?{query}" if query else ""), **options)
