import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import av
import httpx2
import pytest
from coloured import colour_of, film, picture
from file_server import file_server
from PIL import Image
from released.record import HERE, set_file_times

from vidsift import Index
from vidsift.errors import UsageError
from vidsift.server.listening import TOKEN_VARIABLE, token_for

TOKEN = "correct horse: battery staple"


def saved(image, kind="PNG"):
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.fixture(scope="module")
def talk(site):
    return f"/api/videos/{site.get('/api/search?q=kingfisher').json()[0]['video']}"


def test_a_search_is_narrowed_by_kind_and_by_video(site):
    def found(**fields):
        return site.get("/api/search", params=fields).json()

    best = found(q="kingfisher")[0]
    assert (best["match"], best["words"][slice(*best["highlights"][0])]) == ("said", "kingfisher")
    assert {hit["match"] for hit in found(q="kingfisher", **{"in": "seen"})} == {"seen"}
    assert len({hit["video"] for hit in found(q="red")}) == 2
    assert {hit["video"] for hit in found(q="red", video=best["video"])} == {best["video"]}


def test_a_file_is_served_in_ranges_and_cut_into_clips(site, library, talk):
    content = next(library.parent.glob("videos/<b>*.mp4")).read_bytes()
    part = site.get(f"{talk}/file", headers={"Range": "bytes=10-99"})
    assert (part.status_code, part.content) == (206, content[10:100])
    answer = site.get(f"{talk}/clip?start=3&end=5")
    assert answer.headers["Content-Disposition"].endswith("00h00m03.000s-00h00m05.000s.mp4")
    with av.open(io.BytesIO(answer.content)) as clip:
        assert [colour_of(f.to_image()) for f in clip.decode()] == ["red", "red", "blue", "blue"]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/search", 400, "a text or"),
        ("/api/search?q=" + "a" * 2001, 400, "2000 characters"),
        ("/api/search?q=a&top=241", 400, "from 1 to 240"),
        ("/api/search?q=a&top=nan", 400, "from 1 to 240"),
        ("/api/search?q=a&in=heard", 400, "heard"),
        ("/api/search?q=a&video=') OR true", 404, "no such video"),
        ("/api/search?like=0123", 404, "drop it here again"),
        ("/api/videos/0123/file", 404, "no such video"),
        ("/api/videos/walk.mp4/file", 404, "no such video"),
        ("/api/videos/..%2Fvideos%2Fwalk.mp4/file", 404, "Not Found"),
        ("TALK/thumbnail?time=-1", 400, "from 0 to 8"),
        ("TALK/piece?number=3", 400, "from 0 to 2"),
        ("TALK/clip?start=5&end=4", 400, "end after its start"),
        ("TALK/clip?start=0&end=inf", 400, "end must be"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_wrong_request_gets_its_cause(site, talk, path, status, cause):
    answer = site.get(path.replace("TALK", talk))
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_uploads_are_limited(site):
    def upload(content):
        answer = site.post("/api/pictures", content=content)
        return answer.status_code, answer.json().get("error", "").split()[-1]

    assert upload(bytes(20_000_001)) == (413, "MB")
    assert upload(bytes(1_000_000) for _ in range(21)) == (413, "MB")
    assert upload(saved(Image.new("1", (8000, 8000)))) == (413, "megapixels")
    for content in (b"", saved(picture("red"))[:-80], saved(picture("red"), "EPS")):
        assert upload(content) == (400, "TIFF")


def test_work_past_the_limit_is_refused_at_once(site, talk, monkeypatch):
    may_end = threading.Event()
    monkeypatch.setattr("vidsift.server.media.write_clip", lambda *_: may_end.wait(30))
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(site.get, f"{talk}/clip?start=0&end=1") for _ in range(4)]
        first = next(as_completed(calls)).result()
        may_end.set()
    assert (first.status_code, [c.result().status_code for c in calls].count(200)) == (503, 3)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "example.test"}, 403),
        ({"Host": "127.0.0.1.example.test"}, 403),
        ({"Host": "example.test@localhost"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "video"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
def test_only_the_own_page_is_answered(site, talk, headers, status):
    for path in ("/", "/api/videos", f"{talk}/file"):
        answer = site.get(path, headers=headers)
        assert answer.status_code == status
        assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]


def test_another_host_needs_a_long_token(cli, monkeypatch, tmp_path):
    assert [token_for(host, {}) for host in ("localhost", "127.0.0.1", "::1")] == [None] * 3
    assert token_for("0.0.0.0", {TOKEN_VARIABLE: TOKEN}) == TOKEN
    for host, token in [("", ""), ("::", ""), ("0", ""), ("example.test", ""), ("::", "short")]:
        with pytest.raises(UsageError, match=TOKEN_VARIABLE):
            token_for(host, {TOKEN_VARIABLE: token})
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    result = cli("serve", tmp_path / "none", "--host", "0.0.0.0")  # With no index, no port opens.
    assert (result.status, "needs a token" in result.err) == (2, True)


def test_a_missing_index_or_a_busy_port_is_one_line(cli, library, site, tmp_path):
    for call in ([tmp_path / "none"], [library, "--port", site.base_url.port]):
        result = cli("serve", *call)
        assert (result.status, result.err.count("\n")) == (2, 1)
    assert not (tmp_path / "none").exists()


def test_the_command_wants_its_token_prints_none_and_stops_cleanly(library):
    command = [sys.executable, "-m", "vidsift", "serve", library, "--port", "0", "--verbose"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | {TOKEN_VARIABLE: TOKEN}, **pipes) as server:
        try:
            url = next(line for line in server.stdout if line.startswith("http://127.0.0.1:"))
            with httpx2.Client(base_url=url.strip(), timeout=60, trust_env=False) as client:
                ways = [
                    {},
                    {"auth": ("me", TOKEN[:-1])},
                    {"headers": {"Authorization": "Basic !"}},
                    {"auth": ("me", TOKEN), "headers": {"Origin": "http://example.test"}},
                    {"auth": ("me", TOKEN), "headers": {"Host": "studio.test"}},
                    {"headers": {"Authorization": f"Bearer {TOKEN}"}},
                ]
                statuses = [client.get("/api/search?q=red", **way).status_code for way in ways]
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as unfinished:
                head = f"Host: a\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9\r\n\r\n"
                unfinished.sendall(f"POST /api/pictures HTTP/1.1\r\n{head}".encode())
                server.send_signal(signal.SIGINT)
                printed = server.communicate(timeout=60)[0]
        finally:
            server.kill()
    assert statuses == [401, 401, 401, 403, 200, 200]
    assert (server.returncode, "horse" in printed, "Traceback" in printed) == (0, False, False)


def test_a_replaced_or_missing_file_is_not_served(model, serve, tmp_path):
    Index(tmp_path / "index", **model).add(
        video := film(tmp_path / "a.mp4", "red", 4), kinds="seen"
    )
    site = serve(tmp_path / "index")
    url = f"/api/videos/{site.get('/api/videos').json()[0]['id']}"
    for state, change in [("stale", lambda: film(video, "blue", 5)), ("away", video.unlink)]:
        change()
        assert site.get(url).json()["state"] == state
        for part in ("file", "piece?number=0", "clip?start=0&end=1"):
            assert site.get(f"{url}/{part}").status_code == 410
        jpeg = site.get(f"{url}/thumbnail?time=1").content
        assert colour_of(Image.open(io.BytesIO(jpeg))) == "red"


@pytest.mark.slow
def test_an_index_without_thumbnails_gets_decoded_frames(serve, tmp_path, monkeypatch):
    set_file_times(project := shutil.copytree(HERE / "0.2.0/project", tmp_path / "project"))
    monkeypatch.chdir(project)
    site = serve("index", model="siglip")
    hit = site.get("/api/search?q=red").json()[0]
    jpeg = site.get(f"/api/videos/{hit['video']}/thumbnail?time={hit['time']}").content
    assert (hit["thumbnail"], Image.open(io.BytesIO(jpeg)).format) == (None, "JPEG")


def test_a_remote_video_comes_in_pieces(model, serve, story, tmp_path):
    with file_server(story.read_bytes()) as remote:
        Index(tmp_path / "index", **model).add(f"{remote.url}/a.mp4", kinds="seen")
        site = serve(tmp_path / "index")
        url = f"/api/videos/{site.get('/api/videos').json()[0]['id']}"
        assert ("media_type" in site.get(url).json(), site.get(f"{url}/file").status_code) == (
            False,
            404,
        )
        with av.open(io.BytesIO(site.get(f"{url}/piece?number=4").content)) as piece:
            assert {colour_of(frame.to_image()) for frame in piece.decode(video=0)} == {"blue"}
