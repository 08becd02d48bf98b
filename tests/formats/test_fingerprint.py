import csv
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.feeds import EXTRAS, FEED, edited, zipped
from waypost.errors import BadInputError
from waypost.formats.gtfs import spec
from waypost.formats.gtfs.fingerprint import fingerprint_feed
from waypost.formats.gtfs.reader import open_feed, require_files
from waypost.formats.tabular import text
from waypost.formats.tabular.text import Reading
from waypost.samples.feeds import Schedule

FULL = FEED | EXTRAS


@pytest.fixture
def fingerprint(tmp_path):
    def of(files, spec_only=False, feed_path=None, encoding=None):
        (tmp_path / "feed.zip").write_bytes(files if isinstance(files, bytes) else zipped(files))
        with open_feed(tmp_path / "feed.zip", Reading(encoding, feed_path)) as feed:
            return fingerprint_feed(feed, spec_only).value

    return of


def with_column(files, name, header, *values):
    first, *lines = files[name].splitlines()
    cells = [*values, *[values[-1]] * len(lines)]
    return files | {name: "\n".join([f"{first},{header}", *map("{},{}".format, lines, cells, strict=False)])}


SAME = {
    "stored": zipped(FULL, zipfile.ZIP_STORED),
    "in a folder": {f"a/gtfs/{name}": body for name, body in FULL.items()},
    "dot slash": {f"./{name}": body for name, body in FULL.items()},
    "litter": FULL | {"folder/._stops.txt": "x", "__MACOSX/stops.txt": "y", ".DS_Store": "z"},
    "file name case": FULL | {"stops.txt": None, "Stops.TXT": FULL["stops.txt"]},
    "decimals": edited(FULL, "stops.txt", "47.5", "47.500000"),
    "exponent": edited(FULL, "fare_attributes.txt", "2.50", "+0.25e1"),
    "sequence": edited(FULL, "stop_times.txt", ",1\n", ",01\n"),
    "enum as float": edited(FULL, "routes.txt", ",3\n", ",3.0\n"),
    "short hour": edited(FULL, "stop_times.txt", ",08:", ",8:"),
    "no seconds": edited(FULL, "stop_times.txt", ",08:10:00", ",8:10"),
    "empty column": with_column(FULL, "stops.txt", "stop_desc", ""),
    "empty extension column": with_column(FULL, "stops.txt", "vendor_note", " "),
    "explicit default": with_column(FULL, "stop_times.txt", "pickup_type", "0", ""),
    "explicit continuous default": with_column(FULL, "stop_times.txt", "continuous_pickup", "1"),
    "default colour": with_column(FULL, "routes.txt", "route_color", "ffffff"),
    "header only": FULL | {"levels.txt": "level_name,level_id\n", "notes.txt": "b,a\n"},
    "no bytes": FULL | {"levels.txt": ""},
    "line of spaces": edited(FULL, "stops.txt", "\n2,", "\n   \n,,,\n2,"),
    "short row": edited(FULL, "fare_rules.txt", "F2,R2,,", "F2,R2"),
    "empty surplus": edited(FULL, "routes.txt", "R2,A,2,3", "R2,A,2,3,,,"),
    "space before a quote": edited(FULL, "stops.txt", ",Mill,", ',   "Mill" ,'),
    "decimal commas": FULL | {"stops.txt": FULL["stops.txt"].replace(",", ";").replace(".", ",")},
    "title": FULL | {"stops.txt": "Stops of January\n\n" + FULL["stops.txt"]},
    "geojson layout": FULL
    | {"locations.geojson": '{"features":[{"properties":{"size":1.0},"id":"L"}],\n"type":"FeatureCollection"}'},
}
DIFFERENT = {
    "a value": edited(FULL, "stops.txt", "Mill", "Mills"),
    "letter case": edited(FULL, "stops.txt", "Mill", "mill"),
    "an id's zeros": edited(FULL, "stops.txt", "007", "7"),
    "a last digit": edited(FULL, "stops.txt", "47.6", "47.6000000001"),
    "past midnight": edited(FULL, "stop_times.txt", "25:10:00", "01:10:00"),
    "a moved boundary": edited(FULL, "routes.txt", "R1,A,1", "R1,,A1"),
    "swapped between rows": edited(FULL, "routes.txt", "1,3\nR2,A,2", "2,3\nR2,A,1"),
    "a repeated row": edited(FULL, "routes.txt", "R2,A,2,3\n", "R2,A,2,3\n" * 2),
    "a row three times": edited(FULL, "routes.txt", "R2,A,2,3\n", "R2,A,2,3\n" * 3),
    "feed_version": edited(FULL, "feed_info.txt", "v1", "v2"),
    "no transfers allowed": with_column(FULL, "fare_attributes.txt", "transfers", "0"),
    "an extension column": with_column(FULL, "stops.txt", "vendor_note", "x"),
    "an extension's number": with_column(FULL, "stops.txt", "price", "1.0"),
    "an extension's other number": with_column(FULL, "stops.txt", "price", "1.00"),
    "an extension file": edited(FULL, "route_colours.txt", "warm", "hot"),
    "geojson": edited(FULL, "locations.geojson", "1}", "2}"),
    "broken geojson": FULL | {"locations.geojson": "{"},
    "other broken geojson": FULL | {"locations.geojson": "{ {"},
    "a note": FULL | {"version.txt": "one"},
    "another note": FULL | {"version.txt": "two"},
    "another kind of file": FULL | {"extra.CSV": "a"},
    "a second folder": FULL | {"old/stops.txt": "stop_id\n1"},
    "changed in a second folder": FULL | {"old/stops.txt": "stop_id\n2"},
    "surplus": edited(FULL, "routes.txt", "R2,A,2,3", "R2,A,2,3,x"),
    "far surplus": edited(FULL, "routes.txt", "R2,A,2,3", "R2,A,2,3,,,x"),
    "other far surplus": edited(FULL, "routes.txt", "R2,A,2,3", "R2,A,2,3,,,y"),
    "a repeated column": with_column(FULL, "stops.txt", "stop_name", "x"),
    "changed in a repeated column": with_column(FULL, "stops.txt", "stop_name", "y"),
    "an empty sequence": edited(FULL, "stop_times.txt", "007,3", "007,"),
    "a sequence of letters": edited(FULL, "stop_times.txt", "007,3", "007,c"),
    "an open quote": edited(FULL, "stops.txt", "Mill", '"Mill'),
    "a change after an open quote": edited(edited(FULL, "stops.txt", "Mill", '"Mill'), "stops.txt", "Lake", "Sea"),
    "a row above the header": FULL | {"routes.txt": "R3,A,3,3\n" + FULL["routes.txt"]},
    "no text": FULL | {"stops.txt": bytes(range(256))},
    "other bytes": FULL | {"stops.txt": bytes(range(255))},
}


