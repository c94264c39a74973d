"""A web server with one file. It also answers as a proxy, so any host's name can lead to it."""

import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(ConnectionError):  # A client may leave in the middle of an answer.
            super().handle()

    def do_GET(self):
        server = self.server
        request = SimpleNamespace(path=self.path, headers=self.headers, port=self.client_address[1])
        server.requests.append(request)
        fault = server.fault(request)
        if isinstance(fault, tuple):
            return self.answer(fault[0], b"", fault[1])
        data, headers = server.data(request), dict(server.headers)
        if asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            start, end = int(asked[1]), min(int(asked[2]), len(data) - 1)
            headers["Content-Range"] = f"bytes {start}-{end}/{len(data)}"
            data = data[start : end + 1]
        self.answer(206 if asked else 200, data, headers, cut=fault == "cut")

    def answer(self, status, body, headers, cut=False):
        self.close_connection = cut
        with suppress(OSError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


@contextmanager
def file_server(data):
    """`server.fault(request)` may return "cut", or a status with its headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.data, server.fault = lambda _: data, lambda _: None
        server.requests, server.headers = [], {"ETag": '"1"'}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
