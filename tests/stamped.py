"""Real video files whose pictures state their own number, orientation and colour.

Its three bands hold a red block and a green patch, its number in ten cells, and those inverted.
"""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

RATE, SIZE, PATCH = 10, (320, 240), (30, 200, 90)
BITS = 10

X264 = "libx264", {"preset": "ultrafast", "crf": "18", "g": "20"}
X264_B = "libx264", {**X264[1], "bf": "3", "x264-params": "b-pyramid=normal"}
X264_OPEN = "libx264", {**X264[1], "bf": "3", "x264-params": "open-gop=1"}
X265 = "libx265", {"preset": "ultrafast", "x265-params": "log-level=none:keyint=20:pools=1"}
VP8 = "libvpx", {"deadline": "realtime", "cpu-used": "8", "b": "600k", "g": "20"}
VP9 = "libvpx-vp9", VP8[1]
AV1 = "libsvtav1", {"preset": "12", "g": "20"}
MPEG2 = "mpeg2video", {"qmax": "3", "g": "20", "bf": "2"}
MPEG4 = "mpeg4", MPEG2[1]


def draw(number):
    cells = np.full((3, BITS, 3), 128, np.uint8)
    cells[0, :2], cells[0, 4:6] = (255, 0, 0), PATCH
    cells[1] = [[255 * (number >> shift & 1)] for shift in range(BITS)]
    cells[2] = 255 - cells[1]
    return Image.fromarray(cells).resize(SIZE, Image.Resampling.NEAREST)


def _cells(image):
    fine = np.asarray(image.resize((BITS * 5, 15), Image.Resampling.BOX), float)
    return fine.reshape(3, 5, BITS, 5, 3)[:, 1:4, :, 1:4].mean(axis=(1, 3))


def number_of(image):
    """Return None for a picture that is spoiled or not upright."""
    cells = _cells(image)
    contrast = (cells[1] - cells[2]).mean(axis=1)
    if abs(contrast).min() < 120 or cells[0, 0, 0] - cells[0, 0, 1:].max() < 80:
        return None
    return sum(1 << shift for shift in range(BITS) if contrast[shift] > 0)


def patch_of(image):
    return _cells(image)[0, 4]


def write(
    path,
    codec=X264_B,
    numbers=range(60),
    *,
    picture=draw,
    pixels="yuv420p",
    offset=0,
    rate=RATE,
    muxer=None,
    configure=None,
    convert=None,
    sound_seconds=0,
):
    """Show picture n at n / rate seconds. `configure` changes the stream before it is opened."""
    with av.open(f"file:{path}", "w", container_options=muxer) as container:
        stream = container.add_stream(codec[0], rate, dict(codec[1]))
        encoder = stream.codec_context
        encoder.width, encoder.height = picture(numbers[0]).size
        encoder.pix_fmt, encoder.thread_count = pixels, 1
        if configure:
            configure(stream)
        sound = container.add_stream("mp2", 32000) if sound_seconds else None
        for number in numbers:
            frame = av.VideoFrame.from_image(picture(number))
            frame = frame.reformat(format=pixels, **(convert or {}))
            frame.pts, frame.time_base = number + offset, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            write_silence(container, sound, sound_seconds)
    return path


def write_silence(container, stream, seconds):
    rate = stream.codec_context.sample_rate
    samples = np.zeros((1, 2 * rate * seconds), np.int16)
    frame = av.AudioFrame.from_ndarray(samples, "s16", "stereo")
    frame.sample_rate, frame.pts = rate, 0
    container.mux([*stream.encode(frame), *stream.encode()])


def remux(source, target, edit):
    """Copy the packets, each through `edit`."""
    with av.open(source) as old, av.open(target, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.size:
                edit(packet)
                packet.stream = stream
                new.mux(packet)
    return target


def packet_spans(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def assert_true_frames(selection, first=0, rate=RATE):
    """Every frame is intact, upright, distinct, and at the time that it states."""
    numbers = [number_of(frame.image) for frame in selection.frames]
    assert None not in numbers
    assert numbers == sorted(set(numbers))
    np.testing.assert_allclose(selection.times, (np.array(numbers) - first) / rate, atol=0.002)
    return numbers
