"""Who approved, rejected, rolled back, resumed or dropped what, when, and with what note."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from waypost.errors import BadInputError
from waypost.store.database import Connection, rows_as

Kind = Literal["approve", "reject", "rollback", "pin", "resume", "drop"]
MAX_NOTE = 1000


@dataclass(frozen=True)
class Actor:
    author: str
    note: str = ""

    def __post_init__(self) -> None:
        if len(self.note) > MAX_NOTE:
            raise BadInputError(f"A note has at most {MAX_NOTE:,} characters.")


WAYPOST = Actor("Waypost")


@dataclass(frozen=True)
class Action:
    action: Kind
    generation: int | None
    at: datetime
    author: str
    note: str
    # What its author was told.
    outcome: str


def record(connection: Connection, dataset: str, kind: Kind, generation: int | None, by: Actor, outcome: str) -> None:
    connection.execute(
        "INSERT INTO waypost.actions (dataset, action, generation, author, note, outcome)"
        " VALUES (%s, %s, %s, %s, %s, %s)",
        (dataset, kind, generation, by.author, by.note.strip(), outcome),
    )


def recent(connection: Connection, dataset: str, count: int) -> list[Action]:
    query = f"SELECT {', '.join(Action.__dataclass_fields__)} FROM waypost.actions WHERE dataset = %s"
    return rows_as(Action, connection, f"{query} ORDER BY id DESC LIMIT %s", (dataset, count))