@pytest.mark.parametrize("case", SAME)
def test_spelling_makes_no_difference(fingerprint, case):
    assert fingerprint(SAME[case]) == fingerprint(FULL)


def test_every_real_change_makes_one(fingerprint):
    seen = {fingerprint(FULL): "the original"}
    for case, files in DIFFERENT.items():
        assert seen.setdefault(fingerprint(files), case) == case


def test_the_value_does_not_drift(fingerprint):
    files = edited(FULL, "calendar.txt", "20991231", "20271231")
    assert fingerprint(files) == "v1:bb346bda08c6a7b3a4306a3a2e3a2e7ffa2ab025038d9befa1ea8644c2067ea8"


def test_an_empty_cell_is_not_the_default_where_it_means_something_else(fingerprint):
    hailing = with_column(FULL, "routes.txt", "continuous_pickup", "0")
    assert fingerprint(with_column(hailing, "stop_times.txt", "continuous_pickup", "1")) != fingerprint(hailing)
    fares = FULL | {"fare_leg_rules.txt": "fare_product_id\nX"}
    assert fingerprint(with_column(fares, "fare_leg_rules.txt", "rule_priority", "")) != fingerprint(fares)


def test_non_spec_fields_can_be_ignored(fingerprint):
    noisy = with_column(edited(FULL, "route_colours.txt", "warm", "hot"), "stops.txt", "exported_at", "today")
    assert fingerprint(noisy, spec_only=True) == fingerprint(FULL, spec_only=True) != fingerprint(FULL)
    for case in ("a value", "geojson", "surplus"):
        assert fingerprint(DIFFERENT[case], spec_only=True) != fingerprint(FULL, spec_only=True)


