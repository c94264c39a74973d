"""Time pruned backbones beside their own forward pass.

Time does not depend on the weights' values, so VideoMAE-B and Swin-B get random ones.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
import transformers
from torchvision.models.video import swin3d_b

from vidsift.tokens.backbones import adapt
from vidsift.tokens.cost import counting
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.scorers.learned import Learned
from vidsift.tokens.wrapped import Wrapped
from vidsift.training.tokens.networks import TokenNetwork


def compare(
    name: str, model: torch.nn.Module, pixels: torch.Tensor, shares: list[float], repeats: int
) -> None:
    """The scorer is LITE's MLP, and its time is included."""
    backbone = adapt(model.eval())
    clip = backbone.pixels_of(pixels)
    width = backbone.features(backbone.embed(clip)).shape[-1]
    weights = TokenNetwork("mlp", width).state_dict()
    pruner = Pruner(backbone, Learned(backbone, weights, 0, "random weights"))
    calls: dict[str, Callable[[], object]] = {"The model's own": partial(model, pixels)}
    calls |= {f"keep {keep}": partial(Wrapped(backbone, pruner, keep), pixels) for keep in shares}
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["videomae", "swin"])
    parser.add_argument("--repeats", type=int, default=5)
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
    else:
        compare(
            "Swin-B",
            swin3d_b(),
            torch.randn(1, 3, 32, 224, 224),
            [0.9, 0.8, 0.7, 0.5],
            options.repeats,
        )


if __name__ == "__main__":
    main()
