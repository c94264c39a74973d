"""Calls that take long, come together or have too much to say. The server runs in this process."""

import base64
import io
import json
import re
import shutil
import threading
import time
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest
import scenery
from anyio.from_thread import start_blocking_portal
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client
from PIL import Image

import vidsift
from vidsift.documents.budget import picture_tokens, text_tokens
from vidsift.integrations.mcp import jobs, reading, reply
from vidsift.integrations.mcp.root import Root
from vidsift.integrations.mcp.server import Server
from vidsift.integrations.mcp.tools import Tools
from vidsift.record.record import Record
from vidsift.words.cue import Cue
from vidsift.words.subtitle_writer import to_srt

CUES = [Cue(n, n + 0.9, f"This is sentence{n}.") for n in range(45)]


@pytest.fixture(scope="module")
def root(tmp_path_factory, plain):
    root = tmp_path_factory.mktemp("root")
    shutil.copy(plain, root / "a.mp4")
    scenery.show(root / "talk.mp4", [scenery.photo(n) for n in (0, 1, 0, 2)], [10, 10, 10, 15])
    (root / "talk.srt").write_text(to_srt(CUES))
    return root


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    """A busy machine must not turn a whole answer into an early one."""
    monkeypatch.setattr(jobs, "WAIT_SECONDS", 300)


@pytest.fixture
def gate():
    """A selector that reports progress, and goes on only once the gate is open."""
    selector = vidsift.Selector()
    gate = SimpleNamespace(selector=selector, open=threading.Event(), began=[], ended=[], most=0)
    select_from = selector.select_from

    def held(video, request, progress, *rest):
        gate.began.append(request.k)
        gate.most = max(gate.most, len(gate.began) - len(gate.ended))
        try:
            while not gate.open.wait(0.01):
                progress(1, 4)
            return select_from(video, request, progress, *rest)
        finally:
            gate.ended.append(request.k)

    selector.select_from = held
    yield gate
    gate.open.set()


@contextmanager
def connected(root, selector):
    server = Server(Tools(Root(root), selector))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def start(tool, **arguments):
            return portal.start_task_soon(partial(client.call_tool, tool, arguments))

        def call(tool, **arguments):
            return text_of(start(tool, **arguments))

        call.start = start
        yield call


def text_of(future):
    result = future.result(120)
    assert not result.is_error, result.content[0].text
    return "\n".join(part.text for part in result.content if part.type == "text")


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("held", "status", "pages"),
    [("_scenes_in", "finding the scenes", 0), ("_compute", "reading the text", 3)],
)
def test_a_long_call_answers_early_and_the_next_joins_its_work(
    root, monkeypatch, tmp_path, held, status, pages
):
    began, may_go_on, step = [], threading.Event(), getattr(Record, held)

    def wait(*arguments):
        began.append(held)
        may_go_on.wait(120)
        return step(*arguments)

    monkeypatch.setenv("VIDSIFT_CACHE", str(tmp_path))
    monkeypatch.setattr(Record, held, wait)
    monkeypatch.setattr("vidsift.documents.note_taker.can_read_text", lambda: False)
    with connected(root, vidsift.Selector()) as call:
        whole = call.start("read_video", video="talk.mp4")
        wait_until(lambda: began)
        assert "Frame at 1.000" in call("get_frames", video="a.mp4", times=[1])
        monkeypatch.setattr(jobs, "WAIT_SECONDS", 0.05)
        early, again = (call("read_video", video="talk.mp4") for _ in range(2))
        may_go_on.set()
        assert text_of(whole).count("frame at") == 3
    assert early.startswith(f"NOT FINISHED ({status}")
    assert (early.count("sentence"), early.count("The scene of"), began) == (45, pages, [held])
    assert re.match("NOT FINISHED.*nothing new", again)


def test_the_parts_of_a_long_video_are_the_pages_of_its_notes(root, monkeypatch):
    """Nothing is walked, decoded or read again."""
    pages = vidsift.notes(root / "talk.mp4").pages
    monkeypatch.setattr(reading, "PART_SECONDS", 16)
    monkeypatch.delattr("vidsift.record.record.scenes_in")
    monkeypatch.delattr(Record, "_compute")
    with connected(root, vidsift.Selector()) as call:
        replies = [texts for texts, _ in all_replies(call, video="talk.mp4")]
    times = set(map(float, re.findall(r"frame at ([\d.]+)", str(replies))))
    assert (len(replies), times) == (3, {page.time for page in pages})


