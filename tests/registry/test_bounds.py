"""Servers that never stop sending."""

import time

import pytest

from support.command import wait_for
from support.sockets import listening
from waypost.config import AssetConfig
from waypost.errors import UnreachableError
from waypost.registry.download import download
from waypost.registry.http_client import Client

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nA"


def drip(client, start):
    client.sendall(start)
    while True:
        client.sendall(b"a")
        time.sleep(0.05)


@pytest.mark.parametrize("length", [b"Content-Length: 314572800\r\n", b""])
def test_the_body_of_a_redirect_is_left_unread(fetch, server, length):
    target, megabytes = server.serve("/f", b"A"), []

    def talk(client):
        client.recv(65536)
        client.sendall(b"HTTP/1.1 302 Found\r\nLocation: %s\r\n%s\r\n" % (target.encode(), length))
        for _ in range(300):
            client.sendall(bytes(2**20))
            megabytes.append(1)

    with listening(talk) as port:
        assert fetch(f"http://127.0.0.1:{port}/", max_bytes=100).outcome == "new"
    # What the system's buffers took.
    assert len(megabytes) < 50


@pytest.mark.parametrize(
    "start",
    [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 302 Found\r\nLocation: /\r\n\r\n"],
    ids=["headers", "a body of unstated length", "a redirect's body"],
)
def test_dripping_ends_at_the_deadline(fetch, start):
    with (
        listening(lambda client: client.recv(65536) and drip(client, start)) as port,
        pytest.raises(UnreachableError, match="longer than `max_download_seconds`"),
    ):
        fetch(f"http://127.0.0.1:{port}/", max_download_seconds=0.5)


def test_the_deadline_holds_on_a_connection_that_was_kept_and_spares_the_next_poll(tmp_path):
    connections = []

    def talk(client):
        connections.append(client)
        client.recv(65536)
        client.sendall(OK)
        client.recv(65536)
        drip(client, b"HTTP/1.1 200 OK\r\nX-Slow: ")

    asset = AssetConfig(max_download_seconds=2, attempts=1)
    with listening(talk) as port, Client(asset) as client:

        def poll():
            return download(client, f"http://127.0.0.1:{port}/", asset, None, tmp_path / "f").payload.size

        assert poll() == 1
        with pytest.raises(UnreachableError, match="longer than"):
            poll()
        assert (len(connections), poll()) == (1, 1)
        wait_for(lambda: len(connections) == 2)
