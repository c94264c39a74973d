"""Time a whole command on a folder of clips, with each of several settings in turn.

python benchmarks/command_speed.py "classify --labels labels.txt" CLIPS "--keep 1" "--keep 0.5"
"""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from vidsift.datasets.files import video_files
from vidsift.spacing import spread


def seconds_of(call: str, videos: list[Path]) -> float:
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-m", "vidsift", *shlex.split(call), "-o", output, *videos]
        began = time.perf_counter()
        ended = subprocess.run(command, capture_output=True, text=True)
        if ended.returncode:
            raise SystemExit(f"{call} failed:\n{ended.stderr}")
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command")
    parser.add_argument("clips", type=Path, help="a folder of videos")
    parser.add_argument("settings", nargs="+", help="the first is the peer of the others")
    parser.add_argument("--count", type=int, default=24, help="evenly spaced videos")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    videos = spread(list(video_files(options.clips)), options.count)
    runs = {f"{options.command} {each}": [] for each in options.settings}
    seconds_of(next(iter(runs)), videos[:1])  # This caches the weights and the labels.
    for _ in range(options.repeats):  # Taking turns, they meet a slow spell of the machine alike.
        for call, seconds in runs.items():
            seconds.append(seconds_of(call, videos))
    peer = statistics.median(next(iter(runs.values())))
    for call, seconds in runs.items():
        median, low, high = statistics.median(seconds), min(seconds), max(seconds)
        print(f"{call}: {median:.1f} s ({low:.1f} to {high:.1f}), {peer / median:.2f}x")


if __name__ == "__main__":
    main()
