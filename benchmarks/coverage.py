"""How much of a long video k frames show, by the set figures of `vidsift evaluate frames`.

SigLIP 2 judges them. That takes about a minute of one core for each video.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import vidsift
from vidsift.cache import Cache
from vidsift.datasets.records import Clip
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.frames.sets import SetFigures, covering, set_figures, set_row
from vidsift.evaluation.intervals import Bootstrap
from vidsift.evaluation.teacher import Teacher
from vidsift.models import SIGLIP_BASE

REFERENCES = 75  # odd, so that none of them is one of 8 or 16 evenly spaced picks
WAYS = {"uniform": {"selector": "uniform"}, "cover": {}}


def measure(video: Path, ks: list[int], teacher: Teacher, cache: Cache) -> dict:
    figures: dict[tuple[int, str], SetFigures] = {}
    with Footage(Clip(str(video)), cache) as footage:
        grid = footage.grid_times(REFERENCES)
        references = teacher.frame_embeddings(footage, grid)
        for k in ks:
            picks = {way: vidsift.select(video, k, **asked).times for way, asked in WAYS.items()}
            picks["oracle"] = [grid[number] for number in covering(references, k)]
            for way, times in picks.items():
                figures[k, way] = set_figures(references, teacher.frame_embeddings(footage, times))
    return figures


def print_tables(videos: list[Path], ks: list[int], teacher: Teacher, cache: Cache) -> None:
    ways = [*WAYS, "oracle"]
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
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("-k", type=int, nargs="+", default=[8, 16])
    options = parser.parse_args()
    with Cache() as cache:
        print_tables(options.videos, options.k, Teacher(SIGLIP_BASE, cache, runtime="auto"), cache)


if __name__ == "__main__":
    main()
