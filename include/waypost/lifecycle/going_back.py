"""Rolling a dataset back, and with it whatever was built from what it withdraws."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import cast

from waypost.errors import RefusedError
from waypost.lifecycle import actions, datasets, generations, planning, publishing, withdrawals
from waypost.lifecycle.actions import Actor
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.generations import Generation, Head
from waypost.lifecycle.withdrawals import Withdrawn
from waypost.paths import Home
from waypost.registry import alerts, catalog, windows
from waypost.store.database import Connection


def ways_back(
    dataset: Dataset, served: Generation | None, kept: list[Generation], withdrawn: Withdrawn
) -> list[Generation]:
    """The newest generation of each earlier edition that is kept. While there is none, the one before this."""
    if served is None or dataset.editions_kept < 2:
        return []
    earlier = _earlier(served, kept, withdrawn)
    editions, found = [dataset.edition(served)], []
    for generation in earlier:
        if dataset.edition(generation) not in editions:
            editions.append(dataset.edition(generation))
            found.append(generation)
    return found[: dataset.editions_kept - 1] or earlier[:1]


def roll_back(
    connection: Connection,
    home: Home,
    dataset: Dataset,
    to: int | None = None,
    pin: bool = False,
    only_from: int | None = None,
    by: Actor = actions.WAYPOST,
) -> str:
    """`only_from` is the head that the caller saw, so that a request sent twice goes back once."""
    name = dataset.name
    with connection.transaction():
        head, held = generations.head(connection, name, lock=True), generations.held(connection, name)
        if (served := head.generation) is None:
            raise RefusedError(f"No generation of {name} is published, so there is nothing to roll back.")
        if only_from not in (None, served.id):
            raise RefusedError(f"Generation {only_from} of {name} is no longer the published one.")
        target = served if pin and to == served.id else _target(connection, dataset, served, to)

        undone = _go_back(connection, home, dataset, head, target)
        head = replace(_leaving(head, undone, target, held or served), is_pinned=pin or head.is_pinned)
        marks = {
            key: getattr(head, key) for key in ("left_inputs", "withheld", "rejected", "is_rolled_back", "is_pinned")
        }
        generations.update_head(connection, name, confirmed_at=publishing.server_time(connection), **marks)

        label = dataset.label(target)
        said = [f"Pinned {name} at {label}." if target == served else f"Rolled {name} back to {label}."]
        if held:
            said.append(f"What was held, {dataset.label(held)}, is discarded.")
        if held and not head.is_pinned:
            said.append("A run is due, to check its inputs against what is served now.")
            windows.arrive(connection, [dataset.window], windows.ROLLBACK)
        followers = list(_reach_followers(connection, home, dataset, name, by))
        said += [told for _, told in followers]
        alerts.add(connection, "rolled_back", name, " ".join(said), f"rolled_back:{name}:{head.revision}")
        actions.record(connection, name, "pin" if pin else "rollback", target.id, by, " ".join(said))
    for moved in (dataset, *(follower for follower, _ in followers)):
        moved.export(connection, home)
    forward = next(iter(planning.standing(name, head).values()))
    return " ".join([*said, forward.removeprefix("It was rolled back. ")])


def followers_of(dataset: Dataset) -> list[Dataset]:
    """The datasets with generations that read one of its outputs."""
    outputs = set(dataset.output_assets)
    return [
        one for one in datasets.all_in(dataset.config) if one.has_generations and outputs.intersection(one.input_assets)
    ]


def still_serving(connection: Connection, dataset: Dataset) -> Iterator[Dataset]:
    """The followers, near or far, that serve something withdrawn. Each is looked at once the caller has come to it."""
    for follower in followers_of(dataset):
        if withdrawals.used_by(generations.head(connection, follower.name).generation, withdrawals.current(connection)):
            yield follower
        yield from still_serving(connection, follower)


def _earlier(served: Generation, kept: list[Generation], withdrawn: Withdrawn) -> list[Generation]:
    published = (one for one in kept if one.state == "published" and one.id < served.id)
    return [one for one in published if not withdrawals.used_by(one, withdrawn)]


def _target(connection: Connection, dataset: Dataset, served: Generation, to: int | None) -> Generation:
    found = ways_back(dataset, served, generations.kept(connection, dataset.name), withdrawals.current(connection))
    if not found:
        raise RefusedError(f"Generation {served.id} of {dataset.name} has no kept predecessor to roll back to.")
    for generation in found:
        if to in (None, generation.id):
            return generation
    raise RefusedError(
        f"{dataset.name} can go back to generation {' or '.join(str(one.id) for one in found)}, not {to}."
    )


def _go_back(connection: Connection, home: Home, dataset: Dataset, head: Head, target: Generation) -> list[Generation]:
    """Returns all that was published since, whether or not it is still kept."""
    since = "job = %s AND id > %s AND published_at NOTNULL AND rolled_back_at ISNULL"
    undone, now = generations.select(connection, since, dataset.name, target.id), publishing.server_time(connection)
    for one in undone:
        generations.update(
            connection, one, state="dropped" if one.state == "dropped" else "rolled_back", rolled_back_at=now
        )
    withdrawals.withdraw(connection, undone)
    publishing.move(connection, home, dataset, head, target, "rollback")
    return undone


def _leaving(head: Head, undone: list[Generation], target: Generation, newest: Generation) -> Head:
    """The head once it has left the inputs of what is undone. `newest` has the latest that a run has seen."""
    left, names = {key: list(values) for key, values in head.left_inputs.items()}, set()
    for key, value in (pair for one in undone for pair in one.inputs.items()):
        if value != target.inputs.get(key) and value not in left.setdefault(key, []):
            left[key].append(value)
            names.add(key)
    changed = {key for key, value in newest.inputs.items() if value != target.inputs.get(key)}
    withheld = sorted({*head.withheld, *(key for key in changed if newest.inputs[key] in left.get(key, ()))})
    rejected = [key for key in head.rejected if key not in names or key in head.withheld]
    return replace(head, left_inputs=left, withheld=withheld, rejected=rejected, is_rolled_back=True)


def _reach_followers(
    connection: Connection, home: Home, upstream: Dataset, origin: str, by: Actor
) -> Iterator[tuple[Dataset, str]]:
    """Each follower that served something withdrawn, with what became of it. Its own inputs are not left."""
    for follower in followers_of(upstream):
        head, withdrawn = generations.head(connection, follower.name, lock=True), withdrawals.current(connection)
        if (held := generations.held(connection, follower.name)) and withdrawals.used_by(held, withdrawn):
            generations.update(connection, held, state="dropped")
        if head.generation is None:
            continue
        if withdrawals.used_by(head.generation, withdrawn):
            if target := _go_along(connection, home, follower, head, head.generation, withdrawn):
                said = f"{follower.name} went back to {follower.label(target)} with {origin}."
                actions.record(connection, follower.name, "rollback", target.id, by, said)
            else:
                withdrawals.withdraw(connection, [head.generation])
                said = f"{follower.name} keeps nothing from before, and serves what was withdrawn until its next run."
            yield follower, said
            yield from _reach_followers(connection, home, follower, origin, by)
        _look_again(connection, follower)


def _go_along(
    connection: Connection, home: Home, follower: Dataset, head: Head, served: Generation, withdrawn: Withdrawn
) -> Generation | None:
    for target in _earlier(served, generations.kept(connection, follower.name), withdrawn):
        # One that has lost a table or a file must not stand in the way of the rollback.
        with suppress(RefusedError), connection.transaction():
            _go_back(connection, home, follower, head, target)
            return target
    return None


def _look_again(connection: Connection, follower: Dataset) -> None:
    """Note which of its inputs stay out now, and ask for a run if it is behind the others."""
    head = generations.head(connection, follower.name)
    served = cast("Generation", head.generation)
    latest = {
        role: planning.Source.of(version, follower.config.asset(version.asset))
        for role, source in served.record["sources"].items()
        if source["asset"] in follower.input_assets and (version := catalog.latest_version(connection, source["asset"]))
    }
    intent = planning.choose(connection, follower.name, head, latest, {})
    withheld = sorted({*intent.withheld, *(set(head.withheld) - latest.keys())})
    generations.update_head(connection, follower.name, withheld=withheld)
    if any(served.inputs.get(role) != value for role, value in intent.inputs.items()):
        windows.arrive(connection, [follower.window], windows.ROLLBACK)
