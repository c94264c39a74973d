"""How much of a long video k frames show, by the set figures of `vidsift evaluate frames`.

Takes videos, and joins a data set's clips into more. Needs the torch extra and PySceneDetect.
"""

import argparse
from collections import defaultdict
from pathlib import Path

from long_videos import join
from peers import middles, shots, some_of

import vidsift
from vidsift.cache import Cache
from vidsift.datasets.reader import read_dataset
from vidsift.datasets.records import Clip
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.frames.sets import SetFigures, covering, set_figures, set_row
from vidsift.evaluation.intervals import Bootstrap
from vidsift.evaluation.teacher import Teacher
from vidsift.models import SIGLIP_BASE

REFERENCES = 75  # odd, so that none of them is one of 8 or 16 evenly spaced picks
WAYS = {"uniform": {"selector": "uniform"}, "stratified": {"pick": "stratified"}, "cover": {}}


def joined_videos(dataset: str, sizes: list[int], folder: Path) -> list[Path]:
    clips, videos = list(read_dataset(dataset).clips), []
    folder.mkdir(parents=True, exist_ok=True)
    for number, size in enumerate(sizes):
        videos.append(folder / f"{Path(dataset).stem}-{number}-{size}-clips.mp4")
        join(clips[:size], videos[-1])
        del clips[:size]
    return videos


def measure(video: Path, ks: list[int], teacher: Teacher, cache: Cache) -> dict:
    figures: dict[tuple[int, str], SetFigures] = {}
    detected = shots(str(video))
    with Footage(Clip(str(video)), cache) as footage:
        grid = footage.grid_times(REFERENCES)
        references = teacher.frame_embeddings(footage, grid)
        for k in ks:
            picks = {way: vidsift.select(video, k, **asked).times for way, asked in WAYS.items()}
            theirs = middles(some_of(detected, k))
            picks["PySceneDetect"] = footage.video.map(theirs, lambda picture: picture.time)
            picks["oracle"] = [grid[number] for number in covering(references, k)]
            for way, times in picks.items():
                figures[k, way] = set_figures(references, teacher.frame_embeddings(footage, times))
    return figures


def print_tables(videos: list[Path], ks: list[int], teacher: Teacher, cache: Cache) -> None:
    ways = [*WAYS, "PySceneDetect", "oracle"]
    figures: dict[int, dict[str, list]] = {k: defaultdict(list) for k in ks}
    print(f"\n| Video | k | {' | '.join(ways)} |\n|---|---|{'---|' * len(ways)}")
    for video in videos:
        for (k, way), each in measure(video, ks, teacher, cache).items():
            figures[k][way].append(each)
        for k in ks:
            cells = " | ".join(f"{figures[k][way][-1].coverage:.3f}" for way in ways)
            print(f"| {video.name} | {k} | {cells} |", flush=True)
    print("\n| k | Way | Gap closed | Scenes found | Repeats |\n|---|---|---|---|---|")
    bootstrap = Bootstrap(list(map(str, videos)))
    for row in (set_row(way, k, figures[k], bootstrap) for k in ks for way in ways):
        shares = row.coverage_gap_closed, row.scenes_found, row.repeats
        print(f"| {row.k} | {row.selector} | {' | '.join(s.text('.0%') for s in shares)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path)
    parser.add_argument("--join", metavar="DATASET")
    parser.add_argument("--clips-a-video", type=int, nargs="+", default=[8, 12, 16, 20, 30, 40])
    parser.add_argument("--folder", type=Path, default=Path("build/benchmark"))
    parser.add_argument("-k", type=int, nargs="+", default=[8, 16])
    options = parser.parse_args()
    joined = options.join and joined_videos(options.join, options.clips_a_video, options.folder)
    with Cache() as cache:
        for videos in filter(None, (options.videos, joined)):
            print_tables(videos, options.k, Teacher(SIGLIP_BASE, cache), cache)


if __name__ == "__main__":
    main()
