"""Turning down what is held, and taking up again the inputs that were left."""

from collections.abc import Collection
from dataclasses import replace

from waypost.errors import RefusedError
from waypost.lifecycle import actions, checks, generations, planning, publishing, runs
from waypost.lifecycle.actions import Actor
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import RESULT
from waypost.registry import windows
from waypost.store.database import Connection


def reject(
    connection: Connection,
    dataset: Dataset,
    only: int | None = None,
    inputs: Collection[str] = (),
    by: Actor = actions.WAYPOST,
) -> str:
    """Leave the `inputs` of what is held, by default those at fault. Its other new inputs get a run of their own."""
    name = dataset.name
    with connection.transaction():
        head = generations.head(connection, name, lock=True)
        held, served = publishing.require_held(connection, dataset, only), head.generation
        new = new_inputs(held, served)
        if unknown := sorted(set(inputs) - {*new, *new.values()}):
            names = ", ".join(new.values()) or "none"
            raise RefusedError(f"{unknown[0]} is not among the new inputs of what is held. Those are: {names}.")
        roles = [role for role in new if {role, new[role]} & set(inputs)] or at_fault(connection, held, served)

        values = {role: held.inputs[role] for role in roles}
        if not values and (recipe := held.plan.get("recipe")) != (served and served.plan.get("recipe")):
            values = {RESULT: recipe}
        left = head.left_inputs | {role: [*head.left_inputs.get(role, ()), one] for role, one in values.items()}
        head = replace(head, withheld=sorted({*head.withheld, *roles}), rejected=sorted({*head.rejected, *values}))
        generations.update_head(connection, name, left_inputs=left, withheld=head.withheld, rejected=head.rejected)
        generations.update(connection, held, state="dropped")
        runs.note_answer(connection, dataset.dag_id, held.id, "rejected")

        said = f"Rejected {dataset.label(held)} of {name}"
        said += f", for its {' and '.join(described(held, role) for role in roles)}." if roles else "."
        if others := [described(held, role) for role in new if role not in roles]:
            said += f" A run is due, to publish {' and '.join(others)} without that."
            windows.arrive(connection, [dataset.window], windows.REJECTION)
        actions.record(connection, name, "reject", held.id, by, said)
    return " ".join(filter(None, [said, planning.standing(name, head).get("rejected")]))


def resume(connection: Connection, dataset: Dataset, by: Actor = actions.WAYPOST) -> str:
    name = dataset.name
    with connection.transaction():
        head = generations.head(connection, name, lock=True)
        if not (planning.standing(name, head) or any(head.left_inputs.values())):
            return f"{name} follows its inputs already."
        generations.update_head(
            connection, name, is_rolled_back=False, is_pinned=False, left_inputs={}, withheld=[], rejected=[]
        )
        windows.arrive(connection, [dataset.window], windows.RESUME)
        said = f"{name} follows its inputs again. A run is due, to take the latest."
        actions.record(connection, name, "resume", head.generation.id if head.generation else None, by, said)
    return said


def new_inputs(held: Generation, served: Generation | None) -> dict[str, str]:
    """The inputs in which it differs from what is served: each role, with its asset if it has one."""
    sources = held.record.get("sources", {})
    # Before the first publication nothing can stand in for an input, so only the result as a whole is rejected.
    changed = (role for role, value in held.inputs.items() if served and value != served.inputs.get(role))
    return {role: sources[role]["asset"] if role in sources else role for role in changed}


def at_fault(connection: Connection, held: Generation, served: Generation | None) -> list[str]:
    """The new inputs that the findings name, or else those that were new when the hold began.

    Too few do no harm, since the rest is checked again. Too many would keep a good correction out.
    """
    new, errors = new_inputs(held, served), checks.errors_of(connection, held.id)
    # A finding about an input begins with its name.
    subjects = {error.partition(" ")[0].rstrip(":").partition("@")[0] for error in errors}
    if named := [role for role, asset in new.items() if asset in subjects]:
        return named
    was_held = "EXISTS (SELECT FROM waypost.findings WHERE generation = generations.id AND level = 'error')"
    since = "id > (SELECT coalesce(max(generation), 0) FROM waypost.actions WHERE (dataset, action) = (job, 'reject'))"
    condition = f"(job, planned_revision) = (%s, %s) AND {was_held} AND {since} ORDER BY id LIMIT 1"
    first = next(iter(generations.select(connection, condition, held.job, held.planned_revision)), held)
    suspects = [role for role in new_inputs(first, served) if role in new] or list(new)
    return [role for role in suspects if role != planning.SETTINGS] or suspects


def described(generation: Generation, role: str) -> str:
    if source := generation.record.get("sources", {}).get(role):
        return f"version {source['version']} of {source['asset']}"
    return role if role == planning.SETTINGS else f"{role} {generation.inputs[role]}"
