"""`frame.index` counts the frames that are shown, whatever their times are."""

import av
import numpy as np
import pytest
import stamped
from stamped import X264_B, X264_OPEN, X265

import vidsift
from vidsift.video.reader import Video


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("codec", [X264_B, X264_OPEN, X265])
def test_at_a_varying_rate_the_index_is_no_time(tmp_path, codec, name):
    shown = np.cumsum(np.random.default_rng(0).choice([1, 1, 2, 9], 90)).tolist()
    path = stamped.write(tmp_path / name, codec, shown)
    frames = vidsift.select(path, 12, count_frames=name == "a.mkv").frames
    assert [shown[frame.index] for frame in frames] == [stamped.number_of(f.image) for f in frames]


@pytest.mark.parametrize("codec", [X264_B, X264_OPEN])
@pytest.mark.parametrize("hidden", [7, 19, 33])
def test_frames_that_an_edit_list_hides_do_not_count(tmp_path, codec, hidden):
    def start_later(packet):
        shift = round(hidden / stamped.RATE / packet.time_base)
        packet.pts, packet.dts = packet.pts - shift, packet.dts - shift

    whole = stamped.write(tmp_path / "whole.mp4", codec, range(100))
    cut = stamped.remux(whole, tmp_path / "cut.mp4", start_later)
    with av.open(cut) as container:
        assert len(list(container.decode(video=0))) == 100 - hidden
    with Video(cut) as video:
        assert video.frame_numbers(video.frame_times(0, 99)) == list(range(100 - hidden))


def test_the_command_counts_only_when_asked(cli, tmp_path):
    path = stamped.write(tmp_path / "a.mkv")
    call = "select", path, "-k", 2, "--selector", "uniform", "-o", tmp_path / "out", "--json"
    for more, expected in (((), [None, None]), (("--count-frames",), [15, 45])):
        assert [frame["index"] for frame in cli(*call, *more).records[0]["frames"]] == expected
