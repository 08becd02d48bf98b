"""Reading GTFS-Realtime."""

from typing import Any

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedHeader, FeedMessage

from waypost.errors import BadInputError
from waypost.formats.tabular.mistakes import kind_of, mistaken

# Validators flag a header that is more than a minute ahead.
MAX_SECONDS_AHEAD = 30
# In seconds this is the year 5138, and in milliseconds 1973.
MAX_TIMESTAMP = 10**11


def parse_message(content: bytes) -> FeedMessage:
    """Its entities may lack required fields."""
    try:
        message = FeedMessage.FromString(content)
    except DecodeError, UnicodeDecodeError:
        if kind_of(content):
            raise mistaken("The feed", "a GTFS-Realtime protobuf", content) from None
        raise BadInputError("The feed is not a GTFS-Realtime protobuf, or is cut off. Use the binary form.") from None
    if not message.HasField("header"):
        raise BadInputError("The GTFS-Realtime feed lacks a header. Is it the right file?")
    require_complete(message.header, "The GTFS-Realtime header")
    if message.header.incrementality != FeedHeader.FULL_DATASET:
        raise BadInputError(
            "The GTFS-Realtime feed is DIFFERENTIAL, which the spec leaves undefined. Use a FULL_DATASET one."
        )
    if message.header.timestamp > MAX_TIMESTAMP:
        raise BadInputError(
            f"The GTFS-Realtime header's timestamp, {message.header.timestamp}, is not in seconds."
            " Ask its vendor to correct that."
        )
    return message


def require_complete(message: Any, label: str) -> None:
    """Protobuf parses a message that lacks required fields without complaint."""
    if not message.IsInitialized():
        raise BadInputError(f"{label} lacks {', '.join(message.FindInitializationErrors()[:3])}.")


def drop_incomplete(message: Any) -> list[str]:
    """Take out the smallest parts that lack a required field, which consumers would refuse the whole feed for."""
    if message.IsInitialized():
        return []
    lacking: list[str] = message.FindInitializationErrors()
    _prune(message)
    return lacking


def _prune(message: Any) -> bool:
    """Whether it is complete afterwards."""
    if not message.IsInitialized():
        for described, value in message.ListFields():
            if described.message_type and described.is_repeated:
                for position in reversed([position for position, item in enumerate(value) if not _prune(item)]):
                    del value[position]
            elif described.message_type and not (_prune(value) and value.ListFields()):
                message.ClearField(described.name)
    return bool(message.IsInitialized())
