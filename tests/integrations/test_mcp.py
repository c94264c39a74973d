"""The server as a process of its own, called by the SDK's client."""

import base64
import io
import itertools
import os
import re
import shutil
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import PureWindowsPath

import av
import numpy as np
import pytest
import scenery
import stamped
from anyio.from_thread import start_blocking_portal
from file_server import file_server
from mcp import Client, StdioServerParameters
from PIL import Image, ImageDraw, ImageFont

import vidsift
from vidsift.errors import UsageError
from vidsift.integrations.mcp.root import Root

SUBTITLES = """1
00:00:01,000 --> 00:00:04,000
First comes the aardvark.

2
00:00:21,000 --> 00:00:24,000
Then the bison.

3
00:00:40,000 --> 00:00:43,000
Last is the capybara.
"""


@contextmanager
def connected(root, *flags):
    arguments = ["-m", "vidsift", "mcp", "--root", str(root), *flags]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def call(tool, progress=None, **arguments):
            ask = partial(client.call_tool, tool, arguments, progress_callback=progress)
            while "NOT FINISHED" in getattr((reply := portal.call(ask)).content[0], "text", ""):
                pass
            return reply

        call.tools = portal.call(client.list_tools).tools
        yield call


@pytest.fixture(scope="module")
def root(tmp_path_factory, plain):
    root = tmp_path_factory.mktemp("root")
    shutil.copy(plain, root / "a.mp4")
    scenery.show(root / "slides.mp4", [scenery.page(n, n + 9) for n in range(3)], [20, 5, 20])
    stamped.write(
        root / "large.mp4", numbers=range(20), picture=lambda n: stamped.draw(n).resize((1280, 720))
    )
    (root / "inside.mp4").symlink_to("a.mp4")
    (root / "link.mp4").symlink_to(plain)
    (root / "folder").symlink_to(plain.parent)
    (root / "list.mp4").write_text(f"ffconcat version 1.0\nfile '{plain}'\n")
    (root / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{plain}\n")
    os.mkfifo(root / "pipe.mp4")
    (root / "slides.en.srt").write_text(SUBTITLES)
    (private := tmp_path_factory.mktemp("outside") / "private.srt").write_text(SUBTITLES)
    (root / "a.srt").symlink_to(private)
    os.mkfifo(root / "a.vtt")
    with av.open(root / "radio.wav", "w") as file:
        stamped.write_silence(file, file.add_stream("pcm_s16le", 32000), 45)
    (root / "radio.srt").write_text(SUBTITLES.replace("bison", "narwhal").replace("capyb", "ar"))
    return root


@pytest.fixture(scope="module")
def call(root):
    with connected(root) as call:
        yield call


def frames_in(reply):
    """Return each picture with the time in the text before it."""
    assert not reply.is_error, reply.content[0].text
    return [
        (
            float(re.search(r"[Ff]rame at ([\d.]+)", before.text)[1]),
            Image.open(io.BytesIO(base64.b64decode(part.data))),
        )
        for before, part in itertools.pairwise(reply.content)
        if part.type == "image"
    ]


def text_of(reply):
    assert not reply.is_error, reply.content[0].text
    return "\n".join(part.text for part in reply.content if part.type == "text")


def animals_by_frame(reply):
    pages = re.split("[Ff]rame at", text_of(reply))[1:]
    return [re.findall("aardvark|bison|capybara", page) for page in pages]


def numbers_in(reply):
    frames = frames_in(reply)
    numbers = [stamped.number_of(image) for _, image in frames]
    assert [time for time, _ in frames] == pytest.approx([n / stamped.RATE for n in numbers])
    return numbers


def test_the_tools_say_how_to_use_them(call):
    tools = {tool.name: tool for tool in call.tools}
    assert list(tools) == [
        "list_videos",
        "read_video",
        "select_frames",
        "search_video",
        "get_frames",
    ]
    assert "widely" in tools["select_frames"].description
    assert "Zoom in" in tools["get_frames"].description
    assert tools["select_frames"].input_schema["required"] == ["video"]
    assert not any(tool.input_schema["additionalProperties"] for tool in call.tools)


def test_the_list_has_only_what_may_be_read(call):
    lines = dict(line.split(": ", 1) for line in text_of(call("list_videos")).splitlines()[1:])
    assert (lines["a.mp4"], lines["slides.mp4"]) == ("0:06.0", "0:45, subtitles (en)")
    assert "playlist" in lines["list.mp4"]
    assert not {"link.mp4", "pipe.mp4", "folder/plain.mp4"} & lines.keys()
    assert "\na.mp4" not in text_of(call("list_videos", offset=1))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("select_frames", {"k": "auto"}), ("get_frames", {"times": [3, 22, 44]}), ("read_video", {})],
)
def test_each_frame_has_its_own_subtitles(call, tool, arguments):
    reply = call(tool, video="slides.mp4", **arguments)
    assert animals_by_frame(reply) == [["aardvark"], ["bison"], ["capybara"]]
    assert len(frames_in(reply)) == 3


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("select_frames", {}),
        ("get_frames", {"times": [2]}),
        ("read_video", {}),
        ("search_video", {"query": "aardvark", "kinds": ["said"]}),
    ],
)
def test_subtitles_outside_the_root_are_not_read(call, tool, arguments):
    assert "aardvark" not in text_of(call(tool, video="a.mp4", **arguments))


