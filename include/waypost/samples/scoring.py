"""How well a set of links agrees with a sample's true matches."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    true_matches: int
    found: int
    one_to_one: int
    one_to_one_right: int
    many_to_one: int
    many_to_one_right: int

    @property
    def recall(self) -> float:
        return self.found / self.true_matches

    @property
    def precision(self) -> float:
        """Of the one-to-one links."""
        return self.one_to_one_right / self.one_to_one


def score(links: Iterable[tuple[str, str, int]], truth: Mapping[str, Sequence[int]]) -> Score:
    """`links` are (SLOID, node id, OSM unit). A true match is found when the platform links to its platform node."""
    rows = list(links)
    linked_nodes = {(sloid, node) for sloid, node, _ in rows}
    is_right: dict[tuple[str, int], bool] = {}
    for sloid, node, unit in rows:
        is_right[sloid, unit] = is_right.get((sloid, unit), False) or node in map(str, truth.get(sloid, ()))
    per_platform, per_unit = (Counter(pair[end] for pair in is_right) for end in (0, 1))
    alone = [right for (sloid, unit), right in is_right.items() if per_platform[sloid] == per_unit[unit] == 1]
    return Score(
        true_matches=len(truth),
        found=sum((sloid, str(nodes[0])) in linked_nodes for sloid, nodes in truth.items()),
        one_to_one=len(alone),
        one_to_one_right=sum(alone),
        many_to_one=len(is_right) - len(alone),
        many_to_one_right=sum(is_right.values()) - sum(alone),
    )
