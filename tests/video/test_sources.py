"""Paths, bytes, files and URLs."""

import io
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import stamped
from PIL import Image

import vidsift


class Handler(BaseHTTPRequestHandler):
    """The path says how to serve the one file."""

    def do_GET(self):
        server, data = self.server, self.server.data
        server.requests.append(self.path)
        manner = self.path.split("/")[1]
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if manner == "silent":
            server.closing.wait(10)
        elif manner == "missing" or (manner == "failing" and len(server.requests) > 2):
            self.send_error(404)
        elif manner == "moved":
            self.answer(302, b"", Location="/ranges/v.mp4")
        elif manner in ("ranges", "failing"):
            start, end = int(asked[1]), min(int(asked[2]), len(data) - 1)
            self.answer(
                206, data[start : end + 1], **{"Content-Range": f"bytes {start}-{end}/{len(data)}"}
            )
        else:
            self.answer(200, data, cut=manner == "cut")

    def answer(self, status, body, cut=False, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.server.sent += self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(plain):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.data, server.requests, server.sent = plain.read_bytes(), [], 0
        server.url, server.closing = f"http://127.0.0.1:{server.server_port}", threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    noise = np.random.default_rng(0).integers(256, size=(2000, 320, 3), dtype=np.uint8)
    path = tmp_path_factory.mktemp("v") / "heavy.mp4"
    codec = "libx264", {**stamped.X264[1], "g": "5"}
    return stamped.write(
        path, codec, range(600), picture=lambda n: Image.fromarray(noise[n * 37 % 1700 :][:240])
    ).read_bytes()


def uniform(video):
    return stamped.assert_true_frames(vidsift.select(video, 2, selector="uniform"))


def test_bytes_files_and_pipes(plain):
    data = plain.read_bytes()
    with plain.open("rb") as file:
        file.read(100)
        for video in (plain, str(plain), data, bytearray(data), io.BytesIO(data), file):
            assert uniform(video) == [15, 45]
        assert not file.closed
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as pipe:
        with open(write_end, "wb") as other:
            other.write(data)
        assert uniform(pipe) == [15, 45]


@pytest.mark.parametrize("name", ["take:2.mp4", '-it\'s "100%d" видео.mp4', "concat:a|b", "bare"])
def test_names_are_only_names(plain, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(plain.read_bytes())
    assert uniform(name) == [15, 45]


def test_what_is_no_source(plain, tmp_path):
    os.mkfifo(tmp_path / "unfed")
    for video, kind in (
        (tmp_path / "no", "not_found"),
        (tmp_path, "not_a_video"),
        (tmp_path / "unfed", "empty_file"),
    ):
        with pytest.raises(vidsift.VideoError) as refusal:
            uniform(video)
        assert refusal.value.kind == kind
    with plain.open() as text, pytest.raises(vidsift.UsageError, match="binary file"):
        uniform(text)


@pytest.mark.parametrize("manner", ["ranges", "whole", "moved"])
def test_urls(server, manner):
    assert uniform(f"{server.url}/{manner}/é b.mp4?x=1") == [15, 45]


def test_only_the_needed_part_is_downloaded(server, heavy):
    server.data = heavy
    remote = vidsift.select(f"{server.url}/ranges/v.mp4", 2, selector="uniform")
    assert np.array_equal(
        remote.to_array(), vidsift.select(heavy, 2, selector="uniform").to_array()
    )
    assert server.sent < len(heavy) / 4


@pytest.mark.parametrize(
    ("manner", "cause"),
    [("missing", "404"), ("cut", "closed early"), ("silent", "timed out"), ("failing", "404")],
)
def test_a_failed_download_is_not_taken_for_damage(server, heavy, monkeypatch, manner, cause):
    monkeypatch.setattr("vidsift.video.sources.download.TIMEOUT_SECONDS", 1.0)
    monkeypatch.setattr("vidsift.web.FIRST_WAIT", 0.001)
    server.data = heavy
    with pytest.raises(vidsift.VideoError, match=cause) as refusal:
        uniform(f"{server.url}/{manner}/v.mp4")
    assert refusal.value.kind == "download_failed"


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{url}/whole/v.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile plain.mp4\n",
    ],
)
def test_a_playlist_opens_nothing_else(server, plain, monkeypatch, playlist):
    monkeypatch.chdir(plain.parent)
    with pytest.raises(vidsift.VideoError) as refusal:
        uniform(playlist.format(url=server.url).encode())
    assert (refusal.value.kind, server.requests) == ("playlist", [])
