"""What someone should know before deciding: what would be served in place of what, and what would be lost."""

from dataclasses import dataclass, replace

from waypost.lifecycle import checks, leaving
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.going_back import followers_of, ways_back
from waypost.lifecycle.statistics.values import shown
from waypost.lifecycle.survey import Survey


@dataclass(frozen=True)
class Row:
    label: str
    served: str
    other: str


@dataclass(frozen=True)
class Choices:
    # By the generation that is held or is a way back, its figures beside the served ones.
    figures: dict[int, list[Row]]
    # What an approval pushes out of the ways back, in a sentence.
    loss: str | None
    # The new inputs of what is held, in words by role, and those that a rejection leaves by default.
    new_inputs: dict[str, str]
    at_fault: list[str]
    followers: list[str]


def choices_of(survey: Survey, dataset: Dataset) -> Choices:
    served, held, kept = survey.heads[dataset.name].generation, survey.held.get(dataset.name), survey.kept[dataset.name]
    ways = ways_back(dataset, served, kept, survey.withdrawn)
    return Choices(
        figures={one.id: _beside(dataset, served, one) for one in filter(None, [held, *ways])},
        loss=_loss(survey, dataset, [served, *ways], held) if served and held else None,
        new_inputs={role: leaving.described(held, role) for role in leaving.new_inputs(held, served)} if held else {},
        at_fault=leaving.at_fault(survey.connection, held, served) if held else [],
        followers=[one.name for one in followers_of(dataset)],
    )


def _beside(dataset: Dataset, served: Generation | None, other: Generation) -> list[Row]:
    def told(generation: Generation | None) -> dict[str, object]:
        sources = generation.record.get("sources", {}).values() if generation else ()
        versions = {source["asset"]: f"v{source['version']}" for source in sources}
        return versions | dict(dataset.figures(generation.record) if generation else {})

    now, then = told(served), told(other)
    return [Row(label, shown(now.get(label)), shown(then.get(label))) for label in then | now]


def _loss(survey: Survey, dataset: Dataset, before: list[Generation], held: Generation) -> str | None:
    after = ways_back(dataset, replace(held, state="published"), before, survey.withdrawn)
    editions = [dataset.edition(one) for one in (held, *after)]
    if not (lost := [one for one in before if dataset.edition(one) not in editions]):
        return None
    findings = checks.findings_by_generation(survey.connection, [one.id for one in before])
    passed = {one for one, found in findings.items() if all(finding.level != "error" for finding in found)}
    said = f"Approving pushes out {' and '.join(map(dataset.label, lost))}, so you can no longer go back to that."
    is_last_good = any(one.id in passed for one in lost) and not any(one.id in passed for one in after)
    return f"{said} It is the last one that passed the check." if is_last_good else said
