"""Walking through a video window by window costs in proportion to its length."""

import random
from functools import cache

import pytest
import stamped
from stamped import MPEG2, VP9, X264, X264_B, X264_OPEN, X265

from vidsift.video.decoding.decoder import Run
from vidsift.video.demuxing.packets import PacketReader
from vidsift.video.reader import Video

pytestmark = pytest.mark.usefixtures("as_if_large")

FRAMES = 300
ONE_KEY = {"g": "999", "sc_threshold": "0"}
FILES = {
    "plain.mp4": (X264[0], X264[1] | ONE_KEY),
    "pyramid.mp4": (X264_B[0], X264_B[1] | ONE_KEY),
    "pyramid.ts": (X264_B[0], X264_B[1] | ONE_KEY),
    "pyramid.avi": (X264_B[0], X264_B[1] | ONE_KEY),
    "hevc.mkv": (X265[0], X265[1] | {"x265-params": "log-level=none:keyint=999:pools=1"}),
    "vp9.webm": (VP9[0], VP9[1] | ONE_KEY),
    "open_gop.mkv": (X264_OPEN[0], X264_OPEN[1] | {"g": "70"}),
    "unseekable.mpg": MPEG2,
    "unseekable.h264": X264_OPEN,
}


@cache
def small(number):
    return stamped.draw(number).resize((160, 96))


@pytest.fixture(scope="module", params=FILES)
def file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("v") / request.param
    return stamped.write(path, FILES[request.param], range(FRAMES), picture=small)


@pytest.fixture
def cost(monkeypatch):
    """Counts the packets that are read, and those that reach a decoder."""
    counts, decode, demux = {"read": 0, "decoded": 0}, Run._decode, PacketReader._demux

    def counted_decode(run, data):
        counts["decoded"] += data is not None
        return decode(run, data)

    def counted_demux(reader):
        for data in demux(reader):
            counts["read"] += 1
            yield data

    monkeypatch.setattr(Run, "_decode", counted_decode)
    monkeypatch.setattr(PacketReader, "_demux", counted_demux)
    return counts


def shown(video, numbers):
    times = [number / 10 + 0.05 for number in numbers]
    return video.map(times, lambda p: (stamped.number_of(p.image()), round(p.time * 10)))


def test_a_forward_walk_is_one_pass(file, cost):
    with Video(file) as video:
        for number in [*range(30), *range(30, FRAMES - 10, 7), *range(FRAMES - 10, FRAMES)]:
            assert shown(video, [number]) == [(number, number)]
        assert video.warnings == []
    assert cost["decoded"] <= 1.15 * FRAMES


def test_windows_that_each_go_back_twice_are_a_few_passes(file, cost):
    with Video(file) as video:
        for first in range(0, FRAMES, 10):
            start, end = first / 10, first / 10 + 1
            assert len(video.frame_times(start, end)) == 10
            for steps in ([1, 4, 9], [2, 8], [0]):
                numbers = [first + step for step in steps]
                assert shown(video, numbers) == [(number, number) for number in numbers]
    # Starting again for each call would decode up to 45 times the video's frames.
    assert cost["decoded"] <= (6 if file.stem == "unseekable" else 4) * FRAMES
    assert cost["read"] <= 25 * FRAMES


@pytest.mark.parametrize("hole", [None, 100])
def test_earlier_calls_change_no_result(file, hole):
    data = file.read_bytes()
    if hole:
        position, size = next(span for span in stamped.packet_spans(file)[hole:] if span[0])
        data = data[: position + size // 2] + bytes(size) + data[position + size // 2 + size :]
    generator, first = random.Random(0), 60
    with Video(data) as walked:
        for _ in range(12):
            first += generator.randint(-12, 24)
            numbers = [first + generator.randrange(12) for _ in range(generator.randint(1, 3))]
            with Video(data) as fresh:
                assert shown(walked, numbers) == shown(fresh, numbers)
                assert len(walked.warnings) >= len(fresh.warnings)


def test_windows_behind_damage_do_not_each_decode_up_to_it(tmp_path, cost):
    path = stamped.write(tmp_path / "v.mp4", FILES["plain.mp4"], range(200), picture=small)
    data, (position, size) = path.read_bytes(), stamped.packet_spans(path)[100]
    with Video(data[:position] + bytes(size) + data[position + size :]) as video:
        for number in range(5, 200, 10):
            assert shown(video, [number]) == [(min(number, 99),) * 2]
            assert bool(video.warnings) == (number > 100)
    assert cost["decoded"] <= 3 * 100


def test_a_small_clip_is_decoded_once(file, cost, monkeypatch):
    def seen(picture):
        return picture.time, stamped.number_of(picture.image())

    generator = random.Random(0)
    calls = [[generator.uniform(0, 29.99) for _ in range(5)] + [12.3] for _ in range(3)]
    with Video(file) as video:
        expected = [video.map(times, seen) for times in calls]
    monkeypatch.setattr("vidsift.video.reader.CHEAP_PIXELS", 10**8)
    with Video(file) as video:
        video.check(0, video.duration, strict=False)
        decoded = cost["decoded"]
        assert [video.map(times, seen) for times in calls] == expected
    assert cost["decoded"] == decoded
