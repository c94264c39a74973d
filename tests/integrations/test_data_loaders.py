"""PyTorch's `DataLoader` and tensors, and a video column of `datasets`."""

import os
import pickle
import subprocess
import sys

import datasets
import numpy as np
import pytest
import stamped
import torch

import vidsift

pytestmark = pytest.mark.slow

LOADING = """
import pickle, sys, torch, vidsift
from functools import partial
from vidsift.system import core_count

class Clips(torch.utils.data.Dataset):
    def __init__(self):
        self.selector = vidsift.Selector()
    def __len__(self):
        return 4
    def __getitem__(self, n):
        return self.selector.select(sys.argv[1], 3, start=n).to_array(48, pad=True), core_count()

if __name__ == "__main__":
    clips = Clips()
    here = [clips[n] for n in range(4)]  # so the model is loaded before any fork
    load = partial(torch.utils.data.DataLoader, clips, 2, num_workers=2, timeout=120)
    loaders = {way: load(multiprocessing_context=way) for way in ("fork", "spawn")}
    pickle.dump((here, {way: list(each) for way, each in loaders.items()}), sys.stdout.buffer)
"""


def test_workers_pick_the_same_frames_and_share_the_cores(plain, tmp_path):
    (script := tmp_path / "load.py").write_text(LOADING)
    environment = {name: v for name, v in os.environ.items() if name != "VIDSIFT_THREADS"}
    here, loaded = pickle.loads(
        subprocess.check_output([sys.executable, script, plain], env=environment)
    )
    for batches in loaded.values():
        frames, cores = map(torch.cat, zip(*batches, strict=True))
        np.testing.assert_array_equal(frames, [array for array, _ in here])
        assert set(cores.tolist()) == {max(1, here[0][1] // 2)}


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
def test_a_tensor_with_its_channels_first(dtype):
    video = torch.from_numpy(np.stack([stamped.draw(n) for n in range(9)])).permute(0, 3, 1, 2)
    video = video if dtype == torch.uint8 else (video / 255).to(dtype).requires_grad_()
    selection = vidsift.select(video, 3, times=torch.arange(9) / stamped.RATE)
    assert stamped.assert_true_frames(selection) == [frame.index for frame in selection.frames]


def test_a_video_column_by_path_and_by_bytes(plain):
    values = [
        {"path": str(plain), "bytes": None},
        {"path": "gone.mp4", "bytes": plain.read_bytes()},
    ]
    rows = datasets.Dataset.from_dict({"video": values}).cast_column(
        "video", datasets.Video(decode=False)
    )
    selections = [vidsift.select(row["video"], 2) for row in rows]
    assert [each.source for each in selections] == [str(plain), "gone.mp4"]
    assert selections[0].times == selections[1].times == vidsift.select(plain, 2).times
