"""Lists that go on beyond one page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fastapi import Request

from waypost.errors import BadInputError

_MOST_PAGES = 5000


@dataclass(frozen=True)
class Paged[Item]:
    # Of its table, and of the query parameter that has the page's number.
    name: str
    items: Sequence[Item]
    number: int
    # The first item of the next page.
    following: Item | None
    newer: str | None
    older: str | None


def paged[Item](request: Request, name: str, newest: Callable[[int], Sequence[Item]], size: int = 15) -> Paged[Item]:
    """`newest` gives as many items as it is asked for."""
    given = request.query_params.get(name, "1")
    if not (given.isdecimal() and len(given) < 9 and 1 <= (number := int(given)) <= _MOST_PAGES):
        raise BadInputError(f"`{name}` must be a page's number, from 1 to {_MOST_PAGES:,}.")
    items = newest(number * size + 1)[(number - 1) * size :]
    following = items[size] if len(items) > size else None

    def link(to: int) -> str:
        return f"?{request.url.include_query_params(**{name: to}).query}#{name}"

    return Paged(
        name,
        items[:size],
        number,
        following,
        link(number - 1) if number > 1 else None,
        link(number + 1) if following else None,
    )
