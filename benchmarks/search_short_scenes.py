"""Does `select --query` find a two-second scene in ten minutes of a data set's clips?

    search_short_scenes.py train.jsonl "cockatoo.mp4@3=a white cockatoo" ...

Each further argument is a video, the second at which its scene begins, and a text for it.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import vidsift
from vidsift.datasets.reader import read_dataset
from vidsift.datasets.records import Clip
from vidsift.evaluation.search.joined import join_clips


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("dataset")
    parser.add_argument("scenes", nargs="+")
    parser.add_argument("--clips", type=int, default=39)
    options = parser.parse_args()
    clips, generator = list(read_dataset(options.dataset).clips), np.random.default_rng(0)
    clips, texts = clips[-options.clips :], {}
    for scene in options.scenes:
        place, _, text = scene.partition("=")
        video, _, start = place.rpartition("@")
        texts[short := Clip(video, float(start), float(start) + 2)] = text
        clips.insert(generator.integers(1, len(clips)), short)
    with tempfile.TemporaryDirectory() as scratch:
        joined = join_clips(clips, Path(scratch, "joined.mp4"))
        for short, text in texts.items():
            for way, candidates in (("coarse to fine", None), ("24 evenly spaced", 24)):
                began = time.process_time()
                chosen = vidsift.select(joined.path, 1, query=text, candidates=candidates)
                is_found = joined.clips[joined.clip_at(chosen.times[0])] == short
                cost = f"{chosen.candidates} frames, {time.process_time() - began:.0f} CPU s"
                outcome = "found" if is_found else "missed"
                print(f"{text} in {chosen.duration:.0f} s, {way}: {outcome} ({cost})", flush=True)


if __name__ == "__main__":
    main()
