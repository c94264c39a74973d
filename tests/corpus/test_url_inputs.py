"""Videos behind URLs: their secrets, their stamps and their servers' faults."""

import base64
import json
import logging

import pytest
import stamped
from file_server import file_server
from processes import kinds, results_in

import vidsift
from vidsift.corpus.engine import Engine, run_here
from vidsift.corpus.keys import hashed
from vidsift.datasets.reader import read_dataset

QUICK = "-k", 1, "--selector", "uniform"
LOGIN = "Basic " + base64.b64encode(b"me:SECRET@1").decode()


@pytest.fixture
def host(plain, monkeypatch):
    monkeypatch.setattr("vidsift.web.FIRST_WAIT", 0.001)
    monkeypatch.setattr(Engine, "run", lambda _, task, items: run_here(task, items))
    with file_server(plain.read_bytes()) as server:
        server.private = server.url.replace("//", "//me:SECRET%401@")
        yield server


def test_secrets_reach_the_server_and_nothing_else(cli, host, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    host.fault = lambda request: (404, {}) if "gone" in request.path else None
    urls = [f"{host.private}/{name}.mp4?id=1&token=SECRET" for name in ("a", "gone")]
    (listed := tmp_path / "list.txt").write_text("\n".join(urls))
    out = tmp_path / "out"
    results = [
        cli("select", listed, *QUICK, "-o", out, "--json", "--format", "csv", "--sheet"),
        cli("select", *urls, *QUICK),
        cli("data", "check", listed),
        cli("data", "check", listed, "--json"),
        cli("data", "check", urls[0]),
        cli("select", "http://me:SECRET/x@127.0.0.1/a.mp4", *QUICK),
        cli("report", out),
    ]
    assert kinds(results[0].records) == [None, "download_failed"]
    assert results[0].records[0]["source"] == f"{host.url}/a.mp4?id=1"
    selection = vidsift.select(urls[0], 1, selector="uniform")
    printed = [text for result in results for text in (result.out, result.err)]
    assert not [text for text in (*printed, repr(selection), caplog.text) if "SECRET" in text]
    assert not [
        path for path in out.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()
    ]
    assert {(r.path.partition("?")[2], r.headers["Authorization"]) for r in host.requests} == {
        ("id=1&token=SECRET", LOGIN)
    }


def test_a_password_follows_a_redirect_only_on_its_own_host(cli, host, plain, monkeypatch):
    monkeypatch.setattr("vidsift.video.sources.http.BLOCK_BYTES", 4096)
    with file_server(plain.read_bytes()) as other:
        moves = {"/a": "/b", "/b": f"{other.url}/c"}
        host.fault = lambda request: (302, {"Location": moves[request.path]})
        assert cli("select", f"{host.private}/a", *QUICK).status == 0
    assert [request.headers["Authorization"] for request in host.requests] == [LOGIN] * 2
    assert len(other.requests) > 1
    assert {request.headers["Authorization"] for request in other.requests} == {None}


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_a_url_is_done_again_only_when_its_file_changes(cli, host, tmp_path, header):
    def is_skipped(query):
        result = cli("select", f"{host.url}/a.mp4?{query}", *QUICK, "-o", tmp_path)
        assert result.status == 0
        return "1 skipped" in result.err

    host.headers = {header: "first"}
    assert not is_skipped("id=1&Expires=1&Signature=a")
    assert is_skipped("id=1&Expires=2&Signature=b")
    host.headers = {header: "second"}
    assert not is_skipped("id=1&Expires=2&Signature=b")
    assert not is_skipped("id=2&Expires=2&Signature=b")
    host.fault = lambda _: (403, {})
    assert is_skipped("id=1&Expires=2&Signature=b")
    assert len(results_in(tmp_path)) == 2


def test_two_videos_that_a_key_names_stay_two(cli, host, plain, tmp_path):
    short = stamped.write(tmp_path / "short.mp4", numbers=range(20)).read_bytes()
    host.data = lambda request: short if "short" in request.path else plain.read_bytes()
    (listed := tmp_path / "list.txt").write_text(
        "".join(f"{host.url}/get?key={key}\n" for key in ("long", "short", "long-renewed"))
    )
    for output in ((), ("-o", tmp_path / "out"), ("-o", tmp_path / "out")):
        result = cli("select", listed, *QUICK, "--json", *output)
        assert [record["duration"] for record in result.records] == [6, 2]
    assert "0 done, 2 skipped" in result.err


@pytest.fixture
def two_videos(cli, host, plain, tmp_path):
    """A URL with "short" in it gives another video of the very same size."""
    long = plain.read_bytes()
    short = stamped.write(tmp_path / "short.mp4", numbers=range(20)).read_bytes()
    padding = len(long) - len(short)
    short += (padding.to_bytes(4) + b"free").ljust(padding, b"\0")
    host.data = lambda request: short if "short" in request.path else long

    def select(query):
        result = cli("select", f"{host.url}/get?{query}", *QUICK, "-o", tmp_path / "out", "--json")
        return result.records[0]["duration"], "1 skipped" in result.err

    return select


@pytest.mark.parametrize("headers", [{"ETag": '"1"'}, {"Last-Modified": "today"}, {}])
@pytest.mark.parametrize("query", ["key={}.mp4", "key={}", "token={}", "code={}-0123456789"])
def test_another_secret_is_another_video_in_a_later_run(two_videos, host, tmp_path, query, headers):
    host.headers = headers
    runs = [two_videos(query.format(name)) for name in ("long", "short", "long", "short")]
    assert runs == [(6, False), (2, False), (6, True), (2, True)]
    assert len(results_in(tmp_path / "out")) == 2


def test_a_silent_server_does_not_make_two_urls_one(two_videos, host):
    host.fault = lambda request: (403, {}) if request.headers["Range"] == "bytes=0-0" else None
    assert [two_videos(f"token={name}") for name in ("long", "short")] == [(6, False), (2, False)]


def test_a_renewed_token_that_gives_the_same_content_is_the_same_video(two_videos, host, tmp_path):
    assert two_videos("token=1") == (6, False)
    host.fault = lambda request: (403, {}) if "token=1" in request.path else None
    assert two_videos("token=1") == two_videos("token=2") == (6, True)
    assert len(results_in(tmp_path / "out")) == 1


@pytest.mark.parametrize(
    ("query", "hashed_then"),
    [("key=a.mp4", ""), ("id=1&token=x", "?id=1"), ("hdnts=x", "?hdnts=x")],
)
def test_a_result_is_found_under_the_address_of_0_2_0(
    two_videos, host, tmp_path, query, hashed_then
):
    two_videos(query)
    (part,) = (tmp_path / "out/.vidsift").glob("*.jsonl")
    header, line = part.read_text().splitlines()
    then = hashed(f"{host.url}/get{hashed_then}", None, None)
    entry = json.loads(line) | dict.fromkeys(("key", "absolute", "relative"), then)
    part.write_text(f"{header}\n{json.dumps(entry)}\n")
    host.headers = {"ETag": '"another"'}
    assert two_videos("key=short") == (2, False)
    host.headers = {"ETag": '"1"'}
    assert two_videos(query) == (6, True)
    assert len(results_in(tmp_path / "out")) == 2


@pytest.mark.parametrize(
    ("fault", "passes"), [((503, {}), True), ("cut", True), ((404, {}), False)]
)
def test_a_rerun_downloads_again_after_a_passing_failure(cli, host, tmp_path, fault, passes):
    call = "select", f"{host.url}/a.mp4", *QUICK, "-o", tmp_path, "--json"
    host.fault = lambda request: None if request.headers["Range"] == "bytes=0-0" else fault
    assert kinds(cli(*call).records) == ["download_failed"]
    host.fault = lambda _: None
    assert cli(*call).status == (0 if passes else 1)
    assert cli(*call, "--retry-failed").status == 0


def test_a_renewed_signature_mends_a_refusal(cli, host, tmp_path):
    host.fault = lambda request: (403, {}) if "old" in request.path else None
    for signature, status in (("old", 1), ("new", 0)):
        url = f"{host.url}/a.mp4?sig={signature}"
        assert cli("select", url, *QUICK, "-o", tmp_path).status == status
    assert kinds(results_in(tmp_path)) == [None]


def test_a_data_set_is_the_same_after_its_urls_are_renewed(tmp_path):
    def digest(query):
        (tmp_path / "list.txt").write_text(f"https://host/a.mp4?{query}")
        return read_dataset(tmp_path / "list.txt").digest

    assert digest("sig=1") == digest("sig=2") != digest("id=2")


@pytest.mark.parametrize(
    ("line", "video", "label"),
    [
        ("https://host/dog/a.mp4?sig=a/b.mp4", None, "dog"),
        ("https://host/dog/a b.mp4?x=1,2", None, "dog"),
        ("https://host/watch?id=1  3", "https://host/watch?id=1", "host"),
        ("https://host/dog/a.mp4,3", "https://host/dog/a.mp4", "dog"),
        ("https://me:password@host/a.mp4", None, "host"),
    ],
)
def test_a_url_is_a_line_of_a_list(tmp_path, line, video, label):
    (tmp_path / "list.txt").write_text(f"{line}\r\n", encoding="utf-8-sig")
    (clip,) = read_dataset(tmp_path / "list.txt").clips
    assert (clip.video, clip.label) == (video or line, label)
