"""The sizes of frames come without decoding, at the times that the reader counts."""

import av
import numpy as np
import pytest
import stamped
from stamped import MPEG4, VP9, X264, X264_B

from vidsift.video.reader import Video


def true_sizes(path):
    with av.open(path) as container:
        return sorted(packet.size for packet in container.demux(video=0) if packet.size)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("v.mp4", {"codec": X264}),
        ("v.mp4", {}),
        ("v.mp4", {"muxer": {"movflags": "frag_keyframe+empty_moov"}}),
        ("v.mp4", {"muxer": {"movflags": "frag_keyframe+empty_moov+dash+global_sidx"}}),
        ("v.avi", {"codec": ("mpeg4", {**MPEG4[1], "bf": "0", "sc_threshold": "1000000000"})}),
        ("v.mkv", {"offset": 1000}),
        ("v.ts", {}),
        ("v.webm", {"codec": VP9}),
    ],
)
def test_every_frame_is_listed_with_keyframes_at_their_times(tmp_path, name, options):
    path = stamped.write(tmp_path / name, **options)
    with Video(path) as video:
        times, sizes, is_key = video.packet_sizes(0, 6)
        assert times.tolist() == video.frame_times(0, 6)
        assert sorted(sizes) == true_sizes(path)
        assert set(times[is_key]) == {video.keyframe_before(time) for time in times} >= {0, 2}
        assert video.packet_sizes(1.5, 2.5).sizes.tolist() == sizes[15:25].tolist()
        assert len(video.packet_sizes(1.51, 1.52).times) == 0


def test_keyframes_keep_their_times_where_the_rate_varies(tmp_path):
    path = stamped.write(tmp_path / "v.mp4", X264_B, [*range(19), *range(50, 300, 10)])
    with Video(path) as video:
        times, _, is_key = video.packet_sizes(0, video.duration)
        keys = {video.keyframe_before(time) for time in np.arange(0, 30, 0.5)}
    assert len(keys) > 1
    assert set(times[is_key]) == keys


def test_only_an_index_serves_a_large_stretch(tmp_path, plain, monkeypatch):
    monkeypatch.setattr("vidsift.video.reader._LISTED_FRAMES", 30)
    with Video(stamped.write(tmp_path / "v.mkv")) as video:
        assert video.packet_sizes(0, 6) is None
        assert len(video.packet_sizes(2, 4).times) == 20
    with Video(plain) as video:
        assert len(video.packet_sizes(0, 6).times) == 60
