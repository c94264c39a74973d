"""A page's URL gives its video, through yt-dlp's generic extractor and a site on loopback."""

import io
import json
import os
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from mimetypes import guess_type

import av
import pytest
import stamped
from file_server import file_server

import vidsift
from vidsift.errors import PassingDownloadError
from vidsift.video.about import about
from vidsift.video.reader import Video
from vidsift.video.recording import Recording
from vidsift.video.sources.http import sample_of, version_of
from vidsift.video.sources.source import Source
from vidsift.video.sources.web_pages import ONLY_SOUND, needing

pytest.importorskip("yt_dlp")
from vidsift.video.sources.links import page, site, store

VTT = "WEBVTT\n\n00:01.000 --> 00:03.000\n{}\n"
PLAYER = '<video src="/talk.mp4"></video>'


def html(body, title="A talk"):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


@pytest.fixture
def host(plain, tmp_path, monkeypatch):
    monkeypatch.setenv("VIDSIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("VIDSIFT_COOKIES", raising=False)
    monkeypatch.setattr("vidsift.web.FIRST_WAIT", 0.001)
    next_run()
    with file_server(b"") as server:
        server.files = {"/watch": html(PLAYER), "/talk.mp4": plain.read_bytes()}
        server.page, server.downloads = f"{server.url}/watch", tmp_path / "cache/links"

        def data(request):
            content = server.files[path := request.path.partition("?")[0]]
            content = content.encode() if isinstance(content, str) else content
            kind = guess_type(path)[0] or "text/html"
            server.headers = {"Content-Type": kind, "ETag": zlib.crc32(content)}
            return content

        server.data = data
        server.fault = lambda r: None if r.path.partition("?")[0] in server.files else (404, {})
        yield server


def next_run():
    page._visit.cache_clear()


def fetches(host, path):
    """Count the requests for more than a file's version."""
    return sum(r.path == path and r.headers["Range"] != "bytes=0-0" for r in host.requests)


def kept(host):
    return sorted(host.downloads.glob("*.media"))


def sound(codec, kind):
    with av.open(file := io.BytesIO(), "w", kind) as container:
        stamped.write_silence(container, container.add_stream(codec, 48000), 6)
    return file.getvalue()


def offer_apart(host, tmp_path, codec, suffix, voice):
    """As large sites do: three sizes without sound, and the sound by itself."""
    sizes = ""
    for height in (240, 1080, 1440):
        width, name = height, f"{height}.{suffix}"
        scaled = {"picture": lambda n, size=(width, height): stamped.draw(n).resize(size)}
        host.files[f"/{name}"] = stamped.write(
            tmp_path / name, codec, range(4), **scaled
        ).read_bytes()
        sizes += f"""<Representation id="{height}" bandwidth="{height}000" width="{width}"
            height="{height}" codecs="avc1.64001f"><BaseURL>{name}</BaseURL></Representation>"""
    host.files["/sound"] = sound(*voice)
    host.files["/talk.mpd"] = f"""<?xml version="1.0"?>
        <MPD xmlns="urn:mpeg:dash:schema:mpd:2011" mediaPresentationDuration="PT6S"><Period>
        <AdaptationSet mimeType="video/mp4">{sizes}</AdaptationSet>
        <AdaptationSet mimeType="audio/mp4" lang="de"><Representation id="s" bandwidth="9000"
            codecs="mp4a.40.2"><BaseURL>sound</BaseURL></Representation></AdaptationSet>
        </Period></MPD>"""
    host.files["/watch"] = html('<video><source src="/talk.mpd"></video>')


def test_a_page_gives_its_video_and_a_later_run_does_not_download_it(host, cli):
    stamped.assert_true_frames(selection := vidsift.select(host.page, 3))
    next_run()
    (record,) = cli("select", host.page, "-k", 3, "--json").records
    assert record["source"] == selection.source == host.page
    assert fetches(host, "/talk.mp4") == 1


def test_a_replaced_video_is_fetched_again_though_its_page_is_the_same(host, tmp_path):
    before = version_of(host.page)
    with Video(host.page) as video:
        assert video.duration == pytest.approx(6)
    host.files["/talk.mp4"] = stamped.write(tmp_path / "b.mp4", numbers=range(20)).read_bytes()
    next_run()
    assert version_of(host.page) not in (before, None)
    with Video(host.page) as video:
        assert video.duration == pytest.approx(2)


def test_two_urls_of_one_page_are_not_taken_for_one_video(host):
    assert sample_of(f"{host.page}?token=1") is None


@pytest.mark.parametrize(
    ("codec", "suffix", "voice"),
    [(stamped.X264_B, "mp4", ("aac", "mp4")), (stamped.VP8, "webm", ("libopus", "webm"))],
)
def test_picture_and_sound_are_joined_at_the_size_that_is_needed(
    host, tmp_path, monkeypatch, codec, suffix, voice
):
    offer_apart(host, tmp_path, codec, suffix, voice)
    monkeypatch.setenv("PATH", "")  # no FFmpeg of the system
    with Recording(needing(ONLY_SOUND, host.page)) as recording:
        assert (recording.has_video, len(recording.sound_tracks)) == (False, 1)
    for url, height in ((needing(360, host.page), 240), (host.page, 1080)):
        assert fetches(host, f"/{height}.{suffix}") == 0
        with Video(url) as video, Recording(video) as recording:
            assert (video.size[1], len(recording.sound_tracks)) == (height, 1)
        stamped.assert_true_frames(vidsift.select(url, 3))
    assert fetches(host, f"/1440.{suffix}") == 0
    first = {path.name: path.read_bytes() for path in kept(host)}
    shutil.rmtree(host.downloads)
    Video(host.page).__exit__()
    assert [first[path.name] == path.read_bytes() for path in kept(host)] == [True]


def test_a_stream_in_pieces_is_whole_or_fails(host, tmp_path):
    pieces = {
        f"/{n}.ts": stamped.write(tmp_path / f"{n}.ts", stamped.X264, range(n, n + 20)).read_bytes()
        for n in (0, 20, 40)
    }
    listed = "".join(f"#EXTINF:2,\n{name}\n" for name in pieces)
    host.files["/a.m3u8"] = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n{listed}#EXT-X-ENDLIST\n"
    host.files["/watch"] = html('<video><source src="/a.m3u8"></video>')
    host.files |= {name: data for name, data in pieces.items() if name != "/20.ts"}
    with pytest.raises(vidsift.VideoError, match="cannot download"):
        Video(host.page)
    assert not kept(host)
    assert not list(host.downloads.glob("*.partial"))
    host.files |= pieces
    assert max(stamped.assert_true_frames(vidsift.select(host.page, 6, selector="uniform"))) > 50


def test_sound_is_kept_where_the_pictures_stream_names_no_codecs(host, tmp_path):
    host.files["/picture.ts"] = stamped.write(tmp_path / "a.ts").read_bytes()
    host.files["/sound.ts"] = sound("aac", "mpegts")
    for name in ("picture", "sound"):
        host.files[f"/{name}.m3u8"] = (
            f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{name}.ts\n#EXT-X-ENDLIST\n"
        )
    host.files["/a.m3u8"] = (
        '#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="a",URI="sound.m3u8"\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=9000,RESOLUTION=320x240,AUDIO="a"\npicture.m3u8\n'
    )
    host.files["/watch"] = html('<video><source src="/a.m3u8"></video>')
    with Recording(host.page) as recording:
        assert (recording.has_video, len(recording.sound_tracks)) == (True, 1)


def test_title_and_chapters_come_from_the_page(host):
    assert about(host.page) == ("A talk", ())
    parts = [("Start", 0, 2), ("The\nend", 2, 6)]
    clips = [{"@type": "Clip", "name": n, "startOffset": s, "endOffset": e} for n, s, e in parts]
    video = {"@context": "https://schema.org", "@type": "VideoObject", "name": "Über Ströme"}
    video |= {"contentUrl": f"{host.url}/talk.mp4", "duration": "PT6S", "hasPart": clips}
    host.files["/b"] = html(f'<script type="application/ld+json">{json.dumps(video)}</script>')
    with Recording(f"{host.url}/b") as recording:
        assert about(recording) == ("Über Ströme", ((0, "Start"), (2, "The end")))


def test_only_the_subtitles_that_are_wanted_are_fetched(host):
    tracks = ""
    for language in ("de", "en-GB", "fr", "it", "nl"):
        host.files[f"/{language}.vtt"] = VTT.format(language)
        tracks += f'<track kind="subtitles" srclang="{language}" src="/{language}.vtt">'
    host.files["/watch"] = html(f'<video src="/talk.mp4">{tracks}</video>')
    with closing(Source(host.page)) as source:
        ((path, language, is_automatic),) = source.page.subtitles("nl")
        with open(path) as file:
            assert (file.read(), language, is_automatic) == (VTT.format("nl"), "nl", False)
        assert fetches(host, "/de.vtt") == 0
        assert source.page.subtitles("ja") == []
        assert source.page.subtitles(None)[0].language == "en-GB"


def test_a_machines_translation_is_never_taken(host):
    found = page.Page(host.page, 1080)
    found._info["automatic_captions"] = {
        tag: [{"ext": "json3", "data": "{}"}, {"ext": "vtt", "data": VTT.format(tag)}]
        for tag in ("en", "ko", "ko-orig")
    }
    assert [each[1:] for each in found.subtitles(None)] == [("ko", True)]
    assert found.subtitles("en") == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<p>No film today.</p>", "web page, and yt-dlp finds none"),
        (PLAYER + '<video src="/other.mp4"></video>', "several videos"),
        ('<video src="/gone.mp4?token=SECRET"></video>', "404"),
    ],
)
def test_a_page_without_one_video_gets_one_line(host, cli, body, cause):
    host.files["/watch"] = html(body)
    result = cli("select", f"{host.page}?token=SECRET")
    assert (result.status, result.out, len(result.err.splitlines())) == (1, "", 1)
    assert cause in result.err
    assert "SECRET" not in result.err


