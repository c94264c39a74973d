"""Time `vidsift select` over a folder of clips on each engine, and watch memory at 10,000 inputs.

Needs the ray extra, psutil and Linux.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from vidsift.datasets.files import video_files


class Timing(NamedTuple):
    videos: int
    seconds: float
    first_result: float  # seconds until then
    runner_mb: float
    workers_mb: float

    @property
    def rate(self) -> float:
        """Videos a second, after the start."""
        return (self.videos - 1) / (self.seconds - self.first_result)


def run(inputs: Path, output: Path, *options: str, cores: set[int] | None = None) -> Timing:
    command = [sys.executable, "-m", "vidsift", "select", inputs, "-o", output, "--json", *options]
    began, arrivals, runner, workers, sampled = time.perf_counter(), [], 0, 0, 0.0
    pin = (lambda: os.sched_setaffinity(0, cores)) if cores else None
    with psutil.Popen(command, stdout=subprocess.PIPE, preexec_fn=pin) as process:
        for _ in process.stdout:
            arrivals.append(time.perf_counter() - began)
            if arrivals[-1] > sampled + 1:
                sampled = arrivals[-1]
                with suppress(psutil.Error):
                    runner = max(runner, process.memory_info().rss)
                    workers = max(workers, sum(c.memory_info().rss for c in process.children()))
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return Timing(
        len(arrivals), time.perf_counter() - began, arrivals[0], runner / 1e6, workers / 1e6
    )


def compare_engines(clips: Path, scratch: Path) -> None:
    first, second = sorted(os.sched_getaffinity(0))[:2]
    timings = {
        "One worker on one core": run(clips, scratch / "one", "--workers", "1", cores={first}),
        "Two workers": run(clips, scratch / "two", "--workers", "2", cores={first, second}),
        "Ray": run(clips, scratch / "ray", "--engine", "ray", cores={first, second}),
    }
    print(
        "| Engine | Videos | Whole run | First result | Videos a second after it |\n"
        "|---|---|---|---|---|"
    )
    for name, each in timings.items():
        print(
            f"| {name} | {each.videos} | {each.seconds:.0f} s "
            f"| {each.first_result:.1f} s | {each.rate:.2f} |"
        )
    one, two, ray = timings.values()
    print(
        f"Two workers: {one.seconds / two.seconds:.2f} times one. "
        f"Ray: {ray.rate / two.rate:.0%} of two."
    )
    print(f"Videos an hour a core, with two workers: {3600 * two.rate / 2:.0f}\n", flush=True)


def watch_memory(clips: Path, scratch: Path) -> None:
    smallest = min(video_files(clips), key=lambda path: path.stat().st_size)
    print("| Inputs | Whole run | Runner | Workers | Resuming |\n|---|---|---|---|---|")
    for count in (1_000, 10_000):
        (folder := scratch / f"in{count}").mkdir()
        for number in range(count):
            shutil.copy(smallest, folder / f"{number}{smallest.suffix}")
        call = folder, scratch / f"out{count}", "--selector", "uniform", "-k", "1"
        fresh, again = run(*call), run(*call)
        memory = f"{fresh.runner_mb:.0f} MB | {fresh.workers_mb:.0f} MB"
        print(
            f"| {count:,} | {fresh.seconds:.0f} s | {memory} | {again.seconds:.1f} s |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder of short videos")
    parser.add_argument("--only", choices=["engines", "memory"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "memory":
            compare_engines(options.clips, Path(scratch))
        if options.only != "engines":
            watch_memory(options.clips, Path(scratch))


if __name__ == "__main__":
    main()
