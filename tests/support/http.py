"""A source server on loopback that can behave well or badly."""

import hashlib
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_MODIFIED = "Thu, 31 Dec 2026 03:00:00 GMT"


@dataclass
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    client_port: int
    sent: int = 0


class SourceServer:
    def __init__(self, keep_alive=False):
        self.routes = {}
        self.otherwise = lambda _: Answer(404)
        self.requests = []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1" if keep_alive else "HTTP/1.0"
            disable_nagle_algorithm = True

            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, dict(self.headers), body, self.client_address[1])
                outer.requests.append(request)
                answer = outer.routes.get(self.path.partition("?")[0], outer.otherwise)(request)
                request.sent = len(answer.body) * (self.command != "HEAD")
                self.send_response(answer.status)
                for name, value in ({"Content-Length": len(answer.body)} | answer.headers).items():
                    if value is not None:
                        self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(answer.body if self.command != "HEAD" else b"")

            do_POST = do_DELETE = do_HEAD = do_GET  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def serve(self, path, body, **headers):
        """With an honest ETag."""
        validators = {"ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"', "Last-Modified": LAST_MODIFIED}

        def route(request):
            if request.headers.get("If-None-Match") == validators["ETag"]:
                return Answer(304, headers=validators)
            return Answer(200, body, validators | headers)

        self.routes[path] = route
        return self.url + path

    def answer(self, path, *answers):
        """In turn, repeating the last."""
        queue = list(answers)
        self.routes[path] = lambda _: queue.pop(0) if len(queue) > 1 else queue[0]
        return self.url + path

    def bytes_sent(self, path):
        return sum(request.sent for request in self.requests if request.path.partition("?")[0] == path)
