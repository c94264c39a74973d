"""Time a caption after loading. The captioners take turns on the same frames of each clip."""

import argparse
import statistics
import time

import vidsift
from vidsift.captions.pruning import Pruning
from vidsift.datasets.reader import read_dataset
from vidsift.models import SMOLVLM_SMALL
from vidsift.spacing import spread


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--videos")
    parser.add_argument("--count", type=int, default=8, help="evenly spaced clips")
    options = parser.parse_args()

    default = vidsift.Captioner()
    rivals = {
        "256M with --preset action": vidsift.Captioner(SMOLVLM_SMALL, preset="action"),
        "default": default,
        "default with --keep 0.5": default.pruned(Pruning(0.5)),
    }
    seconds = {name: [] for name in rivals}
    for clip in spread(read_dataset(options.dataset, options.videos).clips, options.count):
        stretch = {"start": clip.start, "end": clip.end}
        images = vidsift.select(clip.video, 2, selector="uniform", **stretch).images
        for name, captioner in rivals.items():
            captioner.load()
            began = time.perf_counter()
            captioner.describe(images)
            seconds[name].append(time.perf_counter() - began)
    peer = statistics.fmean(next(iter(seconds.values())))
    for name, each in seconds.items():
        mean = statistics.fmean(each)
        print(f"{name}: {mean:.2f} s ({min(each):.2f} to {max(each):.2f}), {mean / peer:.2f} times")


if __name__ == "__main__":
    main()
