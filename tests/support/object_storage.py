"""An S3-compatible server on loopback."""

import logging
from contextlib import contextmanager

import httpx
from moto.server import ThreadedMotoServer

STORAGE = "s3://waypost/state"


@contextmanager
def object_storage():
    """Yields the environment that reaches an empty bucket."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    try:
        httpx.post(f"{url}/moto-api/reset")
        httpx.put(f"{url}/waypost").raise_for_status()
        keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "s3cret-of-the-bucket", "AWS_REGION": "us-east-1"}
        yield {"WAYPOST_STORAGE": STORAGE, "AWS_ENDPOINT_URL": url, **keys}
    finally:
        server.stop()