@given(
    random=st.randoms(use_true_random=False),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    padding=st.sampled_from(["{}", " {}", "{}  "]),
)
def test_any_way_of_saving_is_equal_and_shows_any_edit(fingerprint, random, encoding, line_end, quoting, padding):
    tables = {name: list(csv.reader(body.splitlines())) for name, body in FULL.items() if name.endswith(".txt")}

    def saved():
        files = {}
        for name, (header, *rows) in random.sample(sorted(tables.items()), len(tables)):
            order, stream = random.sample(range(len(header)), len(header)), io.StringIO()
            lines = ([padding.format(row[at]) for at in order] for row in [header, *random.sample(rows, len(rows))])
            csv.writer(stream, lineterminator=line_end, quoting=quoting).writerows(lines)
            files[name] = stream.getvalue().encode(encoding)
        return fingerprint(FULL | files, encoding="latin-1")

    assert saved() == fingerprint(FULL)
    row = random.choice(random.choice(list(tables.values()))[1:])
    row[random.randrange(len(row))] += "1"
    assert saved() != fingerprint(FULL)


def test_batches_and_their_neighbours_do_not_matter(fingerprint, tmp_path, monkeypatch):
    Schedule(trips=40).write(tmp_path / "large.zip")
    with zipfile.ZipFile(tmp_path / "large.zip") as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    files["stop_times.txt"] += 'X,later,9:00,"S\n1",many,0,-0,1\nY,1:00:00\n'
    whole = fingerprint(files)
    monkeypatch.setattr(text, "_CHUNK_BYTES", 997)
    assert fingerprint(files) == whole


def test_one_of_several_feeds_must_be_named(fingerprint):
    folders = {f"{folder}/{name}": body for folder in "ab" for name, body in FEED.items()}
    nested = {"bus/gtfs.zip": zipped(FEED), "rail/gtfs.zip": zipped(FULL)}
    for files, path in ((folders, "b"), (nested, "bus/gtfs.zip")):
        with pytest.raises(BadInputError, match="feed_path"):
            fingerprint(files)
        assert fingerprint(files, feed_path=path) == fingerprint(FEED)


def test_real_feeds(real_data):
    found = {}
    for path in (real_data / "gtfs").glob("*.zip"):
        with open_feed(path) as feed:
            found[path.stem] = fingerprint_feed(feed)
    assert found["wta-2023-06-11-nested"].value == found["wta-2023-06-12-flat"].value
    assert len({result.value for result in found.values()}) == len(found) - 1
    assert not any(result.warnings for result in found.values())
    with pytest.raises(BadInputError, match=r"lacks agency\.txt"):
        require_files(found.pop("wta-2023-06-06-incomplete").files)
    for result in found.values():
        require_files(result.files)


def test_every_typed_field_is_one_of_the_specs():
    columns = [column for table in spec.TABLES.values() for column in table.columns]
    assert (len(spec.TABLES), len(columns)) == (31, 218)
    assert set(columns) >= spec.NUMBERS | spec.TIMES | spec.DEFAULTS.keys()