@pytest.mark.slow
def test_a_folder_and_an_index_are_searched_within_the_root(call, root, tmp_path):
    asked = {"query": "the capybara", "kinds": ["said"]}
    text = text_of(call("search_video", **asked))
    assert re.search(r"Frame at 40.* of slides.mp4, said in 0:40-0:43.*by words.*capybara", text)
    assert "list.mp4: this is a playlist" in text
    shutil.copy(root / "large.mp4", tmp_path / "private.mp4")
    (tmp_path / "private.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nThe capybara hides.")
    vidsift.Index(root / "library").add(
        [root / "slides.mp4", tmp_path], kinds="seen,said", workers=1
    )
    assert "library" in text_of(call("list_videos"))
    assert text_of(call("list_videos", folder="library")).startswith("Videos 1 to 1 of 1")
    text = text_of(call("search_video", video="library", **asked))
    assert ("of slides.mp4, said" in text, "hides" in text) == (True, False)


@pytest.mark.parametrize("grid", [False, True])
def test_no_reply_passes_a_megabyte(call, root, grid):
    noise = np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8)
    if not (root / "noise.mp4").exists():
        stamped.write(
            root / "noise.mp4", numbers=range(6), picture=lambda _: Image.fromarray(noise)
        )
    reply = call("get_frames", video="noise.mp4", start=0, count=6, max_side=1280, grid=grid)
    assert 300_000 < len(reply.model_dump_json()) < 1_000_000
    assert len(frames_in(reply)) == (1 if grid else 6)


def test_each_frame_follows_its_true_time(call, root):
    assert len(set(numbers_in(call("select_frames", video="inside.mp4", k=3)))) == 3
    assert numbers_in(call("get_frames", video=str(root / "a.mp4"), times=[4, "0:01.25"])) == [
        12,
        40,
    ]
    assert numbers_in(call("get_frames", video="a.mp4", start=2, end=3, count=2)) == [22, 27]


def test_auto_finds_each_slide_and_reports_progress(call):
    reports = []

    async def note(done, total, message):
        reports.append(done)

    times = [t for t, _ in frames_in(call("select_frames", note, video="slides.mp4", k="auto"))]
    assert [(time >= 20) + (time >= 25) for time in times] == [0, 1, 2]
    assert reports
    assert reports == sorted(set(reports))


def test_replies_are_small_unless_more_is_asked_for(call):
    assert [i.size for _, i in frames_in(call("select_frames", video="large.mp4", k=2))] == [
        (512, 288)
    ] * 2
    reply = call("get_frames", video="large.mp4", start=0, count=20, max_side=1280, grid=True)
    ((_, grid),) = frames_in(reply)
    assert max(grid.size) <= 1536
    assert text_of(reply).count("Frame at") == 20


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        *(
            (tool, {"video": video} | more, cause)
            for tool, more in [
                ("select_frames", {}),
                ("get_frames", {"times": [1]}),
                ("search_video", {"query": "a"}),
                ("read_video", {}),
            ]
            for video, cause in [
                ("link.mp4", "outside"),
                ("folder/plain.mp4", "outside"),
                ("../a.mp4", "outside"),
                ("pipe.mp4", "no file"),
            ]
        ),
        ("select_frames", {"video": "list.mp4"}, "playlist"),
        ("select_frames", {"video": "list.m3u8"}, "playlist"),
        ("select_frames", {"video": "a\0.mp4"}, "no usable path"),
        ("select_frames", {"video": "gone.mp4"}, "no file gone.mp4"),
        ("select_frames", {"video": "a.mp4", "k": 33}, "32"),
        ("select_frames", {"video": "a.mp4", "start": "soon"}, "not a time"),
        ("get_frames", {"video": "a.mp4"}, "either times"),
        ("get_frames", {"video": "a.mp4", "times": [7]}, "past the video's end"),
        ("get_frames", {"video": "a.mp4", "time": [1]}, "no argument 'time'; did you mean times?"),
        ("get_frames", {"video": "a.mp4", "times": [1], "region": [0, 0, 90, 50]}, "from 0 to 1"),
        ("get_frames", {"video": "radio.wav", "times": [1]}, "only audio"),
        ("select_frames", {"video": "."}, "is a folder"),
        ("list_videos", {"folder": "folder"}, "outside"),
        ("search_video", {"query": "a", "start": 1}, "one video"),
    ],
)
def test_a_bad_call_names_its_cause_and_the_server_lives_on(call, tool, arguments, cause):
    reply = call(tool, **arguments)
    assert reply.is_error
    assert cause in reply.content[0].text
    assert numbers_in(call("get_frames", video="a.mp4", times=[0])) == [0]


