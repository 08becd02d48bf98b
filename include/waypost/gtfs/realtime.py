"""Reading GTFS-Realtime."""

from typing import Any

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedHeader, FeedMessage

from waypost.errors import BadInputError

# In seconds this is the year 5138, and in milliseconds 1973.
_MAX_TIMESTAMP = 10**11


def parse_message(content: bytes) -> FeedMessage:
    try:
        message = FeedMessage.FromString(content)
    except (DecodeError, UnicodeDecodeError):
        raise BadInputError("The feed is not a GTFS-Realtime protobuf, or is cut off.") from None
    require_complete(message, "The GTFS-Realtime feed")
    if message.header.incrementality != FeedHeader.FULL_DATASET:
        raise BadInputError("The GTFS-Realtime feed is DIFFERENTIAL, which the spec leaves undefined.")
    if message.header.timestamp > _MAX_TIMESTAMP:
        raise BadInputError(f"The GTFS-Realtime header's timestamp, {message.header.timestamp}, is not in seconds.")
    return message


def require_complete(message: Any, label: str) -> None:
    """Protobuf parses a message that lacks required fields without complaint."""
    if not message.IsInitialized():
        raise BadInputError(f"{label} lacks {', '.join(message.FindInitializationErrors()[:3])}.")
