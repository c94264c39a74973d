"""Time pruned backbones beside their own forward pass, or the whole `classify` command.

Time does not depend on the weights' values, so VideoMAE-B and Swin-B get random ones.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import transformers
from torchvision.models.video import swin3d_b

from vidsift.datasets.files import video_files
from vidsift.spacing import spread
from vidsift.tokens.backbones import adapt
from vidsift.tokens.cost import counting
from vidsift.tokens.networks import TokenNetwork
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.scorers.learned import Learned
from vidsift.tokens.wrapped import Wrapped


def compare(
    name: str, model: torch.nn.Module, pixels: torch.Tensor, shares: list[float], repeats: int
) -> None:
    """The selector is LITE's MLP, and its time is included."""
    backbone = adapt(model.eval())
    clip = backbone.pixels_of(pixels)
    width = backbone.features(backbone.embed(clip)).shape[-1]
    pruner = Pruner(backbone, Learned(backbone, TokenNetwork("mlp", width), 0, "random weights"))
    calls: dict[str, Callable[[], object]] = {"The model's own": partial(model, pixels)}
    calls |= {f"keep {keep}": partial(Wrapped(pruner, keep), pixels) for keep in shares}
    seconds, gflops = {row: [] for row in calls}, {}
    calls[f"keep {shares[-1]}"]()
    for _ in range(repeats):
        for row, call in calls.items():
            with counting() as counted:
                began = time.perf_counter()
                call()
                seconds[row].append(time.perf_counter() - began)
            gflops[row] = counted.total() / 1e9
    own, *_ = medians = list(map(statistics.median, seconds.values()))
    print(f"\n| {name} | GFLOPs | Seconds | Speed |\n|---|---|---|---|")
    for row, median in zip(calls, medians, strict=True):
        print(f"| {row} | {gflops[row]:.1f} | {median:.2f} | {own / median:.2f}x |", flush=True)


def whole_command(clips: Path, labels: str, count: int) -> None:
    videos = spread(list(video_files(clips)), count)

    def seconds_at(keep: float, some: list[Path]) -> float:
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "vidsift", "classify", *some, "--labels", labels]
            began = time.perf_counter()
            subprocess.run(
                [*command, "--keep", str(keep), "-o", out], check=True, capture_output=True
            )
            return time.perf_counter() - began

    seconds_at(0.125, videos[:1])  # caches the labels' embeddings and the weights
    full, half = seconds_at(1, videos), seconds_at(0.5, videos)
    print(
        f"{len(videos)} clips: {full:.0f} s with all tokens, "
        f"{half:.0f} s with half: {full / half:.2f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["videomae", "swin", "command"])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--clips", type=Path, help="for the command: a folder of videos")
    parser.add_argument("--labels", help="for the command")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    if options.what == "videomae":
        model = transformers.VideoMAEForVideoClassification(
            transformers.VideoMAEConfig(num_labels=400)
        )
        compare(
            "VideoMAE-B", model, torch.randn(1, 16, 3, 224, 224), [0.7, 0.5, 0.3], options.repeats
        )
    elif options.what == "swin":
        compare(
            "Swin-B",
            swin3d_b(),
            torch.randn(1, 3, 32, 224, 224),
            [0.9, 0.8, 0.7, 0.5],
            options.repeats,
        )
    else:
        whole_command(options.clips, options.labels, options.count)


if __name__ == "__main__":
    main()