@pytest.mark.slow
def test_a_search_gives_the_moment_first(call, root):
    scenery.show(
        root / "mixed.mp4", [scenery.photo(0), scenery.page(1, 2), scenery.photo(3)], [9, 4, 9]
    )
    reply = call("search_video", video="mixed.mp4", query="a white slide with text", top=2)
    assert 9 <= frames_in(reply)[0][0] < 13
    assert "score" in reply.content[1].text


def test_a_sound_file_is_listed_read_and_searched(call):
    assert "radio.wav: 0:45, sound only, subtitles" in text_of(call("list_videos"))
    for tool, more in [("read_video", {}), ("search_video", {"query": "narwhal"})]:
        reply = call(tool, video="radio.wav", **more)
        assert ("Then the narwhal." in text_of(reply), frames_in(reply)) == (True, [])


def test_a_search_says_first_that_nothing_matches(call):
    reply = call("search_video", video="slides.mp4", query="zeppelin", kinds=["said"])
    assert reply.content[0].text.startswith("Nothing matches")


def test_a_region_comes_at_full_size_with_its_own_text(call, root):
    screen = Image.new("RGB", (1920, 1080), "white")
    for place, words in [((100, 100), "Quarterly report"), ((1500, 900), "Error 4711")]:
        ImageDraw.Draw(screen).text(place, words, "black", ImageFont.load_default(22))
    stamped.write(root / "screen.mp4", numbers=range(2), picture=lambda _: screen)
    asked = {"video": "screen.mp4", "times": [0], "text": True}
    reply = call("get_frames", region=[0.625, 0.5, 1, 1], **asked)
    ((_, part),) = frames_in(reply)
    assert (part.size, part.crop((300, 360, 420, 390)).getextrema()[0][0] < 80) == (
        (720, 540),
        True,
    )
    assert text_of(reply).endswith("Text in it:\nError 4711")
    assert "Quarterly report" in text_of(call("get_frames", **asked))


@pytest.mark.parametrize("folder", ["C:/Videos", "//nas/films/talks"])
@pytest.mark.parametrize(
    "name",
    [
        *(r"\\host\share\a.mp4", "//host/share/a.mp4", r"/\host\a.mp4", r"\\host", "//nas/other/a"),
        *(r"\\?\UNC\host\share\a.mp4", r"\\.\UNC\host\share\a.mp4", r"\??\UNC\host\share\a.mp4"),
    ],
)
def test_a_unc_path_is_refused_before_it_is_resolved(monkeypatch, tmp_path, folder, name):
    """The folder is a pure path, which cannot be resolved, so no host is ever looked up."""
    root = Root(tmp_path)
    root.folder, resolved = PureWindowsPath(folder), []
    with monkeypatch.context() as patched:
        patched.setattr(os.path, "realpath", lambda path: resolved.append(path) or path)
        with pytest.raises(UsageError, match="lies outside"):
            root.locate(name)
        assert (root.holds(name), resolved) == (False, [])
        root.holds(own := r"\\NAS\films\talks\a.mp4")
    assert resolved == [own] * ("nas" in folder)


def test_a_url_is_fetched_only_with_the_flag(call, root, plain):
    with file_server(plain.read_bytes()) as server:
        reply = call("get_frames", video=f"{server.url}/a.mp4", times=[1])
        assert "--allow-urls" in reply.content[0].text
        assert server.requests == []
        with connected(root, "--allow-urls") as allowed:
            assert numbers_in(allowed("get_frames", video=f"{server.url}/a.mp4", times=[1])) == [10]
            assert allowed("get_frames", video=f"file://{plain}", times=[1]).is_error
