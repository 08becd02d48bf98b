"""Alerts from an Airflow connection to stand-ins for chat services, which want their own URL, query and body."""

import json
import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.http import Answer, SourceServer

TEXT = "vendor/feed is stale. @everyone <!channel> <users/all> [Log in](https://example.org)"
TEAMS_QUERY = "api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=s3cret-_x"
HOOKS = {
    "discord": "https://discord.com/api/webhooks/123/s3cret-x?thread_id=7",
    "chat": "https://chat.googleapis.com/v1/spaces/AAA/messages?key=k&token=s3cret%2Bx%3D",
    "teams": "https://a.b.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/f1"
    f"/triggers/manual/paths/invoke?{TEAMS_QUERY}",
    "slack": "https://hooks.slack.com/services/T1/B2/s3cret",
    "ptb": "https://ptb.discord.com/api/webhooks/123/s3cret-x",
    "canary": "https://canary.discordapp.com/api/v10/webhooks/123/s3cret-x",
    "refusing": "https://discord.com/api/webhooks/400/s3cret",
}
# Whatever Apprise sends goes to the stand-in instead, and no other name resolves.
SEND = """
import logging, os, socket, sys, requests
from waypost.config import Config
from waypost.errors import UnreachableError
from waypost.orchestration import connections

stand_in, text, *hooks = sys.argv[1:]
resolve, send = socket.getaddrinfo, requests.Session.send
socket.getaddrinfo = lambda host, *more, **named: resolve({"127.0.0.1": host}[host], *more, **named)

def redirected(session, request, **options):
    request.headers["X-Meant-For"], request.url = request.url, stand_in
    return send(session, request, **options | {"proxies": {}})

requests.Session.send = redirected
logging.getLogger().setLevel(logging.DEBUG)
for hook in hooks:
    os.environ["AIRFLOW_CONN_WAYPOST_ALERTS"] = hook
    try:
        assert connections.send_alert(Config(), {"id": 1, "event": "stale", "text": text})
    except UnreachableError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    with SourceServer() as server:
        server.otherwise = lambda one: Answer(400 if "/400/" in one.headers.get("X-Meant-For", "") else 200, b"ok")
        own = {
            "url": f"{server.url}/hook?code=s3cret%2B",
            "json": json.dumps({"conn_type": "http", "host": f"{server.url}/hook?a=1", "extra": {"X-Key": "s3cret"}}),
        }
        environment = {"AIRFLOW_HOME": str(tmp_path_factory.mktemp("airflow")), "WAYPOST_CONFIG": "/nowhere"}
        command = [sys.executable, "-c", SEND, server.url, TEXT, *(HOOKS | own).values()]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(zip(HOOKS | own, server.requests, strict=True)) | {"log": done.stdout + done.stderr}


@pytest.mark.parametrize("service", ["discord", "chat", "teams", "slack"])
def test_the_address_keeps_its_query(sent, service):
    given, asked = urlsplit(HOOKS[service]), urlsplit(sent[service].headers["X-Meant-For"])
    assert (asked.hostname, asked.path) == (given.hostname, given.path)
    assert set(parse_qsl(given.query)) <= set(parse_qsl(asked.query))


@pytest.mark.parametrize("service", ["ptb", "canary"])
def test_discords_other_addresses_are_the_same_webhook(sent, service):
    assert sent[service].headers["X-Meant-For"].startswith("https://discord.com/api/webhooks/123/s3cret-x")
    assert json.loads(sent[service].body)["content"].startswith("vendor/feed is stale")


def test_each_gets_its_own_body_in_which_text_calls_on_nobody(sent):
    discord, chat, teams, slack = (json.loads(sent[name].body) for name in ("discord", "chat", "teams", "slack"))
    assert (discord["content"].startswith("vendor/feed is stale"), discord["allowed_mentions"]["parse"]) == (True, [])
    assert ("vendor/feed is stale" in chat["text"], "<users/all>" in chat["text"], "id" in chat) == (True, False, False)
    (card,) = teams["attachments"]
    assert (teams["type"], card["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert "vendor/feed is stale" in card["content"]["body"][0]["text"]
    assert "[Log in](" not in card["content"]["body"][0]["text"]
    assert ("vendor/feed is stale" in str(slack), "<!channel>" in str(slack)) == (True, False)


def test_any_other_server_gets_the_json_with_a_urls_query_or_a_connections_headers(sent):
    assert (sent["url"].path, "code" in sent["url"].headers) == ("/hook?code=s3cret%2B", False)
    assert (sent["json"].path, sent["json"].headers["X-Key"]) == ("/hook?a=1", "s3cret")
    assert json.loads(sent["url"].body) == {"id": 1, "event": "stale", "text": TEXT}


def test_a_refusal_is_an_error_and_no_secret_is_logged(sent):
    assert ("Discord did not take the alert." in sent["log"], "s3cret" in sent["log"]) == (True, False)
