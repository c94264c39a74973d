"""vLLM is too large for the test environment. The last test runs wherever it is installed."""

import numpy as np
import pytest
import scenery
import stamped
from PIL import Image

from vidsift.integrations.vllm import Loader


def assert_true_times(frames, metadata):
    shown = [stamped.number_of(Image.fromarray(frame)) / stamped.RATE for frame in frames]
    told = np.divide(metadata["frames_indices"], metadata["fps"])
    np.testing.assert_allclose(told, shown, atol=0.05)
    assert metadata["total_num_frames"] / metadata["fps"] == pytest.approx(
        metadata["duration"], abs=0.1
    )
    assert metadata["do_sample_frames"] is False
    return shown


@pytest.mark.parametrize(
    ("options", "count", "distinct"),
    [
        ({"num_frames": 6, "frame_recovery": True}, 6, 6),
        ({"num_frames": 32, "fps": 0.07}, 4, 4),
        ({"num_frames": 6, "repeat": 2}, 6, 3),
        ({"num_frames": 1}, 2, 1),
        ({"num_frames": 32}, 19, 19),
    ],
)
def test_the_limits_hold_and_the_times_are_true(uneven, options, count, distinct):
    shown = assert_true_times(*Loader.load_bytes(uneven.read_bytes(), **options))
    assert (len(shown), len(set(shown))) == (count, distinct)


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"num_frames": -1}, 3),
        ({"num_frames": 32, "scenes": True}, 3),
        ({"num_frames": 2, "scenes": True}, 2),
    ],
)
def test_each_scene_gets_a_frame_within_the_servers_limit(tmp_path, options, count):
    scenery.show(path := tmp_path / "a.mp4", [scenery.photo(n) for n in range(3)], [6, 3, 6])
    assert len(Loader.load_bytes(path.read_bytes(), **options)[0]) == count


def test_a_bad_video_is_the_requests_fault():
    with pytest.raises(ValueError, match="not a video"):
        Loader.load_bytes(b"some text", num_frames=4)


def test_vllm_finds_the_loader_and_tells_qwen_the_times(uneven):
    pytest.importorskip("vllm.plugins").load_general_plugins()
    from vllm.model_executor.models.qwen3_vl import Qwen3VLProcessingInfo
    from vllm.multimodal.media import ImageMediaIO, VideoMediaIO

    reader = VideoMediaIO(ImageMediaIO(), num_frames=8, video_backend="vidsift", repeat=2)
    frames, metadata = reader.load_bytes(uneven.read_bytes()).media
    shown = assert_true_times(frames, metadata)
    told = Qwen3VLProcessingInfo._calculate_timestamps(
        None, metadata["frames_indices"], metadata["fps"], 2
    )
    assert told == pytest.approx(shown[::2], abs=0.05)
