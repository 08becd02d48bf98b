import pytest

from waypost.config import load_config
from waypost.errors import RefusedError
from waypost.paths import DEPLOYMENT

PIPELINE = "[assets.a]\n[assets.b]\n[pipelines.p]\nkind = 'schedule'\n"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "waypost.toml").write_text(text, encoding)
    return load_config(tmp_path / "waypost.toml")


def test_the_shipped_file_defines_the_stops_job():
    config = load_config(DEPLOYMENT / "waypost.toml")
    assert config.missing_stops_assets == []
    assert "{timetable_year}" in config.assets["ch/gtfs"].url


def test_every_section_is_optional(tmp_path):
    assert load(tmp_path, "").assets == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_path_is_relative_to_the_file_however_that_was_saved(tmp_path, encoding):
    config = load(tmp_path, "[assets.a]\r\nurl = 'données\\zürich.csv'\r\n", encoding)
    assert config.assets["a"].url == str(tmp_path / "données/zürich.csv")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[asets.a]", "asets: unknown key"),
        ("[assets.a]\nulr = 'https://host.example/?key=SECRET'", "assets.a.ulr: unknown key"),
        ("[assets.a]\nurl = 'ftp://user:SECRET@host.example'", "assets.a.url: must be an http"),
        ("[assets.a]\nurl = 'http://[SECRET'", "assets.a.url: must be an http"),
        ("[assets.a]\nurl = 'a.xml'\noverpass_query = 'out;'", "needs the URL of an Overpass server"),
        ("[assets.'../a']", "should match pattern"),
        ("[stops]\natlas = 'typo'", "not defined: typo"),
        ("[assets.a]\npoll_seconds = 5", "needs a url"),
        ("[assets.a]\nurl = 'https://host.example'\nsecret_query = 'key'", "need a connection"),
        (PIPELINE + "slots.schedule = 'typo'", "names typo, which is not defined"),
        (PIPELINE + "slots = { schedule = 'a', stop_nmaes = 'b' }", "unknown slot stop_nmaes"),
        (PIPELINE + "slots.schedule = { asset = 'a', triger = false }", "schedule.triger: unknown key"),
        (PIPELINE + "slots = { schedule = 'a', stop_names = 'a' }", "cannot be both gtfs and stop_names"),
        (PIPELINE + "slots.schedule = 'out/p'", "in a circle"),
        (PIPELINE + "slots.schedule = 'a'\n[assets.'out/p']", "output of the pipeline p"),
        ("[pipelines.p]\nkind = 'live'\nslots = {}", "pipelines.p.kind: Input should be"),
        (
            PIPELINE + "slots.schedule = ['a', 'b']\n[assets.c]\n[pipelines.q]\nkind = 'realtime'\n"
            "slots = { schedule = 'out/p', alerts = 'c' }",
            "say whose ids c uses",
        ),
        ("[assets", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, text, cause):
    with pytest.raises(RefusedError, match=cause) as failure:
        load(tmp_path, text)
    assert "SECRET" not in str(failure.value)
