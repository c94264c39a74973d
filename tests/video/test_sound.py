"""A beep must be heard at the time of the frame that it was recorded with."""

import av
import numpy as np
import pytest
import spoken
from spoken import RATE, beep, sound_of

from vidsift.video.reader import Video
from vidsift.video.recording import Recording
from vidsift.video.sound import read_sound

CODECS = {"mp4": "aac", "mkv": "aac", "ts": "mp2", "flv": "aac", "mpg": "mp2"}


def beeps_in(path, start=0.0, end=None):
    with Recording(path) as recording:
        blocks = read_sound(recording, recording.sound_tracks[0], start, end, rate=RATE)
        loud = np.flatnonzero(abs(np.concatenate(list(blocks), axis=1)[0]) > 0.2) / RATE
    return pytest.approx((start + loud[np.diff(loud, prepend=-1) > 0.2]).tolist(), abs=0.15)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_sound_that_starts_late(tmp_path, suffix, either_size):
    sound = {2: sound_of(8, {1: beep(), 6: beep()})}
    path = spoken.write(tmp_path / f"a.{suffix}", 10, sound, codec=CODECS[suffix])
    assert beeps_in(path) == [3, 8]
    assert beeps_in(path, 6.5, 9) == [8]
    assert beeps_in(path, 1, 4) == [3]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_sound_that_starts_before_the_frames(tmp_path, suffix):
    sound = {0: sound_of(6, {0.5: beep(), 4: beep()})}
    path = spoken.write(tmp_path / f"a.{suffix}", 4, sound, codec=CODECS[suffix], first_frame=20)
    assert beeps_in(path) == [2]


@pytest.mark.parametrize("suffix", ["mkv", "ts"])
def test_a_gap_in_the_sound_stays(tmp_path, suffix):
    sound = {0: sound_of(2, {1: beep()}), 6: sound_of(2, {1: beep()})}
    assert beeps_in(spoken.write(tmp_path / f"a.{suffix}", 8, sound, codec="mp2")) == [1, 7]


@pytest.mark.parametrize("suffix", ["ts", "mpg"])
@pytest.mark.parametrize("second_clock", [0, 500])
@pytest.mark.parametrize("first_sound_lasts", [2, 5])
def test_joined_recordings(tmp_path, suffix, second_clock, first_sound_lasts, either_size):
    first = {0: sound_of(first_sound_lasts, {1: beep()})}
    second = {second_clock: sound_of(5, {0.5: beep(), 3: beep()})}
    parts = [
        spoken.write(tmp_path / f"a.{suffix}", 5, first, codec="mp2", rate=32000),
        spoken.write(
            tmp_path / f"b.{suffix}",
            5,
            second,
            codec="mp2",
            rate=48000,
            first_frame=second_clock * 10,
        ),
    ]
    (joined := tmp_path / f"joined.{suffix}").write_bytes(b"".join(p.read_bytes() for p in parts))
    with Video(joined) as video:
        assert video.duration == pytest.approx(10, abs=0.3)
    heard = beeps_in(joined).expected
    assert heard == pytest.approx([1, 5.5, 8], abs=0.3)


def test_a_stretch_has_its_exact_length_in_stereo(tmp_path):
    path = spoken.write(tmp_path / "a.mp4", 4, {0: sound_of(4, {})})
    with Video(path) as video, Recording(video) as recording:
        track = recording.sound_tracks[0]
        blocks = list(read_sound(recording, track, 1, 2.5, rate=48000, layout="stereo"))
    assert np.concatenate(blocks, axis=1).shape == (2, 72000)


@pytest.mark.parametrize(("layout", "mapping"), [("ambisonic 1", "2"), ("4C", "255")])
def test_channels_that_stand_for_no_loudspeakers(tmp_path, layout, mapping):
    channels = np.zeros((4, 3 * RATE), np.float32)
    channels[::2] = 2 * sound_of(3, {1: beep()})
    with av.open(path := tmp_path / "a.ogg", "w") as container:
        stream = container.add_stream("libopus", RATE, {"mapping_family": mapping}, layout=layout)
        frame = av.AudioFrame.from_ndarray(channels.T.reshape(1, -1), "flt", layout)
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode()])
    assert beeps_in(path) == [1]
