"""Frames come upright, in the right shape and colour."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest
import stamped
from PIL import Image

import vidsift
from vidsift.video.decoding.decoder import decoder_options
from vidsift.video.pictures.images import encode
from vidsift.video.reader import Video

Turn = Image.Transpose


def middle(path, **options):
    selection = vidsift.select(path, 1, selector="uniform", **options)
    stamped.assert_true_frames(selection)
    return selection.images[0]


@pytest.mark.parametrize("suffix", ["mp4", "mov"])
@pytest.mark.parametrize(
    ("stored", "matrix"),
    [
        (Turn.ROTATE_90, (0, 1, -1, 0)),
        (Turn.ROTATE_180, (-1, 0, 0, -1)),
        (Turn.ROTATE_270, (0, -1, 1, 0)),
        (Turn.FLIP_LEFT_RIGHT, (-1, 0, 0, 1)),
        (Turn.FLIP_TOP_BOTTOM, (1, 0, 0, -1)),
        (Turn.TRANSPOSE, (0, 1, 1, 0)),
        (Turn.TRANSVERSE, (0, -1, -1, 0)),
    ],
)
def test_turned_and_mirrored(tmp_path, suffix, stored, matrix):
    a, b, c, d = (value << 16 for value in matrix)
    path = stamped.write(
        tmp_path / f"v.{suffix}",
        picture=lambda n: stamped.draw(n).transpose(stored),
        configure=lambda stream: stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30]),
    )
    assert middle(path).size == (320, 240)
    assert middle(path, max_side=160).size == (160, 120)


def test_pixels_that_are_not_square_on_a_turned_picture(tmp_path):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(-90)

    path = stamped.write(
        tmp_path / "v.mp4",
        picture=lambda n: stamped.draw(n).transpose(Turn.ROTATE_90).resize((120, 320)),
        configure=configure,
    )
    assert middle(path).size == (320, 240)


MATRICES = [("ITU601", 6), ("ITU709", 1), ("BT2020", 9)]


@pytest.mark.parametrize(
    ("codec", "suffix", "matrix", "tag"),
    [
        *((stamped.VP9, "webm", *each) for each in MATRICES),
        *((stamped.X264, "mp4", *each) for each in MATRICES),
        (stamped.X264, "mp4", "BT2020", 10),  # VP9 has no such tag
    ],
)
@pytest.mark.parametrize("levels", [1, 2])
def test_colour_matrix_and_range(tmp_path, codec, suffix, matrix, tag, levels):
    def configure(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, levels

    convert = {"dst_colorspace": matrix, "dst_color_range": levels}
    path = stamped.write(
        tmp_path / f"v.{suffix}", codec, range(5), configure=configure, convert=convert
    )
    np.testing.assert_allclose(stamped.patch_of(middle(path)), stamped.PATCH, atol=5)


def to_hdr(image, curve):
    """Place an sRGB picture in BT.2100 with white at 203 nits, by the standard's formulas."""
    signal = np.asarray(image) / 255
    light = np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    widen = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
    nits = 203 * light @ widen.T
    if curve == 16:
        power = (nits / 10_000) ** 0.1593017578125
        coded = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        luma = (nits / 1000 @ [0.2627, 0.678, 0.0593])[..., None].clip(min=1e-9)
        scene = nits / 1000 * luma ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(min=1e-9)) + 0.55991073
        coded = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    return Image.fromarray((coded * 255).round().astype(np.uint8))


@pytest.mark.parametrize("curve", [16, 18], ids=["pq", "hlg"])
def test_hdr_is_not_washed_out(tmp_path, curve):
    def configure(stream):
        codec = stream.codec_context
        codec.color_trc, codec.color_primaries, codec.colorspace = curve, 9, 9

    path = stamped.write(
        tmp_path / "v.mp4",
        stamped.X265,
        range(3),
        picture=lambda n: to_hdr(stamped.draw(n), curve),
        pixels="yuv420p10le",
        configure=configure,
        convert={"dst_colorspace": "BT2020"},
    )
    red, green, blue = stamped.patch_of(middle(path))
    assert (green, blue) == pytest.approx(stamped.PATCH[1:], abs=8)
    assert red < 60  # near black, sRGB magnifies any rounding


def test_interlaced_motion_has_no_comb(tmp_path):
    def combed(number):
        pixels = np.asarray(stamped.draw(number)).copy()
        pixels[:80:2, 240:280], pixels[1:80:2, 240:280] = 255, 0
        return Image.fromarray(pixels)

    codec = "libx264", {"crf": "10", "x264-params": "tff=1"}
    image = middle(stamped.write(tmp_path / "v.ts", codec, range(5), picture=combed))
    assert np.asarray(image.convert("L"))[20:60, 250:270].std() < 20


def test_cover_art_is_not_the_video(tmp_path, plain):
    def write(path, with_video):
        with av.open(path, "w") as container, av.open(plain) as source:
            cover = container.add_stream("png", width=640, height=480, pix_fmt="rgb24")
            cover.disposition = av.stream.Disposition.attached_pic
            video = (
                container.add_stream_from_template(source.streams.video[0]) if with_video else None
            )
            stamped.write_silence(container, container.add_stream("aac", 32000), 1)
            container.mux([*cover.encode(av.VideoFrame(640, 480, "rgb24")), *cover.encode()])
            for packet in source.demux() if with_video else ():
                if packet.size:
                    packet.stream = video
                    container.mux(packet)
        return path

    assert middle(write(tmp_path / "film.mp4", True)).size == (320, 240)
    with pytest.raises(vidsift.VideoError, match="only audio"):
        middle(write(tmp_path / "song.mp4", False))


def test_every_decoder_learns_of_an_old_x264():
    """Without it, 4:4:4 files from before release 151 decode only from their first frame."""
    assert decoder_options("h264", b"\0\0\2\xb0\6\5x264 - core 142 r2431")["x264_build"] == "142"
    assert "x264_build" not in decoder_options("h264", b"\0\0\0\1\x65")


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("v.mp4", stamped.X264, "yuv420p"),
        ("v.mov", ("mjpeg", {}), "yuvj420p"),
        ("v.mov", ("prores", {}), "yuv422p10le"),
        ("v.mov", ("png", {}), "rgba"),
    ],
)
def test_grey_is_the_brightness_of_the_upright_picture(tmp_path, name, codec, pixels):
    path = stamped.write(
        tmp_path / name,
        codec,
        range(5, 8),
        pixels=pixels,
        picture=lambda n: stamped.draw(n).transpose(Turn.ROTATE_90),
        configure=lambda stream: stream.set_display_rotation(-90),
    )
    with Video(path) as video:
        [grey] = video.map([0], lambda picture: picture.grey(40, 30))
    expected = stamped.draw(5).convert("L").resize((40, 30), Image.Resampling.BOX)
    assert abs(grey.astype(int) - np.asarray(expected)).mean() < 2


@pytest.mark.parametrize("image_format", ["jpeg", "png"])
def test_a_saved_picture_is_the_same_without_files_in_memory(image_format, monkeypatch):
    saved = encode(stamped.draw(7), image_format)
    image = Image.open(io.BytesIO(saved))
    assert (image.format.lower(), stamped.number_of(image)) == (image_format, 7)
    monkeypatch.delattr("os.memfd_create", raising=False)
    assert encode(stamped.draw(7), image_format) == saved
