"""Count the known scenes that each way of picking finds, in folders with a truth.json.

make_scenes.py writes such a folder, and describes that file.

Each video is asked for as many frames as it has scenes (one more where it has a background), and
for a frame of each scene. A frame is wasted if it repeats a scene or lies in a transition.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import vidsift
from vidsift.evaluation.intervals import Bootstrap

WAYS = {"cover": {}, "uniform": {"selector": "uniform"}}


def judge(times: list[float], truth: dict) -> tuple[int, int, int, int]:
    """Return the scenes found, all scenes, the frames wasted, and all frames."""
    scenes = truth["scenes"]
    shown = {
        next((n for n, spans in enumerate(scenes) if any(a <= time < b for a, b in spans)), None)
        for time in times
    }
    found = len(shown - {None})
    useful = len(shown) if truth.get("background") else found
    return found, len(scenes), len(times) - useful, len(times)


def detected(video: Path, k: int) -> dict[str, list[float]]:
    from peers import middles, shots, some_of

    found = shots(str(video))
    return {"PySceneDetect": middles(some_of(found, k)), "PySceneDetect, all": middles(found)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--pyscenedetect", action="store_true", help="add it as a peer")
    options = parser.parse_args()
    print("| Folder | Way | Scenes found | Frames wasted |\n|---|---|---|---|")
    for folder in options.folders:
        rows, truths = defaultdict(list), json.loads((folder / "truth.json").read_text())
        for name, truth in truths.items():
            video, k = folder / name, len(truth["scenes"]) + truth.get("background", False)
            asked = {way: {"k": k} | more for way, more in WAYS.items()}
            asked["-k auto"] = {"k": "auto", "stages": truth.get("stages", False)}
            picks = {way: vidsift.select(video, max_side=16, **asked[way]).times for way in asked}
            for way, times in (
                picks | (detected(video, k) if options.pyscenedetect else {})
            ).items():
                rows[way].append(judge(times, truth))
                print(name, way, rows[way][-1], file=sys.stderr)
        bootstrap = Bootstrap(list(truths))
        for way, counts in rows.items():
            found, scenes, wasted, frames = np.array(counts).T
            share = bootstrap.ratio(found, scenes).text(".0%")
            cells = f"{found.sum()} of {scenes.sum()}, {share} | {wasted.sum()} of {frames.sum()}"
            print(f"| {folder.name} | {way} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
