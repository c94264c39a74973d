"""Damaged files give their intact frames and a warning; other files, one line."""

import contextlib
import random

import av
import pytest
import stamped
from PIL import Image
from stamped import MPEG2, MPEG4, VP9, X264, X264_B, X265

import vidsift

FASTSTART = {"movflags": "faststart"}
FILES = [
    ("mp4", X264), ("mp4", X264_B), ("mp4", X265), ("mp4", VP9), ("mp4", MPEG4),
    ("mkv", X264_B), ("webm", VP9), ("ts", X264_B), ("ts", MPEG2), ("avi", X264_B),
    ("avi", MPEG4), ("flv", X264_B),
]  # fmt: skip


@pytest.fixture(
    scope="module", params=FILES, ids=lambda p: f"{p[1][0]}{p[1][1].get('bf', '')}.{p[0]}"
)
def whole(request, tmp_path_factory):
    suffix, codec = request.param
    path = tmp_path_factory.mktemp("v") / f"v.{suffix}"
    return stamped.write(path, codec, muxer=FASTSTART if suffix == "mp4" else None)


def holed(path, first, last):
    data, spans = path.read_bytes(), stamped.packet_spans(path)
    start, end = spans[first][0], spans[last][0]
    return data[:start] + bytes(end - start) + data[end:]


@pytest.mark.parametrize("selector", ["uniform", "random"])
def test_a_hole_is_reported_and_spoils_no_result(whole, selector):
    selection = vidsift.select(holed(whole, 25, 28), 4, selector=selector)
    assert len(stamped.assert_true_frames(selection)) == 4
    assert "damaged" in selection.warnings[0]


@pytest.mark.usefixtures("either_size")
def test_frames_on_both_sides_of_a_hole_come_back(whole):
    numbers = stamped.assert_true_frames(
        vidsift.select(holed(whole, 25, 28), 60, selector="random")
    )
    assert set(numbers) >= {*range(20), *range(42, 60)}


@pytest.mark.usefixtures("either_size")
def test_a_file_cut_short_gives_what_it_has(whole):
    position, size = stamped.packet_spans(whole)[35]
    selection = vidsift.select(whole.read_bytes()[: position + size // 2], 4, selector="random")
    assert [number < 40 for number in stamped.assert_true_frames(selection)] == [True] * 4
    assert selection.warnings or whole.suffix == ".ts"  # a broadcast states no length


@pytest.mark.usefixtures("either_size")
def test_strict_refuses_damage_anywhere(whole):
    assert not vidsift.select(whole, 1, selector="uniform", strict=True).warnings
    with pytest.raises(vidsift.VideoError) as refusal:
        vidsift.select(holed(whole, 5, 8), 1, selector="uniform", strict=True)
    assert refusal.value.kind == "damaged"


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("selector", ["uniform", "random"])
def test_k_frames_from_a_mostly_ruined_file(tmp_path, selector):
    path = stamped.write(tmp_path / "v.mp4", X264, muxer=FASTSTART)
    selection = vidsift.select(holed(path, 9, 59), 8, selector=selector)
    assert len(stamped.assert_true_frames(selection)) == 8


def test_time_counts_from_a_ruined_beginning(tmp_path):
    path = stamped.write(tmp_path / "v.mp4", X264, muxer=FASTSTART)
    assert min(stamped.assert_true_frames(vidsift.select(holed(path, 0, 3), 4))) >= 20


def test_random_corruption_ends_in_frames_or_a_named_error(whole):
    generator, data, answered = random.Random(0), whole.read_bytes(), 0
    for _ in range(12):
        broken = bytearray(data)
        for _ in range(generator.choice([1, 10, 100])):
            broken[generator.randrange(len(data))] = generator.randrange(256)
        with contextlib.suppress(vidsift.VideoError):
            times = vidsift.select(bytes(broken), 4, selector="random").times
            assert times == sorted(set(times))
            answered += 1
    assert answered > 0


@pytest.mark.parametrize(
    ("content", "kind", "cause"),
    [
        (b"", "empty_file", "empty"),
        (b"<html>Not found</html>\n", "not_a_video", "web page"),
        (b"Some notes.\n" * 500, "not_a_video", "text"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not_a_video", "LFS"),
        (b"\0\0\0\x14ftypisom\0\0\0\0isom\0\0\0\0mdat" + bytes(99), "damaged", "moov"),
    ],
)
@pytest.mark.parametrize("name", ["file.mp4", "file.txt"])
def test_files_that_are_no_video(tmp_path, name, content, kind, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(vidsift.VideoError, match=cause) as refusal:
        vidsift.select(tmp_path / name)
    assert refusal.value.kind == kind


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_still_image_is_no_video(tmp_path, suffix):
    stamped.draw(0).save(path := tmp_path / f"still.{suffix}")
    with pytest.raises(vidsift.VideoError, match="still image"):
        vidsift.select(path)


def test_sound_alone_is_no_video(tmp_path):
    with av.open(path := tmp_path / "sound.mkv", "w") as container:
        stamped.write_silence(container, container.add_stream("mp2", 32000), 1)
    with pytest.raises(vidsift.VideoError) as refusal:
        vidsift.select(path)
    assert refusal.value.kind == "no_video_stream"


def test_an_oversized_picture_is_refused(tmp_path):
    codec, huge = ("png", {"compression_level": "1"}), Image.new("RGB", (8200, 8200))
    path = stamped.write(tmp_path / "v.mov", codec, [0], picture=lambda _: huge, pixels="monob")
    with pytest.raises(vidsift.VideoError, match="limit") as refusal:
        vidsift.select(path)
    assert refusal.value.kind == "too_large"
