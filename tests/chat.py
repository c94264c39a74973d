"""A chat server that answers as it is told to, for the faults that a real one will not make."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def says(content, finish="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": finish}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(body) if self.headers["Content-Type"] == "application/json" else body
        server.requests.append((body, self.headers, self.path, time.monotonic()))
        reply = server.replies.pop(0) if server.replies else server.then
        server.clients.add(self.client_address)
        status, content, *headers = reply(body) if callable(reply) else reply
        if isinstance(content, Iterator):
            return self.stream(status, content, headers)
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(OSError):
            self.send_response(status)
            for header in [("Content-Length", len(data)), *headers]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

    def stream(self, status, chunks, headers):
        self.close_connection = True
        with suppress(OSError):
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


class KeptAlive(Handler):
    protocol_version = "HTTP/1.1"


@contextmanager
def chat_server(port=0, handler=Handler):
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        server.clients = set()
        server.requests, server.replies, server.then = [], [], says("A caption.")
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.options = "--endpoint", server.url, "--model", "some-model"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
