"""What the budget of `--pick stratified` costs on long videos, against `--candidates all`.

Joins a data set's clips into videos of several minutes. A pick is worth its teacher score against
the captions of the clip that it falls in, less that clip's mean over 11 frames, so that no clip is
better to land in than another. Needs the torch extra. The clips must share a frame rate.
"""

import argparse
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from vidsift import Selector
from vidsift.cache import Cache
from vidsift.datasets.reader import read_dataset
from vidsift.datasets.records import Clip
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.intervals import Bootstrap
from vidsift.evaluation.teacher import Teacher
from vidsift.models import SIGLIP_BASE
from vidsift.video.reader import Video

WAYS = {
    "uniform": ("uniform", {}),
    "default": ("default", {"pick": "stratified"}),
    "default, all": ("default", {"pick": "stratified", "candidates": "all"}),
}


def join(clips: list[Clip], path: Path) -> list[tuple[Clip, float]]:
    """Write the clips one after another, and return each frame's clip and time in it."""
    origins = []
    with av.open(path, "w") as container:
        stream = None
        for clip in clips:
            with Video(clip.video) as video:
                times = video.frame_times(0, video.duration)
                frames = video.map(
                    times, lambda picture: (picture.time, picture.squeezed(400, 224))
                )
            if stream is None:
                rate = Fraction(video.rate).limit_denominator(1001)
                stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
                stream.width, stream.height = frames[0][1].size
            for time, image in frames:
                container.mux(stream.encode(av.VideoFrame.from_image(image)))
                origins.append((clip, time))
        container.mux(stream.encode())
    return origins


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--clips-a-video", type=int, default=16)
    parser.add_argument("-k", type=int, nargs="+", default=[8])
    options = parser.parse_args()
    clips, size, cache = read_dataset(options.dataset).clips, options.clips_a_video, Cache()
    teacher = Teacher(SIGLIP_BASE, cache)

    def worth(clip: Clip, time: float) -> tuple[float, float]:
        """Return the frame's lead over its clip's mean, and the lead of the clip's best."""
        with Footage(clip, cache) as footage:
            *grid, picked = teacher.scores(footage, [*footage.grid_times(11), time])
        return picked - np.mean(grid), np.max(grid) - np.mean(grid)

    worths: dict[tuple[int, str], list] = {}
    scored: dict[tuple[int, str], list[int]] = {}
    durations = []
    for first in range(0, len(clips) - size + 1, size):
        with tempfile.TemporaryDirectory() as folder:
            origins = join(list(clips[first : first + size]), path := Path(folder, "joined.mp4"))
            for k in options.k:
                for way, (name, asked) in WAYS.items():
                    chosen = Selector(name).select(path, k, max_side=16, **asked)
                    picks = [origins[round(time * chosen.rate)] for time in chosen.times]
                    worths.setdefault((k, way), []).append(np.mean([worth(*p) for p in picks], 0))
                    scored.setdefault((k, way), []).append(chosen.candidates)
        durations.append(chosen.duration)

    bootstrap = Bootstrap([str(number) for number in range(len(durations))])
    print(f"{len(durations)} videos of {np.mean(durations) / 60:.1f} minutes on average\n")
    print("| k | Selector | Frames scored | Lead | Against uniform | Against `all` |")
    print("|---|---|---|---|---|---|")
    for (k, way), values in worths.items():
        lead, best = np.array(values).T
        others = [np.array(worths[k, other])[:, 0] for other in ("uniform", "default, all")]
        figures = [bootstrap.ratio(lead - other, best).text("+.0%") for other in (0, *others)]
        print(f"| {k} | {way} | {np.mean(scored[k, way]):.0f} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
