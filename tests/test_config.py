import pytest

from waypost.config import load_config
from waypost.errors import RefusedError
from waypost.paths import DEPLOYMENT


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "waypost.toml").write_text(text, encoding)
    return load_config(tmp_path / "waypost.toml")


def test_the_shipped_file_defines_the_stops_job():
    config = load_config(DEPLOYMENT / "waypost.toml")
    assert config.missing_stops_assets == []
    assert "{timetable_year}" in config.assets["ch/gtfs"].url


def test_every_section_is_optional(tmp_path):
    assert load(tmp_path, "").assets == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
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
        ("[assets", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, text, cause):
    with pytest.raises(RefusedError, match=cause) as failure:
        load(tmp_path, text)
    assert "SECRET" not in str(failure.value)
