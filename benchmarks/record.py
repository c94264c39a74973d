"""What a job costs first, and after another job has filled the video's record.

Each job is a whole command, and its cost is the CPU time of all its processes. With --peer, the
first jobs are also run from the source folder of another version.

Usage: python benchmarks/record.py VIDEO [--first search,notes] [--peer ../release/src]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from vidsift.system import cache_folder

JOBS = {
    "search": lambda video, output: ["search", "the main result", video],
    "notes": lambda video, output: ["notes", video, "-o", output],
    "index": lambda video, output: ["index", video, "-o", output],
}


def cpu_seconds(job, video, scratch, source=None):
    environment = os.environ | {"VIDSIFT_CACHE": scratch}
    environment |= {"PYTHONPATH": source} if source else {}
    command = [sys.executable, "-m", "vidsift", *JOBS[job](video, os.path.join(scratch, job))]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def empty_cache():
    """It shares the converted models, so run each job once beforehand."""
    scratch = tempfile.TemporaryDirectory()
    for models in cache_folder().glob("onnx-v*"):
        Path(scratch.name, models.name).symlink_to(models)
    return scratch


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video")
    parser.add_argument("--first", default=",".join(JOBS))
    parser.add_argument("--peer")
    asked = parser.parse_args()
    for first in asked.first.split(","):
        with empty_cache() as scratch:
            cold = cpu_seconds(first, asked.video, scratch)
            print(f"{first} first: {cold:.1f} CPU s", flush=True)
            for job in (job for job in JOBS if job != first):
                warm = cpu_seconds(job, asked.video, scratch)
                print(f"  then {job}: {warm:.1f} s, {warm / cold:.0%} of that", flush=True)
        if asked.peer:
            with empty_cache() as scratch:
                theirs = cpu_seconds(first, asked.video, scratch, asked.peer)
            print(f"  the peer's first {first}: {theirs:.1f} s; ours is {cold / theirs:.2f} times")


if __name__ == "__main__":
    main()
