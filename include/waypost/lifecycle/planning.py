"""The inputs that a run may build from, which after a rollback are not simply the latest, and its generation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from waypost.config import AssetConfig
from waypost.errors import RefusedError
from waypost.formats.tabular.text import PLAINLY, Reading
from waypost.lifecycle import generations, tables, withdrawals
from waypost.lifecycle.generations import Generation, Head
from waypost.paths import Home
from waypost.registry.catalog import Version
from waypost.store.database import Connection, scalar
from waypost.store.digests import fingerprint
from waypost.store.layout import Layout

# The one input whose served value cannot stand in for the latest.
SETTINGS = "settings"
# Among the left inputs, it has the recipes of rejected results that had no new input to leave.
RESULT = "@result"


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
    # The inputs whose latest value stays out.
    withheld: list[str]
    # What is served was built from something withdrawn, so even a pin gives way.
    must_replace: bool
    # Set if a rollback, a rejection or a pin stands, so that only a forced run or a repair goes on.
    idle: Idle | None
    # An earlier run's generation, which this run may take over. If it is held, it has the same inputs.
    unfinished: Generation | None = None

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
    """Choose a run's inputs, and note the choice. The input that someone has `named` is no longer left."""
    with connection.transaction():
        head = generations.head(connection, job, lock=True)
        left = dict(head.left_inputs)
        if named in left and not head.is_pinned:
            left[named] = [value for value in left[named] if value != others[named]]
        intent = choose(connection, job, replace(head, left_inputs=left), latest, others)
        generations.update_head(connection, job, left_inputs=left, withheld=intent.withheld)

        unfinished = generations.unfinished(connection, job)
        if unfinished and unfinished.state == "held" and unfinished.inputs != intent.inputs:
            generations.update(connection, unfinished, state="dropped")
            unfinished = None
    return replace(intent, unfinished=unfinished)


def choose[AnySource: Source](
    connection: Connection, job: str, head: Head, latest: Mapping[str, AnySource], others: Mapping[str, Any]
) -> Intent[AnySource]:
    """The served value stands in for each input that was left or is withdrawn. It writes nothing."""
    sources, withdrawn = dict(latest), withdrawals.current(connection)
    inputs = {role: source.identity for role, source in sources.items()} | dict(others)
    served, record = (head.generation.inputs, head.generation.record) if head.generation else ({}, {})
    unusable = {role for role, source in sources.items() if (source.asset, source.digest) in withdrawn}
    to_replace = withdrawals.used_by(head.generation, withdrawn).keys() - unusable

    changed = [name for name, value in inputs.items() if value != served.get(name)]
    withheld = [
        name
        for name in changed
        if name not in to_replace
        and (head.is_pinned or name in unusable or inputs[name] in head.left_inputs.get(name, ()))
    ]
    # Before the first publication nothing can stand in.
    stands = bool(withheld and not head.generation) or bool((head.is_rolled_back or withheld) and changed == withheld)
    withheld = [name for name in withheld if stands or name != SETTINGS]
    for name in set(withheld) - {SETTINGS} if head.generation else ():
        del inputs[name]
        sources.pop(name, None)
        if name in served:
            inputs[name] = served[name]
        if name in record.get("sources", ()):
            sources[name] = type(latest[name]).model_validate(record["sources"][name])

    idle = Idle(*next(iter(standing(job, replace(head, withheld=withheld)).items()))) if stands else None
    return Intent(job, head, inputs, sources, withheld, bool(to_replace), idle)


def settled(connection: Connection, intent: Intent[Any], goal: Goal, layout: Layout | None) -> Generation | Idle | None:
    """What answers a run without a new generation: a decision that stands, or the same result that is still held."""
    if goal.is_forced:
        return None
    if intent.recipe(goal) in intent.head.left_inputs.get(RESULT, ()):
        return Idle("rejected", _rejected_result(intent.job))
    if intent.idle and not goal.is_insistent:
        served = intent.head.generation
        applied = (served.record or served.plan).get("verdicts", []) if served else []
        if intent.head.is_pinned or not served or applied == [list(verdict) for verdict in goal.verdicts]:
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
        if generations.head(connection, intent.job, lock=True).is_pinned and not intent.must_replace:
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


def standing(job: str, head: Head) -> dict[str, str]:
    """The states that say why it does not serve the latest inputs, each with the way forward."""
    until, found = f"until there is something newer, or until `waypost resume {job}`.", {}
    if head.is_pinned:
        return {"pinned": f"It is pinned. Nothing is published until `waypost resume {job}`."}
    rolled_back, rejected = (
        [one for one in head.withheld if (one in head.rejected) == is_so] for is_so in (False, True)
    )
    if rolled_back or head.is_rolled_back:
        what = f"The latest {' and '.join(rolled_back)} will stay out" if rolled_back else "Nothing is published"
        found["rolled_back"] = f"It was rolled back. {what} {until}"
    if rejected:
        found["rejected"] = f"The latest {' and '.join(rejected)} was rejected, and will stay out {until}"
    elif RESULT in head.rejected:
        found["rejected"] = _rejected_result(job)
    return found


def _rejected_result(job: str) -> str:
    return f"Its result was rejected, and is not built again until something changes, or until `waypost resume {job}`."
