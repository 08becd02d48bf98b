"""Hold a release whose columns have emptied, or whose features lie elsewhere."""

from collections.abc import Iterator, Mapping

from waypost.lifecycle.checks import Finding
from waypost.overture.plan import Contents, Loaded

_MAY_LOSE = 0.5
# A column that few features fill says little.
_LEAST_SHARE, _LEAST_ROWS = 0.05, 5
# Of the distinct positions. It is low because a sparser sample finds more of them.
_LEAST_APART = 0.1
# Overture has announced that these go, each in favour of some others.
_SUCCESSORS = {"categories": ("taxonomy", "basic_category")}
# Overture itself emptied this one, when its default changed from `open` to null.
_MAY_EMPTY = {"operating_status"}
# Nearly every feature of these types has a name.
_NAMED_TYPES, _NAMED_FLOOR = ("place", "division", "division_area"), 0.1
_NAME = "names.primary"


def findings(now: Loaded, before: Loaded | None, noun: str) -> Iterator[Finding]:
    if now.contents is None:
        return
    comparable = before if before and before.contents and before.area_fingerprint == now.area_fingerprint else None
    told = [*_emptied(now, now.contents, comparable, noun), *_displaced(now, now.contents, comparable, noun)]
    for code, text in told:
        yield Finding("error", code, f"The release {now.release}: {text}")


def _emptied(now: Loaded, contents: Contents, before: Loaded | None, noun: str) -> Iterator[tuple[str, str]]:
    filled, rows, wanted = contents.filled, now.row_count, now.form.wanted
    if before is None or before.contents is None:
        named = max(filled.get(_NAME, filled.get("names", 0)), filled.get("name", 0))
        if wanted is None and not any(count for name, count in filled.items() if name != "bbox"):
            yield "unusable", f"its {noun} have nothing but an id and a geometry."
        elif now.form.type in _NAMED_TYPES and "names" in (wanted or ["names"]) and named < _NAMED_FLOOR * rows:
            yield "unusable", f"only {named:,.0f} of {rows:,} {noun} have a name."
        return
    shares = {name: count / before.row_count for name, count in before.contents.filled.items()}
    lost = {
        name: share
        for name, share in shares.items()
        if share >= _LEAST_SHARE
        and share * rows >= min(_LEAST_ROWS, rows)
        and _standing_for(name, filled) < (1 - _MAY_LOSE) * share * rows
        and name not in _MAY_EMPTY
        and (wanted is None or name.partition(".")[0] in wanted)
    }
    for name, share in lost.items():
        if name.partition(".")[0] not in lost.keys() - {name}:
            told = f"{100 * filled.get(name, 0) / rows:.0f} % of its {noun}, against {100 * share:.0f} % published"
            yield "emptied", f"{name} is filled for {told}."


def _standing_for(name: str, filled: Mapping[str, float]) -> float:
    return max(filled.get(one, 0) for one in (name, *_SUCCESSORS.get(name, ())))


def _displaced(now: Loaded, contents: Contents, before: Loaded | None, noun: str) -> Iterator[tuple[str, str]]:
    earlier, rows = before.contents if before else None, now.row_count
    was_at_zero, were_apart = (
        (earlier.at_zero / before.row_count, earlier.positions / before.row_count) if before and earlier else (0, 0)
    )
    if contents.at_zero / rows > was_at_zero + _LEAST_SHARE:
        yield "moved", f"about {100 * contents.at_zero / rows:.0f} % of its {noun} are at 0, 0."
    elif (
        earlier
        and min(_shared(contents.longitudes, earlier.longitudes), _shared(contents.latitudes, earlier.latitudes))
        < 1 - _MAY_LOSE
    ):
        yield "moved", f"its {noun} lie around {_centre(contents)}, against {_centre(earlier)} published."
    elif contents.positions / rows < _LEAST_APART * were_apart:
        yield "moved", f"most of its {noun} share their position with another."


def _shared(now: Mapping[str, float], before: Mapping[str, float]) -> float:
    """The part of the smaller release that lies where the other does, so that growth alone is no move."""
    common = sum(min(count, before.get(band, 0)) for band, count in now.items())
    return common / max(1, min(sum(now.values()), sum(before.values())))


def _centre(contents: Contents) -> str:
    """Latitude and longitude of the fullest bands."""
    return ", ".join(max(bands, key=bands.__getitem__) for bands in (contents.latitudes, contents.longitudes))
