"""What is learnt while a schedule is built, which a run that fails keeps too."""

from dataclasses import dataclass, field
from typing import Any

from waypost.lifecycle.checks import Finding
from waypost.lifecycle.profiles import Profile
from waypost.words import counted

_EXAMPLES = 20


@dataclass
class Notes:
    report: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    profiles: dict[str, Profile] = field(default_factory=dict)

    def warn(self, code: str, subject: str, text: str | None) -> None:
        if text:
            self.findings.append(Finding("warning", code, f"{subject}: {text}"))

    def unmatched(self, source: str, table: str, keys: list[str]) -> None:
        if keys:
            ids = counted(len(keys), "id matches", "ids match")
            message = f"{source}: {ids} nothing in {table}.txt: {', '.join(keys[:_EXAMPLES])}."
            self.findings.append(Finding("warning", "unmatched_ids", message, len(keys), keys[:_EXAMPLES]))
