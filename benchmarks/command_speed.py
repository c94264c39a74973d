"""Time whole processes of `caption` or `classify` with several settings, in turn.

python benchmarks/command_speed.py caption CLIPS --count 24
python benchmarks/command_speed.py classify CLIPS --labels label_map.txt
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from vidsift.datasets.files import video_files
from vidsift.spacing import spread

SETTINGS = {  # the first is the peer of the others
    "caption": ["-k 2", "-k 2 --keep 0.5", "-k 4 --selector uniform"],
    "classify": ["--keep 1", "--keep 0.5"],
}


def seconds_of(command: list[str], videos: list[Path]) -> float:
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        call = [sys.executable, "-m", "vidsift", *command, "-o", out, *videos]
        subprocess.run(call, check=True, capture_output=True)
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", choices=list(SETTINGS))
    parser.add_argument("clips", type=Path, help="a folder of videos")
    parser.add_argument("--labels", help="for classify")
    parser.add_argument("--count", type=int, default=100, help="evenly spaced videos")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--settings", nargs="+", metavar="FLAGS", help="instead of the usual ones")
    options = parser.parse_args()

    videos = spread(list(video_files(options.clips)), options.count)
    command = [options.command, *(["--labels", options.labels] if options.labels else [])]
    runs = {setting: [] for setting in options.settings or SETTINGS[options.command]}
    seconds_of(command, videos[:1])  # caches the weights and the labels' embeddings
    for _ in range(options.repeats):
        for setting, seconds in runs.items():
            seconds.append(seconds_of([*command, *setting.split()], videos))
    peer, *_ = medians = list(map(statistics.median, runs.values()))
    print(f"| {len(videos)} clips | Seconds | Range | Speed |\n|---|---|---|---|")
    for (setting, seconds), median in zip(runs.items(), medians, strict=True):
        ends = f"{min(seconds):.1f} to {max(seconds):.1f}"
        print(f"| `{setting}` | {median:.1f} | {ends} | {peer / median:.2f}x |")


if __name__ == "__main__":
    main()
