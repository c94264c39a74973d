"""Count the known scenes that each way of picking finds, in folders that make_scenes.py wrote.

Each video is asked for as many frames as it has scenes (one more where it has a background), and
for a frame of each scene. A frame is wasted if it repeats a scene or lies in a transition.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from peers import middles, shots, some_of

import vidsift
from vidsift.evaluation.intervals import Bootstrap

WAYS = {"cover": {}, "stratified": {"pick": "stratified"}, "uniform": {"selector": "uniform"}}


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    rows, videos = defaultdict(list), []
    for folder in parser.parse_args().folders:
        for name, truth in json.loads((folder / "truth.json").read_text()).items():
            video, k = folder / name, len(truth["scenes"]) + truth.get("background", False)
            picks = {way: vidsift.select(video, k, **asked).times for way, asked in WAYS.items()}
            detected = shots(str(video))
            picks["PySceneDetect"] = middles(some_of(detected, k))
            picks["cover, -k auto"] = vidsift.select(video, "auto").times
            picks["PySceneDetect, every shot"] = middles(detected)
            for way, times in picks.items():
                rows[way].append(judge(times, truth))
            videos.append(video)

    # Videos of one kind are alike, so the kinds are what is resampled.
    bootstrap = Bootstrap([video.name for video in videos])
    is_lecture = [video.name == "slides.mp4" for video in videos]
    print("| Way | Scenes found | Frames wasted | Slides found |\n|---|---|---|---|")
    for way, counts in rows.items():
        found, scenes, wasted, frames = np.array(counts).T
        shares = bootstrap.ratio(found, scenes), bootstrap.ratio(wasted, frames)
        slides = f"{found[is_lecture].sum()} of {scenes[is_lecture].sum()}"
        print(f"| {way} | {' | '.join(share.text('.0%') for share in shares)} | {slides} |")


if __name__ == "__main__":
    main()
