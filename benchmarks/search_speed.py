"""The time to index some videos, against float32 SigLIP 2 on a frame a second.

Loading the models is left out on both sides. Needs the torch extra.
"""

import argparse
from functools import partial

from vidsift.evaluation.search.evaluate import evenly_spaced, timed
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import find_moments
from vidsift.video.reader import Video
from vidsift.video.span import Span


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+")
    paths = parser.parse_args().videos
    small, large = Embedder(runtime="onnx"), Embedder(runtime="torch", device="cpu")
    print("| Video | Frames, ours | Dense | Time, ours | Dense | Ratio | Ratio of CPU time |")
    print("|---|---|---|---|---|---|---|")
    for path in paths:
        with Video(path) as video:
            span = Span(0, video.duration)
            ours = timed(small, partial(find_moments, video, span), lambda *_: None)
            each_second = partial(evenly_spaced, video, span, round(span.length))
            dense = timed(large, each_second, lambda *_: None)
        frames = f"{len(ours.moments)} | {len(dense.moments)}"
        times = f"{ours.seconds:.1f} s | {dense.seconds:.1f} s | {ours.seconds / dense.seconds:.2f}"
        print(f"| {path} | {frames} | {times} | {ours.cpu_seconds / dense.cpu_seconds:.2f} |")


if __name__ == "__main__":
    main()
