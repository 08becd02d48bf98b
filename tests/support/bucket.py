"""A folder as S3 serves it: byte ranges and ListObjectsV2."""

import re
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

from support.http import LAST_MODIFIED, Answer


def bucket(root, name=""):
    """With a name, the bucket is the first part of the path."""

    def route(request):
        url = urlsplit(request.path)
        query = {key: value for key, (value,) in parse_qs(url.query).items()}
        if "list-type" in query:
            return _listing(root, query.get("prefix", ""), "delimiter" in query)
        file = root / unquote(url.path).lstrip("/").removeprefix(name).lstrip("/")
        if not file.is_file():
            return Answer(404)
        content, headers = file.read_bytes(), {"ETag": '"1"', "Last-Modified": LAST_MODIFIED}
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", {k.lower(): v for k, v in request.headers.items()}.get("range", ""))
        if not wanted:
            return Answer(200, content, headers)
        start, end = int(wanted[1]), min(int(wanted[2]), len(content) - 1)
        if start > end:
            return Answer(416)
        return Answer(206, content[start : end + 1], headers | {"Content-Range": f"bytes {start}-{end}/{len(content)}"})

    return route


def _listing(root, prefix, folders_only):
    files = {str(path.relative_to(root)): path.stat().st_size for path in root.rglob("*") if path.is_file()}
    keys = sorted(key for key in files if key.startswith(prefix))
    if folders_only:
        folders = sorted({prefix + key.removeprefix(prefix).partition("/")[0] + "/" for key in keys})
        entries = [f"<CommonPrefixes><Prefix>{escape(folder)}</Prefix></CommonPrefixes>" for folder in folders]
    else:
        modified = "<LastModified>2026-12-31T03:00:00.000Z</LastModified>"
        entries = [f"<Contents><Key>{escape(key)}</Key><Size>{files[key]}</Size>{modified}</Contents>" for key in keys]
    return Answer(200, f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode())


def sign_links(mirror, server, signature="s3cret"):
    """Serve the mirror so that its files need a signature from the catalog, and its changelog a token."""
    for item in mirror.root.glob("stac/**/*.json"):
        item.write_text(re.sub(r'(\.parquet)(\?sig=\w+)?"', rf'\1?sig={signature}"', item.read_text()))
    serve = bucket(mirror.root)

    def route(request):
        needed = "token=s3cret" if "changelog" in request.path else f"sig={signature}" * (".parquet" in request.path)
        return serve(request) if needed in request.path else Answer(403)

    server.otherwise = route
