"""A recorded message, and what can be told of it without a timetable."""

from dataclasses import dataclass
from datetime import UTC, datetime

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedHeader, FeedMessage
from xxhash import xxh3_64_intdigest

from waypost.formats.realtime import MAX_TIMESTAMP
from waypost.formats.tabular.mistakes import PAGE, kind_of
from waypost.realtime.faults import CLOCK_SECONDS

# Beyond this, it is no wrong clock but a recording that is played again.
_REPLAY_SECONDS = 2 * 86_400
_LAST_TIME = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
# The one fault that leaves a message usable.
MILLISECONDS = "milliseconds"


@dataclass(frozen=True, slots=True)
class Stamp:
    # When it arrived, and when it counts as sent, in seconds.
    received: int
    at: int
    digest: int
    # Of its entities, if they tell of trips or vehicles, and otherwise 0.
    news: int
    fault: str | None

    @property
    def is_usable(self) -> bool:
        return self.fault in (None, MILLISECONDS)


def stamp(content: bytes, received: int | None) -> Stamp | None:
    """None if nothing tells its time."""
    message, fault = _parsed(content)
    sent = message.header.timestamp
    if sent > MAX_TIMESTAMP:
        sent, fault = sent // 1000, fault or MILLISECONDS
    if sent > _LAST_TIME or (sent and received and CLOCK_SECONDS < abs(sent - received) < _REPLAY_SECONDS):
        sent, fault = 0, fault or "clock"
    if not (at := sent or received):
        return None
    has_trips = any(one.HasField("trip_update") or one.HasField("vehicle") for one in message.entity)
    # The header comes first, after its tag and its length.
    news = _hash(memoryview(content)[message.header.ByteSize() + 2 :]) if has_trips else 0
    return Stamp(received or at, at, _hash(content), news, fault)


def label_of(feed: str, message: Stamp) -> str:
    return f"{feed} at {datetime.fromtimestamp(message.received, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _parsed(content: bytes) -> tuple[FeedMessage, str | None]:
    if not content[:1000].strip():
        return FeedMessage(), "empty"
    try:
        message = FeedMessage.FromString(content)
    except DecodeError, UnicodeDecodeError:
        return FeedMessage(), "web_page" if kind_of(content[:4096]) == PAGE else "unreadable"
    is_whole = message.HasField("header") and message.header.incrementality == FeedHeader.FULL_DATASET
    return message, None if is_whole else "unreadable"


def _hash(content: bytes | memoryview) -> int:
    """One that fits a `bigint`."""
    return xxh3_64_intdigest(content) >> 1
