"""Every container and codec gives the right frame at the right time."""

import av
import pytest
import stamped
from stamped import AV1, MPEG2, MPEG4, VP8, VP9, X264, X264_B, X264_OPEN, X265

import vidsift
from vidsift.video.reader import Video

FILES = {
    "plain.mp4": {"codec": X264},
    "pyramid.mp4": {},
    "open_gop.mp4": {"codec": X264_OPEN},
    "open_gop.mkv": {"codec": X264_OPEN},
    "open_gop.ts": {"codec": X264_OPEN},
    "open_gop.avi": {"codec": X264_OPEN},
    "open_gop.h264": {"codec": X264_OPEN},
    "one_keyframe.mp4": {"codec": ("libx264", {**X264_B[1], "g": "999"})},
    "refresh.mp4": {"codec": ("libx264", {**X264[1], "intra-refresh": "1"})},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "late.ts": {"offset": 1000},
    "wrapping.ts": {"offset": 954_400},
    "late.mkv": {"offset": 1000},
    "h264.flv": {},
    "h264.avi": {},
    "raw.h264": {},
    "long_sound.mkv": {"sound_seconds": 9},
    "long_sound.ts": {"sound_seconds": 9},
    "long_sound.avi": {"sound_seconds": 9},
    "hevc.mp4": {"codec": X265, "pixels": "yuv420p10le"},
    "hevc.ts": {"codec": X265},
    "raw.hevc": {"codec": X265},
    "live.webm": {"codec": VP8, "muxer": {"live": "1"}},
    "vp9.webm": {"codec": VP9},
    "vp9.ivf": {"codec": VP9},
    "av1.mkv": {"codec": AV1},
    "mpeg4.avi": {"codec": MPEG4},
    "mpeg4.mp4": {"codec": MPEG4},
    "mpeg2.ts": {"codec": MPEG2},
    "mpeg2.mpg": {"codec": MPEG2},
    "wmv2.wmv": {"codec": ("wmv2", {"qmax": "3", "g": "20"})},
    "mjpeg.avi": {"codec": ("mjpeg", {}), "pixels": "yuvj420p"},
    "prores.mov": {"codec": ("prores", {}), "pixels": "yuv422p10le"},
    "raw.y4m": {"codec": ("rawvideo", {})},
    "animated.gif": {"codec": ("gif", {}), "pixels": "rgb8"},
    "animated.apng": {"codec": ("apng", {}), "pixels": "rgb24"},
}


@pytest.fixture(scope="module", params=FILES)
def file(request, tmp_path_factory):
    return stamped.write(tmp_path_factory.mktemp("v") / request.param, **FILES[request.param])


def shown(picture):
    return stamped.number_of(picture.image()), round(picture.time * stamped.RATE, 2)


@pytest.mark.usefixtures("either_size")
def test_any_time_gives_the_frame_on_show(file):
    with Video(file) as video:
        assert (video.duration, video.rate) == pytest.approx((6, 10), abs=0.002)
        for number in (59, 0, 41, 40, 39, 38, 17, 18, 19, 20, 21, 58, 1):
            assert video.map([number / 10 + 0.05], shown) == [(number, number)]
        assert video.map(video.frame_times(0, 6), shown) == [(n, n) for n in range(60)]
        video.look_for_damage(0, 6, thorough=True)
        assert video.warnings == []


@pytest.mark.usefixtures("either_size")
def test_a_frame_has_its_true_number_or_none(file):
    times = [number / 10 for number in range(60)]
    with Video(file) as video:
        is_indexed = file.suffix in (".mp4", ".mov", ".avi")
        assert video.frame_numbers(times) == (list(range(60)) if is_indexed else [None] * 60)
    with Video(file) as video:
        assert video.frame_numbers(times[::-7], count=True) == list(range(60))[::-7]


@pytest.mark.usefixtures("either_size")
def test_selection_has_a_true_frame_in_each_bin(file):
    selection = vidsift.select(file, 4, selector="random")
    assert [number // 15 for number in stamped.assert_true_frames(selection)] == [0, 1, 2, 3]
    assert selection.candidates >= 12


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_varying_rate(tmp_path, suffix):
    numbers = [*range(10), 30, *range(55, 60)]
    path = stamped.write(tmp_path / f"v.{suffix}", X264, numbers)
    for selector in ("uniform", "random"):
        assert len(stamped.assert_true_frames(vidsift.select(path, 8, selector=selector))) == 8
        assert stamped.assert_true_frames(vidsift.select(path, 99, selector=selector)) == numbers
    assert stamped.assert_true_frames(vidsift.select(path, 2, start=4, end=5)) == [30]


@pytest.mark.usefixtures("either_size")
def test_edit_list_hides_frames(plain, tmp_path):
    def shift(packet):
        packet.pts -= int(1.3 / packet.time_base)
        packet.dts -= int(1.3 / packet.time_base)

    selection = vidsift.select(
        stamped.remux(plain, tmp_path / "cut.mp4", shift), 99, selector="random"
    )
    assert stamped.assert_true_frames(selection, first=13) == list(range(13, 60))


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_decode_times_posing_as_presentation_times(plain, tmp_path, suffix):
    def forget_order(packet):
        packet.pts = packet.dts = packet.dts + int(0.2 / packet.time_base)

    path = stamped.remux(plain, tmp_path / f"v.{suffix}", forget_order)
    assert stamped.assert_true_frames(vidsift.select(path, 4, selector="uniform")) == [
        7,
        22,
        37,
        52,
    ]


@pytest.mark.usefixtures("either_size")
def test_joined_recordings_whose_time_restarts_and_size_changes(tmp_path):
    def smaller(number):
        return stamped.draw(number).resize((160, 120))

    first = stamped.write(tmp_path / "a.ts", numbers=range(30))
    second = stamped.write(tmp_path / "b.ts", numbers=range(30, 60), offset=-30, picture=smaller)
    selection = vidsift.select(first.read_bytes() + second.read_bytes(), 4, selector="uniform")
    assert stamped.assert_true_frames(selection) == [7, 22, 37, 52]
    assert [image.width for image in selection.images] == [320, 320, 160, 160]
    assert selection.to_array().shape == (4, 240, 320, 3)


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("codec", [X264_B, X264_OPEN, MPEG2, X265])
def test_broadcast_that_starts_between_keyframes(tmp_path, codec):
    whole = stamped.write(tmp_path / "v.ts", codec)
    selection = vidsift.select(whole.read_bytes()[stamped.packet_spans(whole)[7][0] :], 99)
    first = stamped.number_of(selection.images[0])
    assert stamped.assert_true_frames(selection, first) == list(range(first, 60))
    assert first <= 21
    assert not selection.warnings


@pytest.mark.usefixtures("either_size")
def test_a_placeholder_flagged_as_a_keyframe_is_not_started_from(tmp_path):
    whole = stamped.write(tmp_path / "whole.mkv", ("mpeg4", {"qmax": "3", "g": "99"}))
    with av.open(whole) as old, av.open(path := tmp_path / "v.mkv", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = stream
            placeholder = av.Packet(b"\0\0\1\xb6\x10\x4f")  # the header of an intra frame
            placeholder.stream, placeholder.time_base = stream, packet.time_base
            placeholder.pts = placeholder.dts = packet.pts + 50
            placeholder.is_keyframe = True
            new.mux([packet, placeholder] if packet.pts == 2000 else [packet])
    with Video(path) as video:
        assert video.keyframe_before(3) == 0