@pytest.mark.parametrize("end", [None, 9])
def test_a_start_within_a_sentence_loses_no_speech(root, end):
    with connected(root, vidsift.Selector()) as call:
        text = call("read_video", video="talk.mp4", start=2.5, end=end)
    assert [int(n) for n in re.findall(r"sentence(\d+)", text)] == list(range(2, end or 45))


def test_calls_take_turns(root, gate):
    with connected(root, gate.selector) as call:
        calls = [call.start("select_frames", video="a.mp4", k=k) for k in range(1, 6)]
        call("list_videos")
        gate.open.set()
        assert [text_of(each).count("Frame at") for each in calls] == [1, 2, 3, 4, 5]
    assert gate.most == 1


def test_a_cancelled_call_stops_working(root, gate):
    with connected(root, gate.selector) as call:
        running = call.start("select_frames", video="a.mp4")
        wait_until(lambda: gate.began)
        running.cancel()
        wait_until(lambda: gate.ended)


def test_work_that_nobody_asks_about_gives_way_to_a_new_call(root, gate, monkeypatch):
    monkeypatch.setattr(jobs, "WAIT_SECONDS", 0.05)
    monkeypatch.setattr(jobs, "_GIVE_WAY_SECONDS", 0)
    with connected(root, gate.selector) as call:
        assert "NOT FINISHED" in call("select_frames", video="a.mp4", k=1)
        wait_until(lambda: gate.began)
        time.sleep(0.1)
        assert gate.ended == []
        call("select_frames", video="a.mp4", k=2)
        wait_until(lambda: gate.began == [1, 2])


@pytest.mark.parametrize("limit", [("TEXT_BYTES", 500), ("PART_SECONDS", 16)])
def test_following_a_replys_advice_gives_all_the_speech_in_order(root, monkeypatch, limit):
    monkeypatch.setattr(reading, *limit)
    monkeypatch.setattr("vidsift.documents.note_taker.can_read_text", lambda: False)
    with connected(root, vidsift.Selector()) as call:
        texts = ["\n".join(texts) for texts, _ in all_replies(call, video="talk.mp4")]
    assert 1 < len(texts) < 5
    assert [int(n) for n in re.findall(r"sentence(\d+)", "".join(texts))] == list(range(45))


def all_replies(call, **arguments):
    """Follow each reply's status, and give its words with its pictures."""
    replies, start = [], ["0"]
    while start:
        parts = call.start("read_video", start=float(start[0]), **arguments).result(120).content
        files = [io.BytesIO(base64.b64decode(part.data)) for part in parts if part.type == "image"]
        texts = [part.text for part in parts if part.type == "text"]
        replies.append((texts, list(map(Image.open, files))))
        start = re.findall(r"call again with start=(\d+(?:\.\d+)?)", texts[0])
    return replies


def test_a_budget_goes_to_all_the_words_and_then_to_pictures(root):
    counts = []
    with connected(root, vidsift.Selector()) as call:
        for budget in (330, 900, 2000):
            replies = all_replies(call, video="talk.mp4", max_tokens=budget)
            for texts, pictures in replies:
                tokens = [*map(text_tokens, texts), *(picture_tokens(p.size) for p in pictures)]
                assert sum(tokens) <= budget
            said = re.findall(r"sentence(\d+)", str([texts for texts, _ in replies]))
            assert list(map(int, said)) == list(range(45))
            counts.append((len(replies) > 1, sum(len(pictures) for _, pictures in replies)))
    assert counts == [(True, 0), (False, 1), (False, 3)]


@pytest.mark.parametrize("limit", [("TEXT_BYTES", 500), ("PART_SECONDS", 16)])
def test_all_the_replies_of_a_reading_share_its_pictures(root, monkeypatch, limit):
    monkeypatch.setattr(reading, *limit)
    monkeypatch.setattr(reading, "PICTURES_A_READING", 2)
    with connected(root, vidsift.Selector()) as call:
        counts = [len(pictures) for _, pictures in all_replies(call, video="talk.mp4")]
    assert (sum(counts), counts[0]) == (2, 1)


@given(
    st.lists(st.tuples(st.sampled_from("a\0語\U0001f3a5\udc80"), st.integers(0, 10**6)), max_size=5)
)
def test_no_text_makes_a_reply_too_large(runs):
    parts = reply.fitted([Image.new("RGB", (8, 8)), *(letter * count for letter, count in runs)])
    assert len(json.dumps(parts[1:]).encode()) < reply.MAX_BYTES
    assert len("".join(parts[1:]).encode()) >= sum(min(count, 5000) for _, count in runs)
