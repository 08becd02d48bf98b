"""What a dataset should serve after any sequence of runs and decisions. It shares no code with the product."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Value(NamedTuple):
    """A version of an input. The check holds a bad one, unless what is served is bad too."""

    number: int
    is_bad: bool = False


@dataclass
class Model:
    latest: dict
    keeps: int = 2
    is_checked: bool = True
    # The one whose output is this one's input `gtfs`.
    upstream: Model | None = None
    kept: list = field(default_factory=list)
    held: dict | None = None
    left: set = field(default_factory=set)
    is_pinned: bool = False
    withdrawn: list = field(default_factory=list)
    # An input has arrived, and no run has looked at it.
    has_news: bool = False

    @property
    def served(self):
        return self.kept[-1]

    @property
    def newest(self):
        return {"gtfs": tuple(self.upstream.served.values())} if self.upstream else self.latest

    @property
    def ways_back(self):
        """Their places among the kept, the newest first."""
        found = {}
        for place, inputs in reversed(list(enumerate(self.kept))):
            if inputs != self.served and not self.is_withdrawn(inputs):
                found.setdefault(tuple(inputs.values()), place)
        return list(found.values())[: self.keeps - 1]

    def is_withdrawn(self, inputs):
        return bool(self.upstream) and inputs["gtfs"] in self.upstream.withdrawn

    def run(self):
        must_replace = self.is_withdrawn(self.served)
        wanted = {
            role: self.served[role] if (self.is_pinned or (role, value) in self.left) and not must_replace else value
            for role, value in self.newest.items()
        }
        is_doubtful = self.is_checked and _is_bad(wanted) and not _is_bad(self.served) and not must_replace
        self.held, self.has_news = wanted if is_doubtful else None, False
        if wanted != self.served and not is_doubtful:
            self.kept = [*self.kept[: -1 if must_replace else None], wanted]
            self._restore()
        self.clean_up()

    def clean_up(self):
        self.kept = [*(self.kept[place] for place in reversed(self.ways_back)), self.served]

    def approve(self):
        self.kept, self.held = [*self.kept, self.held], None
        self._restore()

    def reject(self):
        self.left |= {(role, value) for role, value in self.held.items() if _is_bad({role: value})}
        self.held = None

    def roll_back(self, pin):
        undone = self._go_to(self.ways_back[0])
        self.left |= {pair for inputs in undone for pair in inputs.items()} - set(self.served.items())
        self.is_pinned |= pin

    def go_along(self):
        """After its upstream was rolled back."""
        self.held = None if self.held and self.is_withdrawn(self.held) else self.held
        clean = [place for place, inputs in enumerate(self.kept) if not self.is_withdrawn(inputs)]
        if clean and self.is_withdrawn(self.served):
            self._go_to(clean[-1])

    def resume(self):
        self.left, self.is_pinned = set(), False

    def _go_to(self, place):
        self.kept, undone, self.held = self.kept[: place + 1], self.kept[place + 1 :], None
        self.withdrawn += [tuple(inputs.values()) for inputs in undone]
        self._restore()
        return undone

    def _restore(self):
        self.withdrawn = [one for one in self.withdrawn if one != tuple(self.served.values())]


def _is_bad(inputs):
    return any(one.is_bad for value in inputs.values() for one in ([value] if isinstance(value, Value) else value))
