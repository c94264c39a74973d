"""A download goes on after a fault that passes, and gives up on one that does not."""

import random
import shlex
from base64 import b64encode
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest
from file_server import Handler, file_server

from vidsift import VideoError
from vidsift.errors import PassingDownloadError
from vidsift.video.sources import download
from vidsift.video.sources.source import Source, SourceView
from vidsift.video.sources.web_pages import is_on_video_site

DATA = random.Random(0).randbytes(600_000)


@pytest.fixture
def host(monkeypatch):
    with file_server(DATA) as server:
        server.waits = []
        clock = SimpleNamespace(sleep=server.waits.append, monotonic=download.time.monotonic)
        monkeypatch.setattr(download, "time", clock)
        yield server


def fetch(host):
    data = b""
    with closing(Source(f"{host.url}/v.mp4")) as source:
        while block := source.read_at(len(data), 1 << 20):
            data += block
        source.check()
    return data


def with_faults(host, *faults):
    coming = iter(faults)
    host.fault = lambda _: next(coming, None)


def without_ranges(host):
    def data(request):
        del request.headers["Range"]
        return DATA

    host.data = data


def test_one_connection_serves_every_range_and_video(host):
    assert fetch(host) == fetch(host) == DATA
    assert (len(host.requests), len({request.port for request in host.requests})) == (6, 1)


def test_a_dropped_connection_resumes_where_it_stopped(host):
    with_faults(host, "cut")
    assert fetch(host) == DATA
    assert host.requests[1].headers["Range"] == "bytes=131072-262143"


@pytest.mark.parametrize("takes_ranges", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_passing_faults_gives_the_whole_file(host, seed, takes_ranges):
    faults = random.Random(seed).choices([None, "cut", (503, {}), (429, {})], k=4)
    with_faults(host, *faults)
    if not takes_ranges:
        without_ranges(host)
    assert fetch(host) == DATA


def test_waits_grow_and_follow_the_servers_wish(host):
    with_faults(host, (503, {}), (502, {}), (429, {"Retry-After": 7}))
    assert fetch(host) == DATA
    assert 0 < host.waits[0] < host.waits[1] < host.waits[2] == 7


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        ((503, {}), "HTTP 503", download.TRIES),
        ((503, {"Retry-After": 86400}), "HTTP 503", 1),
        ((403, {}), "HTTP 403", 1),
        ((302, {"Location": "/again"}), "redirected too often", 11),
        ((302, {"Location": "ftp://127.0.0.1:{port}/v.mp4"}), "protocol", 1),
    ],
)
def test_a_lasting_fault_ends_the_download(host, fault, cause, requests):
    headers = {name: str(v).format(port=host.server_port) for name, v in fault[1].items()}
    host.fault = lambda _: (fault[0], headers)
    with pytest.raises(VideoError, match=cause):
        fetch(host)
    assert len(host.requests) == requests


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_two_versions_of_a_file_are_never_joined(host, takes_ranges):
    def fault(_):
        host.headers["ETag"] = len(host.requests)
        return "cut"

    host.fault = fault
    if not takes_ranges:
        without_ranges(host)
    with pytest.raises(VideoError, match="changed on the server"):
        fetch(host)


def test_an_answer_that_trickles_or_never_ends_is_given_up(host, monkeypatch):
    download.time.monotonic = count(step=1000).__next__
    with pytest.raises(VideoError, match="too slow"):
        fetch(host)

    def answer_without_length(handler, status, body, headers, cut):
        handler.close_connection = True
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + DATA[:1000])

    monkeypatch.setattr(Handler, "answer", answer_without_length)
    download.time.monotonic = count().__next__
    assert fetch(host) == DATA[:1000]
    monkeypatch.setattr(download, "ENDLESS_SECONDS", 0)
    with pytest.raises(VideoError, match="does not end"):
        fetch(host)


@pytest.mark.parametrize("refusal", [400, 403, 410])
def test_the_first_url_is_asked_again_when_its_target_expires(host, refusal):
    def fault(request):
        if request.path == "/v.mp4":
            return 302, {"Location": f"/signed/{len(host.requests)}"}
        is_fresh = request.path == f"/signed/{len(host.requests) - 1}"
        return None if is_fresh else (refusal, {})

    host.fault = fault
    assert fetch(host) == DATA
    assert [request.path for request in host.requests].count("/v.mp4") == 3


@pytest.mark.parametrize("start", [[], [(302, {"Location": "/signed"})]])
def test_a_url_that_expires_while_it_is_read_is_no_lasting_failure(host, start):
    with_faults(host, *start, None, *[(403, {})] * 9)
    with pytest.raises(PassingDownloadError, match="HTTP 403"):
        fetch(host)
    assert len(host.requests) == 2 + 2 * len(start)


def test_a_page_gets_the_command_that_fetches_its_video(host, monkeypatch):
    monkeypatch.setattr("vidsift.video.sources.web_pages.find_spec", lambda _: None)
    host.data = lambda _: b"\n<!-- a comment --><!DOCTYPE html><title>A talk</title>"
    page = f"{host.url}/watch?v=it's;$(true)`x`&t=1"
    with pytest.raises(VideoError, match="web page") as caught:
        Source(f"{page}&token=SECRET")
    program, *flags, url = shlex.split(caught.value.message.partition("run: ")[2])
    assert (program, "--write-subs" in flags, url) == ("yt-dlp", True, page)


def test_a_video_sites_pages_are_known_without_asking_it():
    pages = "www.youtube.com/watch?v=a.mp4", "youtu.be/a", "player.vimeo.com/video/1"
    files = "player.vimeo.com/external/1.mp4", "box.com/a", "x.com.invalid/a", "video.x.com/a"
    assert [each for each in pages + files if is_on_video_site(f"https://{each}")] == [*pages]


def state_of(video):
    with closing(Source(video)) as source:
        assert Source(SourceView(source)).state == source.state
        return source.state


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_urls_state_follows_its_validators_and_holds_no_secret(host, takes_ranges):
    if not takes_ranges:
        without_ranges(host)
    first = state_of(f"{host.url}/SECRET.mp4?Signature=1")
    assert "SECRET" not in str(first)
    assert first == state_of(f"{host.url}/SECRET.mp4?Signature=2") != state_of(f"{host.url}/b.mp4")
    host.headers["ETag"] = '"2"'
    assert state_of(f"{host.url}/SECRET.mp4") not in (first, None)
    host.headers.clear()
    assert state_of(f"{host.url}/SECRET.mp4") is None


def test_a_files_state_changes_when_it_is_replaced_and_bytes_have_none(tmp_path):
    (path := tmp_path / "a").write_bytes(b"one")
    (other := tmp_path / "b").write_bytes(b"two")
    before = state_of(path)
    assert state_of(path) == before
    assert state_of(other.replace(path)) not in (before, None)
    assert state_of(b"one") is None


def test_a_password_goes_to_its_own_server_only(host):
    with file_server(DATA) as other:
        moves = {"/a": "/b", "/b": f"{other.url}/c"}
        host.fault = lambda request: (302, {"Location": moves[request.path]})
        with closing(Source(host.url.replace("//", "//me:p@s%2Fs@") + "/a")) as source:
            assert source.read_at(500_000, 10) == DATA[500_000:500_010]
    login = f"Basic {b64encode(b'me:p@s/s').decode()}"
    assert [request.headers["Authorization"] for request in host.requests] == [login] * 2
    assert [request.headers["Authorization"] for request in other.requests] == [None] * 2
