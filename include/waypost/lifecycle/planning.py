"""The inputs that a run may build from, which after a rollback are not simply the latest, and its generation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from waypost.config import AssetConfig
from waypost.errors import RefusedError
from waypost.lifecycle import generations
from waypost.lifecycle.generations import Generation, Head
from waypost.registry.catalog import Version
from waypost.store.database import Connection, scalar
from waypost.tabular.text import PLAINLY, Reading

# The one input whose served value cannot stand in for the latest.
SETTINGS = "settings"


class Source(BaseModel):
    """A version of an input asset. Plans and records list theirs as `sources`, which keeps them from being pruned."""

    asset: str
    version: int
    digest: str
    # Of a feed, so that zipping it again makes no other input.
    fingerprint: str | None = None
    reading: Reading = PLAINLY

    @staticmethod
    def of(version: Version, asset: AssetConfig) -> "Source":
        known = {"fingerprint": version.facts.get("fingerprint"), "reading": version.reading(asset)}
        return Source(asset=version.asset, version=version.id, digest=version.digest, **known)


AnySource = TypeVar("AnySource", bound=Source)


@dataclass(frozen=True)
class Idle:
    """Why a run has nothing to publish."""

    reason: str
    explanation: str


@dataclass(frozen=True)
class Intent(Generic[AnySource]):
    job: str
    head: Head
    inputs: dict[str, Any]
    sources: dict[str, AnySource]
    # Set if a rollback or a pin stands, so that only a forced run or a repair goes on.
    idle: Idle | None
    # An earlier run's generation, which this run may take over. If it is held, it has the same inputs.
    unfinished: Generation | None

    @property
    def held(self) -> Generation | None:
        return self.unfinished if self.unfinished and self.unfinished.state == "held" else None


def follow(
    connection: Connection, job: str, latest: Mapping[str, AnySource], others: Mapping[str, Any], named: str = ""
) -> Intent[AnySource]:
    """The served value stands in for each input that a rollback left, unless someone has `named` that input."""
    sources = dict(latest)
    inputs = {role: source.fingerprint or source.digest for role, source in sources.items()} | dict(others)
    with connection.transaction():
        head = generations.head(connection, job, lock=True)
        left = dict(head.left_inputs)
        served, record = (head.generation.inputs, head.generation.record) if head.generation else ({}, {})
        if named in left and not head.is_pinned:
            left[named] = [value for value in left[named] if value != inputs[named]]
        changed = [name for name, value in inputs.items() if value != served.get(name)]
        withheld = [name for name in changed if head.is_pinned or inputs[name] in left.get(name, ())]
        stands = (head.is_rolled_back or withheld) and changed == withheld
        withheld = [name for name in withheld if stands or name != SETTINGS]
        for name in set(withheld) - {SETTINGS}:
            del inputs[name]
            sources.pop(name, None)
            if name in served:
                inputs[name] = served[name]
            if name in record.get("sources", ()):
                sources[name] = type(latest[name]).model_validate(record["sources"][name])
        generations.update_head(connection, job, left_inputs=left, withheld=withheld)
        unfinished = generations.unfinished(connection, job)
        if unfinished and unfinished.state == "held" and unfinished.inputs != inputs:
            generations.update(connection, unfinished, state="dropped")
            unfinished = None
    idle = Idle("pinned" if head.is_pinned else "rolled_back", way_forward(job, withheld, head.is_pinned))
    return Intent(job, head, inputs, sources, idle if stands else None, unfinished)


def begin(connection: Connection, intent: Intent[Any], run_id: str, plan: Mapping[str, Any]) -> Generation:
    """A dataset has one unfinished generation, so this gives up any other."""
    with connection.transaction():
        if generations.head(connection, intent.job, lock=True).is_pinned:
            raise RefusedError(f"{intent.job} is pinned, so it is not rebuilt. Run `waypost resume {intent.job}`.")
        give_up = "UPDATE waypost.generations SET state = 'dropped' WHERE job = %s AND state IN ('building', 'held')"
        connection.execute(give_up, (intent.job,))
        served = intent.head.generation
        generation_id = scalar(
            connection,
            "INSERT INTO waypost.generations (job, run_id, predecessor, planned_revision, inputs, plan)"
            " VALUES (%s, %s, %s, %s, %s, %s) RETURNING id",
            (intent.job, run_id, served and served.id, intent.head.revision, Jsonb(intent.inputs), Jsonb(plan)),
        )
        generation = generations.get(connection, generation_id)
        generations.require_current(connection, generation)
    return generation


def way_forward(job: str, withheld: list[str], is_pinned: bool) -> str:
    if is_pinned:
        return f"It is pinned. Nothing is published until `waypost resume {job}`."
    what = f"The latest {' and '.join(withheld)} will stay out" if withheld else "Nothing is published"
    return f"It was rolled back. {what} until there is something newer, or until `waypost resume {job}`."
