import logging
from dataclasses import replace

import pytest

from support.http import Answer, SourceServer
from waypost.errors import BadInputError, BusyError, RefusedError
from waypost.registry.credentials import Credentials
from waypost.registry.fetching import fetch_asset

SECRET = "s3cret+key"
FORMS = {
    "bearer": ("/f", "", Credentials(password=f"{SECRET}\n"), f"Bearer {SECRET}"),
    "basic": ("/f", "", Credentials("me", SECRET), "Basic bWU6czNjcmV0K2tleQ=="),
    "header": ("/f", "secret_header = 'X-Key'", Credentials(password=SECRET), f"'X-Key': '{SECRET}'"),
    "extras": ("/f", "", Credentials(headers={"X-Key": SECRET}), f"'X-Key': '{SECRET}'"),
    "query": ("/f?agency=7", "secret_query = 'key'", Credentials(password=SECRET), "agency=7&key=s3cret%2Bkey"),
    "path": ("/{secret}/f", "", Credentials(password=SECRET), "/s3cret%2Bkey/"),
}


def fetch(desk, url, settings, credentials, key="a"):
    desk.configure(f"[assets.{key}]\nurl = '{url}'\nconnection = 'vendor'\nattempts = 1\n{settings}")
    return fetch_asset(replace(desk.registry, secrets={"vendor": credentials}.get), key)


@pytest.mark.parametrize("form", FORMS)
def test_a_secret_reaches_its_own_origin_and_nothing_else(desk, server, caplog, form):
    caplog.set_level(logging.DEBUG)
    path, settings, credentials, sent = FORMS[form]
    server.otherwise = lambda _: Answer(200, b"A")
    fetch(desk, server.url + path, settings, credentials)
    with SourceServer() as storage:
        storage.serve("/file", b"B")
        server.otherwise = lambda request: Answer(
            302,
            headers={
                "Location": f"{storage.url}/file?{request.path.partition('?')[2]}"
                if "/moved" in request.path
                else request.path.replace("/f", "/moved/f")
            },
        )
        assert fetch(desk, server.url + path, settings, credentials).outcome == "new"
    assert [sent in str(request) for request in server.requests] == [True] * 3
    assert not any(word in str(storage.requests) for word in ("s3cret", "Authorization"))
    assert "s3cret" not in str(desk.query("TABLE waypost.fetches")) + caplog.text


def test_a_redirect_that_would_carry_the_secret_in_its_path_is_not_followed(desk, server):
    with SourceServer() as other:
        server.otherwise = lambda request: Answer(302, headers={"Location": other.url + request.path})
        with pytest.raises(BadInputError, match="cannot be downloaded"):
            fetch(desk, server.url + "/{secret}/f", "", Credentials(password=SECRET))
    assert other.requests == []


@pytest.mark.parametrize("password", [None, "two\nlines", "schlüssel"])
def test_an_unusable_connection_is_named_but_not_shown(desk, server, password):
    with pytest.raises(RefusedError, match=r"^a: The connection vendor (has no password|holds characters)"):
        fetch(desk, server.url, "", Credentials(password=password))
    assert server.requests == []


def test_retry_after_holds_for_every_asset_on_the_connection(desk, server):
    server.answer("/a", Answer(429, headers={"Retry-After": 600}))
    for key in "ab":
        with pytest.raises(BusyError) as failure:
            fetch(desk, f"{server.url}/{key}", "", Credentials(password=SECRET), key)
        assert 590 < failure.value.retry_after <= 600
    assert len(server.requests) == 1
