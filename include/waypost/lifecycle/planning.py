"""The inputs that a run may build from, which after a rollback are not simply the latest, and its generation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from waypost.config import AssetConfig
from waypost.errors import RefusedError
from waypost.formats.tabular.text import PLAINLY, Reading
from waypost.lifecycle import generations, tables
from waypost.lifecycle.generations import Generation, Head
from waypost.paths import Home
from waypost.registry.catalog import Version
from waypost.store.database import Connection, scalar
from waypost.store.digests import fingerprint
from waypost.store.layout import Layout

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

    @property
    def identity(self) -> str:
        return self.fingerprint or self.digest

    @staticmethod
    def of(version: Version, asset: AssetConfig) -> Source:
        known = {"fingerprint": version.facts.get("fingerprint"), "reading": version.reading(asset)}
        return Source(asset=version.asset, version=version.id, digest=version.digest, **known)


@dataclass(frozen=True)
class Request:
    """What a run plans with."""

    connection: Connection
    home: Home
    run_id: str
    # The DAG's params. One that is absent is off.
    options: Mapping[str, Any]
    # Of a run that is about a past day, as a backfill's is.
    past_day: date | None = None


@dataclass(frozen=True)
class Goal:
    """What a result depends on beside its inputs."""

    # A digest of the code and settings that build it. They must not change while it is built.
    rules: str = ""
    # People's decisions. They are no inputs, so a rollback does not undo them.
    verdicts: Sequence[Sequence[str | None]] = ()
    details: object = None
    # A forced run or a repair builds again what is held or served. It also goes on after a rollback, as one does
    # that someone insists on.
    is_forced: bool = False
    is_insistent: bool = False
    # It goes into the plan.
    more: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Idle:
    """Why a run has nothing to publish."""

    reason: str
    explanation: str


@dataclass(frozen=True)
class Intent[AnySource: Source]:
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

    def recipe(self, goal: Goal) -> str:
        """Equal recipes give equal results."""
        readings = {role: vars(source.reading) for role, source in self.sources.items()}
        return fingerprint(self.inputs, readings, goal.rules, goal.verdicts, goal.details)


def follow[AnySource: Source](
    connection: Connection, job: str, latest: Mapping[str, AnySource], others: Mapping[str, Any], named: str = ""
) -> Intent[AnySource]:
    """The served value stands in for each input that a rollback left, unless someone has `named` that input."""
    sources = dict(latest)
    inputs = {role: source.identity for role, source in sources.items()} | dict(others)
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


def settled(connection: Connection, intent: Intent[Any], goal: Goal, layout: Layout | None) -> Generation | Idle | None:
    """What answers a run without a new generation: a rollback that stands, or the same result that is still held."""
    if goal.is_forced:
        return None
    if intent.idle and not goal.is_insistent:
        served = intent.head.generation
        applied = (served.record or served.plan).get("verdicts", []) if served else []
        if intent.head.is_pinned or applied == [list(verdict) for verdict in goal.verdicts]:
            return intent.idle
    return intent.held if is_built(connection, intent.held, intent.recipe(goal), layout) else None


def is_built(connection: Connection, generation: Generation | None, recipe: str, layout: Layout | None) -> bool:
    if generation is None or generation.plan.get("recipe") != recipe:
        return False
    return not (layout and tables.missing(connection, layout, generation.id))


def begin(request: Request, intent: Intent[Any], goal: Goal, more: Mapping[str, Any] | None = None) -> Generation:
    """A dataset has one unfinished generation, so this gives up any other. `more` goes into its plan."""
    connection, run_id = request.connection, request.run_id
    sources = {role: source.model_dump(mode="json") for role, source in intent.sources.items()}
    plan = {"sources": sources, "rules": goal.rules, "verdicts": goal.verdicts, "recipe": intent.recipe(goal)}
    plan |= {**goal.more, **(more or {})}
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
