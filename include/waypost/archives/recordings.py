"""The messages of some feeds over some time, wherever they are kept, and the silences between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Protocol

from waypost.archives.messages import Stamp

# No silence that is shorter counts as an outage.
LEAST_GAP_SECONDS = 180


class Recording(Protocol):
    def span(self) -> tuple[int, int] | None:
        """The times of its first and last usable message."""

    def feeds(self, since: int, until: int) -> list[str]: ...

    def stamps(self, feed: str, since: int, until: int) -> list[Stamp]:
        """In the order of their times."""

    def contents(self, feed: str, stamps: list[Stamp]) -> Iterator[bytes]:
        """Of some of those, in their order."""


@dataclass(frozen=True)
class Gap:
    feed: str
    starts: int
    ends: int
    is_frozen: bool


@dataclass(frozen=True)
class Timeline:
    """One feed's messages that bring news, and those that only repeat it."""

    news: list[Stamp]
    repeats: list[Stamp]
    gap_seconds: float

    @classmethod
    def of(cls, stamps: list[Stamp]) -> Timeline:
        news: list[Stamp] = []
        repeats: list[Stamp] = []
        for one in (one for one in stamps if one.is_usable):
            (repeats if news and one.news and one.news == news[-1].news else news).append(one)
        usual = median([later.at - one.at for one, later in pairwise(news)] or [0])
        return cls(news, repeats, max(LEAST_GAP_SECONDS, 3 * usual if len(news) > 3 else 0))

    def gaps(self, feed: str, until: int) -> Iterator[Gap]:
        """A feed without trips may rest, as at night, unless it had gone on sending empty messages."""
        for nth, one in enumerate(self.news):
            before, after = (
                self.news[nth - 1] if nth else None,
                self.news[nth + 1] if self.news[nth + 1 : nth + 2] else None,
            )
            ends = after.at if after else until
            was_ticking = before and not before.news and one.at - before.at <= self.gap_seconds
            if ends - one.at > self.gap_seconds and (one.news or (was_ticking and after and after.news)):
                yield Gap(
                    feed, one.at, ends, any(one.at + self.gap_seconds < other.at < ends for other in self.repeats)
                )
