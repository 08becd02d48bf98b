"""What Overpass servers ask of their clients, and how they say that they are busy."""

import re
from pathlib import Path

# They send no Retry-After, and block whoever comes back sooner.
PAUSE_SECONDS = 30.0
_LOOKED_AT_BYTES = 8192
# The status is sent before the query runs, so a failure is a last remark, or a page in place of the data.
_REMARK = re.compile(rb'(?:<remark>|"remark": *")\s*(runtime error[^<\n]*)')
_PAGE = re.compile(rb"<html\b(?:.*(runtime error[^<\n]*))?", re.IGNORECASE | re.DOTALL)


def complaint_in(answer: Path) -> str | None:
    with answer.open("rb") as stream:
        start = stream.read(_LOOKED_AT_BYTES)
        stream.seek(max(0, answer.stat().st_size - _LOOKED_AT_BYTES))
        found = _REMARK.search(stream.read()) or _PAGE.search(start)
    return found and (found[1] or b"a web page in place of the data").decode(errors="replace").strip()[:300]
