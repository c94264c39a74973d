"""Kinds of file that players show well, and that a plain decoding loop gets wrong."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
import stamped
from PIL import Image
from stamped import MPEG2, MPEG4, VP8, VP9, X264, X264_B, X265

import vidsift
from vidsift.video.reader import Video

pytestmark = pytest.mark.usefixtures("as_if_large")


def assert_plays(video, tolerance=8):
    """All six seconds are there, with the right pictures at the right times, and no warning."""
    with Video(video) as opened:
        assert opened.duration == pytest.approx(6, abs=0.002)
        for number in (52, 33, 29):
            [(time, image)] = opened.map([number / 10 + 0.05], lambda p: (p.time, p.image()))
            assert (stamped.number_of(image), time) == (number, pytest.approx(number / 10))
            np.testing.assert_allclose(stamped.patch_of(image), stamped.PATCH, atol=tolerance)
        opened.look_for_damage(0, 6, thorough=True)
        assert opened.warnings == []


@pytest.mark.parametrize(
    ("name", "codec", "changes_every"),
    [
        ("v.avi", "rawvideo", 99),
        ("v.avi", "rawvideo", 25),
        ("v.mov", "rawvideo", 99),
        ("v.mov", "smc", 99),
        ("v.mkv", "rawvideo", 25),
    ],
)
def test_palette_video(tmp_path, name, codec, changes_every):
    assert_plays(write_with_palette(tmp_path / name, codec, changes_every))


def test_a_video_whose_palette_was_not_stored_is_refused(tmp_path):
    frames = (stamped.draw(number).convert("P").tobytes() for number in range(3))
    with pytest.raises(vidsift.VideoError, match="palette is missing"):
        vidsift.select(write_uncompressed(tmp_path / "v.mkv", "pal8", frames))


@pytest.mark.parametrize(("mode", "pixels"), [("P", "pal8"), ("RGB", "bgr24")])
def test_bmp_files_in_an_avi_that_calls_them_uncompressed(tmp_path, mode, pixels):
    def bmp(number):
        image = stamped.draw(number).convert(mode, palette=Image.Palette.ADAPTIVE)
        image.save(file := io.BytesIO(), "BMP")
        return file.getvalue()

    assert_plays(write_uncompressed(tmp_path / "v.avi", pixels, map(bmp, range(60))))


def write_uncompressed(path, pixels, frames):
    with av.open(path, "w", options={"allow_raw_vfw": "1"}) as container:
        stream = container.add_stream("rawvideo", 10, width=320, height=240, pix_fmt=pixels)
        for number, frame in enumerate(frames):
            packet = av.Packet(frame)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 10), True
            packet.pts = packet.dts = number
            container.mux(packet)
    return path


def write_with_palette(path, codec, changes_every):
    colours = np.array([(0, 0, 0), (255,) * 3, (128,) * 3, (255, 0, 0), stamped.PATCH])
    with av.open(path, "w", options={"allow_raw_vfw": "1"}) as container:
        stream = container.add_stream(codec, 10, width=320, height=240, pix_fmt="pal8")
        for number in range(60):
            palette = np.full((256, 4), 255, np.uint8)
            palette[:5, 1:] = np.roll(colours, number // changes_every, axis=0)
            pixels = np.asarray(stamped.draw(number))[::80, ::32, None]
            cells = (pixels == palette[:5, 1:]).all(axis=3).argmax(axis=2).astype(np.uint8)
            indexes = cells.repeat(80, axis=0).repeat(32, axis=1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray((indexes, palette), "pal8")))
        container.mux(stream.encode())
    return path


def middle_patch(path):
    return stamped.patch_of(vidsift.select(path, 1, selector="uniform").images[0])


@pytest.mark.parametrize(("matrix", "tag", "levels"), [("ITU709", 1, 2), ("ITU601", 6, 1)])
def test_vp8_takes_its_colours_from_the_container(tmp_path, matrix, tag, levels):
    def configure(stream):
        codec = stream.codec_context
        codec.colorspace, codec.color_range = tag, levels
        codec.color_primaries, codec.color_trc = 1, 13

    convert = {"dst_colorspace": matrix, "dst_color_range": levels}
    path = stamped.write(tmp_path / "v.webm", VP8, range(3), configure=configure, convert=convert)
    np.testing.assert_allclose(middle_patch(path), stamped.PATCH, atol=5)


@pytest.mark.parametrize("tag", [2, 3], ids=["untagged", "reserved"])
@pytest.mark.parametrize(
    ("size", "matrix"), [((1280, 536), "ITU709"), ((720, 1280), "ITU709"), ((720, 576), "ITU601")]
)
def test_without_a_usable_matrix_the_size_decides(tmp_path, tag, size, matrix):
    def configure(stream):
        codec = stream.codec_context
        codec.colorspace = codec.color_primaries = codec.color_trc = tag

    path = stamped.write(
        tmp_path / "v.mkv",
        X264,
        range(2),
        picture=lambda n: stamped.draw(n).resize(size),
        configure=configure,
        convert={"dst_colorspace": matrix},
    )
    np.testing.assert_allclose(middle_patch(path), stamped.PATCH, atol=5)


@pytest.mark.parametrize(
    ("codec", "pixels"),
    [
        (MPEG4, "yuv420p"),
        (X265, "yuv420p"),
        (("msmpeg4", {"qmax": "3"}), "yuv420p"),
        (("qtrle", {}), "rgb24"),
    ],
    ids=lambda value: value[0],
)
def test_without_a_sync_table(tmp_path, codec, pixels):
    data = stamped.write(tmp_path / "v.mov", codec, pixels=pixels).read_bytes()
    at = data.rindex(b"stss")
    assert_plays(data[:at] + b"free" + data[at + 4 :])


@pytest.mark.parametrize(("codec", "pixels"), [("mpeg4", "yuv420p"), ("qtrle", "rgb24")])
def test_a_video_of_only_keyframes_is_believed(tmp_path, codec, pixels):
    with Video(stamped.write(tmp_path / "v.mov", (codec, {"g": "0"}), pixels=pixels)) as video:
        assert video.keyframe_before(3.35) == 3.3


def see_through(number):
    """The white cells are transparent black."""
    pixels = np.array(stamped.draw(number).convert("RGBA"))
    pixels[(pixels == 255).all(axis=2)] = 0
    return pixels


def write_rgba(path, codec, pixels, pictures):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec[0], 10, codec[1], width=320, height=240, pix_fmt=pixels)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgba")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("v.mov", ("prores_ks", {"profile": "4444"}), "yuva444p10le"),
        ("v.mov", ("qtrle", {}), "argb"),
        ("v.webm", (VP9[0], {**VP9[1], "auto-alt-ref": "0"}), "yuva420p"),
        ("v.webm", (VP8[0], {**VP8[1], "auto-alt-ref": "0"}), "yuva420p"),
        ("v.apng", ("apng", {}), "rgba"),
    ],
)
def test_transparency_is_put_on_white(tmp_path, name, codec, pixels):
    path = write_rgba(tmp_path / name, codec, pixels, map(see_through, range(24)))
    assert stamped.assert_true_frames(vidsift.select(path, 4, selector="uniform")) == [3, 9, 15, 21]


def test_an_unused_fourth_byte_is_no_transparency(tmp_path):
    pictures = [see_through(n) | np.array(stamped.draw(n).convert("RGBA")) for n in range(3)]
    unused = [picture * np.uint8([1, 1, 1, 0]) for picture in pictures]
    path = write_rgba(tmp_path / "v.avi", ("rawvideo", {}), "bgra", unused)
    assert stamped.assert_true_frames(vidsift.select(path, 3)) == [0, 1, 2]


@pytest.mark.parametrize("codec", [X264_B, MPEG2], ids=["h264", "mpeg2"])
@pytest.mark.parametrize("offsets", [(0, -30), (50_000, 0), (0, 50_000), (10, 10)], ids=str)
def test_joined_transport_streams(tmp_path, codec, offsets):
    halves = (
        stamped.write(tmp_path / "v.ts", codec, numbers, offset=offset).read_bytes()
        for numbers, offset in zip((range(30), range(30, 60)), offsets, strict=True)
    )
    assert_plays(b"".join(halves))


def with_leap(path, codec, at, frames, **options):
    def picture(number):
        return stamped.draw(number if number < at else number - frames)

    numbers = [*range(at), *range(at + frames, 60 + frames)]
    return stamped.write(path, codec, numbers, picture=picture, **options)


@pytest.mark.parametrize("codec", [X264_B, MPEG2], ids=["h264", "mpeg2"])
@pytest.mark.parametrize(("at", "frames"), [(40, 72_000), (33, 300), (58, 72_000)])
def test_the_clock_leaps_forward(tmp_path, codec, at, frames):
    assert_plays(with_leap(tmp_path / "v.ts", codec, at, frames))


def test_the_clock_leaps_back_between_keyframes(tmp_path):
    path = stamped.write(tmp_path / "v.ts", X264, offset=400)
    data = bytearray(path.read_bytes())
    for position, _ in stamped.packet_spans(path)[33:]:
        header = data.index(b"\0\0\1\xe0", position)
        for field in range(1 + (data[header + 7] >> 6 == 3)):  # the pts, and the dts if it is there
            data[header + 11 + 5 * field] -= 128  # 2^21 ticks, or 23 seconds
    assert_plays(bytes(data))


def test_a_picture_that_is_held_while_sound_plays_is_no_leap(tmp_path):
    with Video(with_leap(tmp_path / "v.ts", X264, 40, 120, sound_seconds=18)) as video:
        assert video.duration == pytest.approx(18)


def test_a_fragmented_mp4_cut_anywhere_in_a_header(tmp_path):
    muxer = {"movflags": "frag_keyframe+empty_moov"}
    data = stamped.write(tmp_path / "v.mp4", X264, muxer=muxer).read_bytes()
    start = data.rindex(b"mfhd") - 12
    frames = start + struct.unpack_from(">I", data, start)[0] + 8
    for end in [*range(start + 1, frames, 13), frames - 8, frames - 3, frames]:
        selection = vidsift.select(data[:end], 4, selector="uniform")
        assert max(stamped.assert_true_frames(selection)) < 40
        assert "cut short" in selection.warnings[0]


def animation(pictures, kind, **options):
    pictures[0].save(
        file := io.BytesIO(), kind, save_all=True, append_images=pictures[1:], **options
    )
    return file.getvalue()


def test_animated_webp():
    pictures = [Image.fromarray(see_through(number)) for number in range(60)]
    data = animation(pictures, "WEBP", duration=100, lossless=True, method=0)
    assert_plays(data, tolerance=0.5)
    cut = vidsift.select(data[: len(data) // 2], 4, selector="uniform")
    assert len(stamped.assert_true_frames(cut)) == 4
    assert "cut short" in cut.warnings[0]


def test_an_animated_webp_has_its_own_times_and_a_limit(monkeypatch):
    data = animation(list(map(stamped.draw, range(3))), "WEBP", duration=[40, 1500, 700])
    with Video(data) as video:
        assert (video.frame_times(0, 9), video.duration) == ([0, 0.04, 1.54], 2.24)
    monkeypatch.setattr("vidsift.video.decoding.webp.MAX_TOTAL_PIXELS", 2 * 320 * 240)
    with pytest.raises(vidsift.VideoError, match="limited to"):
        Video(data)


@pytest.mark.parametrize("kind", ["AVIF", "WEBP", "GIF", "TIFF", "BMP", "ICO", "JPEG2000", "MPO"])
def test_a_still_image_is_no_video(kind):
    if kind == "MPO":
        file = io.BytesIO(animation([stamped.draw(0), stamped.draw(1)], kind))
    else:
        stamped.draw(0).save(file := io.BytesIO(), kind)
    with pytest.raises(vidsift.VideoError, match="still image") as refusal:
        vidsift.select(file)
    assert refusal.value.kind == "not_a_video"


def jpeg(number, size=(320, 240), **options):
    stamped.draw(number).resize(size).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize("sizes", [[(320, 240)], [(80, 60)], [(320, 240), (80, 60), (160, 120)]])
def test_a_photograph_with_pictures_appended_is_no_video(sizes):
    with pytest.raises(vidsift.VideoError, match="still image"):
        Video(jpeg(0) + b"".join(jpeg(1, size) for size in sizes))


def test_a_photograph_whose_list_of_pictures_comes_late_is_no_video():
    photograph = animation(list(map(stamped.draw, range(4))), "MPO")
    comments = (b"\xff\xfe\xff\xff" + bytes(0xFFFD)) * 3
    with pytest.raises(vidsift.VideoError, match="still image"):
        Video(photograph[:2] + comments + photograph[2:])


def test_a_few_jpegs_of_one_size_are_a_video():
    with Video(b"".join(map(jpeg, range(3)))) as video:
        assert len(video.frame_times(0, 9)) == 3


def test_an_animated_avif_is_a_video():
    data = animation(list(map(stamped.draw, range(4))), "AVIF", duration=100, speed=10)
    assert stamped.assert_true_frames(vidsift.select(data, 4)) == [0, 1, 2, 3]
