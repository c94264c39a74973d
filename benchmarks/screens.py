"""Count the screens of real recordings that `-k auto` keeps, without labels. Needs the words extra.

Usage: python screens.py VIDEO... [-k N]

A screen is a set of words that were on show together for a second, and that no fuller screen has.
It is kept if one frame has nine tenths of them. Words that are nearly always there do not count.
This sees no pictures, so look at the frames as well.
"""

import argparse
import re
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from readings import readings

import vidsift
from vidsift.evaluation.intervals import Bootstrap

FEWEST_NEW_WORDS = 3  # one or two may be misreadings


def words_by_second(video: Path) -> list[set[str]]:
    sure = ([line.text for line in lines if line.confidence >= 0.95] for lines in readings(video))
    return [set(re.findall(r"[^\W\d_]{4,}", " ".join(lines).lower())) for lines in sure]


def shows(frame: set[str], screen: set[str]) -> bool:
    return len(screen & frame) >= 0.9 * len(screen)


def screens_in(seconds: list[set[str]]) -> list[set[str]]:
    counts = Counter(word for words in seconds for word in words)
    always = {word for word, count in counts.items() if count > 0.8 * len(seconds)}
    screens: list[set[str]] = []
    for held in sorted(((a & b) - always for a, b in pairwise(seconds)), key=len, reverse=True):
        others = [set(), *screens]
        if all(len(held - each) >= FEWEST_NEW_WORDS and not shows(each, held) for each in others):
            screens.append(held)
    return screens


def kept(screens: list[set[str]], seconds: list[set[str]], times: list[float]) -> int:
    """The readings on both sides of a time count, so that a misread word is not a lost one."""
    frames = [set().union(*seconds[min(int(time), len(seconds) - 1) :][:2]) for time in times]
    return sum(any(shows(frame, screen) for frame in frames) for screen in screens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("-k", type=int, help="instead of auto")
    options, rows = parser.parse_args(), []
    asked = {"k": options.k} if options.k else {"k": "auto", "max_frames": 1024}
    print("| Video | Screens | Kept | By as many even frames | Frames | CPU s |\n|" + "---|" * 6)
    for video in options.videos:
        screens = screens_in(seconds := words_by_second(video))
        began = time.process_time()
        times = vidsift.select(video, max_side=16, **asked).times
        spent = time.process_time() - began
        even = [(n + 0.5) * len(seconds) / len(times) for n in range(len(times))]
        rows.append([len(screens), *(kept(screens, seconds, t) for t in (times, even)), len(times)])
        print(f"| {video.name} | {' | '.join(map(str, rows[-1]))} | {spent:.1f} |", flush=True)
    screens, ours, even, frames = np.array(rows).T
    bootstrap = Bootstrap([str(video) for video in options.videos])
    shares = (f"{n.sum()}, {bootstrap.ratio(n, screens).text('.0%')}" for n in (ours, even))
    print(f"| All | {screens.sum()} | {' | '.join(shares)} | {frames.sum()} | |")


if __name__ == "__main__":
    main()
