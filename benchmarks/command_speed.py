"""Time whole processes, and find their peak memory. It runs on Linux and macOS.

With --release, each command runs beside that checkout's, on one clip and on many:
    python benchmarks/command_speed.py all CLIPS --labels labels.txt --release ../vidsift-0.1.0
Without it, a command's settings run beside each other, on many clips:
    python benchmarks/command_speed.py caption CLIPS --settings "-k 2" "-k 2 --keep 0.5"
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

import vidsift
from vidsift.datasets.files import video_files
from vidsift.models.onnx.store import cached_models
from vidsift.spacing import spread
from vidsift.system import cache_folder

COMMANDS = {"classify": "classify", "query": "select", "caption": "caption"}
SETTINGS = {  # The first is the peer of the others, and the one that runs beside the release.
    "classify": ["--keep 1", "--keep 0.5"],
    "query": ["-k 4 --query 'a person talking'"],
    "caption": ["-k 2", "-k 2 --keep 0.5", "-k 4 --selector uniform"],
}
SOURCE = Path(vidsift.__file__).parents[1]
RUNS_OF_ONE_CLIP = 3  # Their median leaves out a first run that fills the caches.
QUERY_SHARE = 6  # A query embeds many frames of a clip, so it gets only every sixth clip.


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the command and its workers together


def cache_of_models_only(folder: Path) -> Path:
    """In the usual cache, a repeated query would find its frames already embedded."""
    for model in cached_models():
        link = folder / model.folder.relative_to(cache_folder())
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(model.folder)
    return folder


def cost_of(source: Path, arguments: list[str], videos: list[Path]) -> Cost:
    environment, peak, ended = os.environ | {"PYTHONPATH": str(source)}, [0], threading.Event()
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or PyTorch may be compiled in every run

    def watch(process: psutil.Process) -> None:
        while not ended.wait(0.5):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak.append(sum(each.memory_info().rss for each in family))

    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as errors:
        if "--query" in arguments:
            environment["VIDSIFT_CACHE"] = str(cache_of_models_only(Path(scratch, "cache")))
        call = [sys.executable, "-m", "vidsift", *arguments, "-o", Path(scratch, "out"), *videos]
        began = time.perf_counter()
        command = psutil.Popen(call, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        threading.Thread(target=watch, args=[command], daemon=True).start()
        _, status, usage = os.wait4(command.pid, 0)
        seconds = time.perf_counter() - began
        ended.set()
        if status:
            errors.seek(0)
            raise SystemExit(f"{shlex.join(arguments)} failed:\n{errors.read()}")
    peak.append(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return Cost(seconds, max(peak) / 1e6)


def compare(rivals: dict[str, tuple[Path, list[str]]], videos: list[Path], repeats: int) -> None:
    """The rivals take turns, so that a slow spell of the machine meets them all."""
    runs: dict[str, list[Cost]] = {name: [] for name in rivals}
    for _ in range(repeats):
        for name, (source, arguments) in rivals.items():
            runs[name].append(cost_of(source, arguments, videos))
    peer = None
    for name, costs in runs.items():
        seconds, megabytes = zip(*costs, strict=True)
        median = statistics.median(seconds)
        peer = peer or median
        cells = name, len(videos), f"{median:.1f}", f"{min(seconds):.1f} to {max(seconds):.1f}"
        cells += f"{statistics.median(megabytes):.0f}", f"{peer / median:.2f}x"
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", choices=[*COMMANDS, "all"])
    parser.add_argument("clips", type=Path, help="a folder of videos")
    parser.add_argument("--release", type=Path, help="a checkout of the release")
    parser.add_argument("--labels", help="for classify")
    parser.add_argument("--count", type=int, default=24, help="evenly spaced videos")
    parser.add_argument("--repeats", type=int, default=1, help="of the runs on many clips")
    parser.add_argument("--settings", nargs="+", metavar="FLAGS", help="instead of the usual ones")
    options = parser.parse_args()
    release = options.release and options.release.resolve() / "src"
    if release and not (release / "vidsift").is_dir():
        parser.error(f"{options.release} is no checkout of vidsift")

    videos = spread(list(video_files(options.clips)), options.count)
    print("| Command | Clips | Seconds | Range | Peak MB | Speed |\n|---|---|---|---|---|---|")
    for name in COMMANDS if options.command == "all" else [options.command]:
        labels = ["--labels", options.labels] if name == "classify" and options.labels else []
        calls = {
            f"`{COMMANDS[name]} {flags}`": [COMMANDS[name], *labels, *shlex.split(flags)]
            for flags in options.settings or SETTINGS[name]
        }
        title, first = next(iter(calls.items()))
        many = videos[::QUERY_SHARE] if name == "query" else videos
        if release:
            rivals = {f"{title}, the release": (release, first), title: (SOURCE, first)}
            compare(rivals, videos[:1], RUNS_OF_ONE_CLIP)
        else:
            rivals = {title: (SOURCE, call) for title, call in calls.items()}
            cost_of(SOURCE, first, videos[:1])  # This caches the weights and the labels.
        if many[1:] or not release:
            compare(rivals, many, options.repeats)


if __name__ == "__main__":
    main()