def test_a_busy_server_is_asked_again_and_is_no_lasting_failure(host):
    host.fault = lambda request: (503, {}) if request.path == "/talk.mp4" else None
    with pytest.raises(PassingDownloadError, match="503"):
        Source(host.page)
    assert fetches(host, "/talk.mp4") > 1


def test_a_video_over_the_limit_is_refused(host, monkeypatch):
    monkeypatch.setattr(page, "MAX_VIDEO_BYTES", 100)
    with pytest.raises(vidsift.VideoError) as refusal:
        Source(host.page)
    assert (refusal.value.kind, kept(host)) == ("too_large", [])


def test_no_secret_is_stored_or_logged(host, cli, tmp_path):
    host.files["/watch"] = html('<video src="/talk.mp4?Signature=SECRET"></video>')
    result = cli("select", f"{host.page}?token=SECRET", "-o", tmp_path / "out", "--verbose")
    assert (result.status, "yt-dlp" in result.err) == (0, True)
    assert "SECRET" not in result.out + result.err
    for path in tmp_path.rglob("*"):
        assert "SECRET" not in path.name
        assert path.is_dir() or b"SECRET" not in path.read_bytes()


def test_cookies_are_sent_only_when_asked_for_and_their_file_stays(host, tmp_path, monkeypatch):
    jar = "# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tmine\n"
    (path := tmp_path / "cookies.txt").write_text(jar)
    monkeypatch.chdir(tmp_path)
    Source(host.page).close()
    assert not any(request.headers["Cookie"] for request in host.requests)
    monkeypatch.setenv(site.COOKIES, str(path))
    Source(host.page).close()
    assert "session=mine" in [request.headers["Cookie"] for request in host.requests]
    next_run()
    assert path.read_text() == jar
    for wrong in ("no such file", __file__):
        monkeypatch.setenv(site.COOKIES, wrong)
        with pytest.raises(vidsift.UsageError, match=site.COOKIES):
            Source(host.page)


def test_many_who_want_one_video_download_it_once(host):
    with ThreadPoolExecutor(4) as threads:
        sources = list(threads.map(Source, [host.page] * 4))
    for source in sources:
        source.close()
    assert (len({source.state for source in sources}), fetches(host, "/talk.mp4")) == (1, 1)


def test_the_downloads_used_longest_ago_make_room(host, monkeypatch):
    def download(folder):
        (folder / "file").write_bytes(bytes(1000))
        return folder / "file"

    monkeypatch.setenv("VIDSIFT_CACHE_GB", "2.5e-6")
    for time, name in enumerate(["a", "b", "a"]):
        os.utime(store.stored(f"{name}.media", download).with_suffix(".used"), (time, time))
    (killed := host.downloads / "killed.partial").mkdir()
    store.stored("c.media", download)
    assert ([path.stem for path in kept(host)], killed.exists()) == (["a", "c"], False)
