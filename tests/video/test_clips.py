import gc
import io
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
import stamped

from vidsift.video.reader import Video
from vidsift.video.span import Span
from vidsift.video.writing.clips import PIECE_SECONDS, write_clip, write_piece
from vidsift.video.writing.playback import playback_of

RATE = 48_000


def write_with_sound(path, samples, codec="pcm_s16le", first_frame_at=0, sound_at=0):
    """Six seconds of numbered frames, with mono sound that starts at its own time."""
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", 10, stamped.X264_B[1])
        video.codec_context.width, video.codec_context.height = stamped.SIZE
        sound = container.add_stream(codec, RATE, layout="mono")
        for number in range(60):
            frame = av.VideoFrame.from_image(stamped.draw(number))
            frame.pts, frame.time_base = number + 10 * first_frame_at, Fraction(1, 10)
            container.mux(video.encode(frame))
            if len(some := samples[number * RATE // 10 :][: RATE // 10]):
                block = av.AudioFrame.from_ndarray(np.float32([some]), "flt", "mono")
                block.sample_rate, block.time_base = RATE, Fraction(1, RATE)
                block.pts = sound_at * RATE + number * RATE // 10
                container.mux(sound.encode(block))
        container.mux([*video.encode(), *sound.encode()])
    return path


def tone(start, end, length):
    times = np.arange(length * RATE) / RATE
    return 0.5 * np.sin(2 * np.pi * 440 * times) * ((start <= times) & (times < end))


def written(write, video, span):
    write(video, span, file := io.BytesIO())
    return file.getvalue()


def frames_of(data):
    with av.open(io.BytesIO(data)) as clip:
        return [(f.time, stamped.number_of(f.to_image())) for f in clip.decode(video=0)]


def sound_of(*pieces):
    """Decode with one decoder, as a player that joins the pieces does."""
    blocks, decoder = [], None
    for data in pieces:
        with av.open(io.BytesIO(data)) as piece:
            if decoder is None:
                decoder = av.CodecContext.create("aac", "r")
                decoder.extradata = piece.streams.audio[0].codec_context.extradata
            packets = [packet for packet in piece.demux(audio=0) if packet.size]
            assert packets[0].pts == 0
            blocks += [f.to_ndarray()[0] for each in packets for f in decoder.decode(each)]
    return np.concatenate(blocks)


@pytest.mark.parametrize("write", [write_clip, write_piece])
@pytest.mark.parametrize(
    ("name", "codec", "first_frame_at", "sound_at"),
    [("a.mov", "pcm_s16le", 0, 0), ("a.mkv", "flac", 1, 0), ("a.ts", "mp2", 5, 7)],
)
def test_picture_and_sound_keep_the_frames_clock(
    tmp_path, write, name, codec, first_frame_at, sound_at
):
    beep = 3 + first_frame_at - sound_at  # which is with frame 30
    samples = tone(beep, beep + 0.2, beep + 1)
    video = write_with_sound(tmp_path / name, samples, codec, first_frame_at, sound_at)
    data = written(write, video, Span(1.75, 5.0))
    expected = [(max(0, n / 10 - 1.75), n) for n in range(17, 50)]
    np.testing.assert_allclose(frames_of(data), expected, atol=0.001)
    sound = sound_of(data)
    assert np.argmax(abs(sound) > 0.1) / RATE == pytest.approx(1.25, abs=0.005)
    assert len(sound) / RATE == pytest.approx(3.25, abs=0.025)


def test_pieces_join_without_a_click(tmp_path):
    video = write_with_sound(tmp_path / "a.mov", original := tone(0, 6, 6))
    spans = Span(0, PIECE_SECONDS), Span(PIECE_SECONDS, 6)
    joined = sound_of(*(written(write_piece, video, span) for span in spans))
    around = slice(round((PIECE_SECONDS - 0.1) * RATE), round((PIECE_SECONDS + 0.1) * RATE))
    assert abs(joined[around] - original[around] / np.sqrt(2)).max() < 0.02


@pytest.mark.parametrize(("matrix", "levels"), [(1, 1), (1, 2), (5, 1), (5, 2)])
def test_a_clip_keeps_the_colours(tmp_path, matrix, levels):
    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, levels

    convert = {"dst_colorspace": matrix, "dst_color_range": levels}
    video = stamped.write(tmp_path / "a.mp4", numbers=range(5), configure=tag, convert=convert)
    with Video(written(write_clip, video, Span(0, 0.5))) as clip:
        patches = clip.map([0, 0.3], lambda picture: stamped.patch_of(picture.image()))
    np.testing.assert_allclose(patches, [stamped.PATCH] * 2, atol=5)


def test_a_held_frame_lasts_to_the_clips_end(tmp_path):
    video = stamped.write(tmp_path / "held.mp4", numbers=[0, 1, 2, 50, 51])
    data = written(write_clip, video, Span(1, 4))
    with av.open(io.BytesIO(data)) as clip:
        assert (frames_of(data), clip.duration) == ([(0, 2)], 3_000_000)


def test_a_clip_goes_on_where_the_sound_outlasts_the_picture(tmp_path):
    video = stamped.write(tmp_path / "a.mp4", numbers=range(20), sound_seconds=6)
    for span, frames in [(Span(1.8, 5), [(0, 18), (0.1, 19)]), (Span(4, 6), [(0, 19)])]:
        data = written(write_clip, video, span)
        np.testing.assert_allclose(frames_of(data), frames)
        assert len(sound_of(data)) / RATE == pytest.approx(span.length, abs=0.025)


@pytest.mark.parametrize("is_interlaced", [False, True])
def test_a_piece_leaves_nothing_behind_for_the_collector(tmp_path, is_interlaced):
    def interlace(stream):
        stream.codec_context.options = {"flags": "+ildct"} if is_interlaced else {}

    options = {"pixels": "yuv422p10le", "configure": interlace, "sound_seconds": 2}
    video = stamped.write(tmp_path / "a.mov", ("prores", {}), range(10), **options)
    with Video(video) as opened:
        assert opened.map([0], lambda picture: picture.frame.interlaced_frame) == [is_interlaced]
    gc.collect()
    gc.disable()
    try:
        before = psutil.Process().num_threads()
        for _ in range(6):
            written(write_piece, video, Span(0, 1))
        assert psutil.Process().num_threads() <= before + 2  # Some may still be ending.
        assert not [each for each in gc.get_objects() if type(each) is av.filter.Graph]
    finally:
        gc.enable()


def test_a_file_whose_sound_no_browser_plays_has_no_media_type(plain, tmp_path):
    assert playback_of(plain) == ('video/mp4; codecs="avc1.640028"', 0, 0)
    video = write_with_sound(tmp_path / "a.mkv", tone(0, 1, 1), first_frame_at=2)
    assert playback_of(video) == (None, 2, 0)
