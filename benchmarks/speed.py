"""Time vidsift beside blind sampling, and print Markdown tables. It runs on Linux and macOS.

Each video is timed as a whole process that saves 8 JPEGs. The clips of --clips are timed in one
process, as a data loader calls. Needs the packages of requirements.txt.
"""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import busy_film
from peers import opencv_frames

K, BASE = 8, "OpenCV"
OURS = {"vidsift": [], "uniform": ["--selector", "uniform"], "auto": ["-k", "auto"]}
PEERS = {BASE: "cv2", "decord": "decord"}  # and the module that each needs
SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts"}
MOST_CLIPS = 40


class Run(NamedTuple):
    seconds: float
    megabytes: float


def run_once(tool: str, video: Path, by_cpu: bool) -> Run | None:
    """Return None when the tool fails."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as log:
        if tool in OURS:
            program = Path(sys.executable).with_name("vidsift")
            command = [program, "select", video.absolute(), "-k", str(K), "-o", out, *OURS[tool]]
        else:
            script = Path(__file__).with_name("peers.py")
            command = [sys.executable, script, tool.lower(), video.absolute(), str(K), out]
        began = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime if by_cpu else time.perf_counter() - began
        saved = len(list(Path(out).rglob("*.jpg")))
        if status or (saved < K and tool != "auto"):
            log.seek(0)
            print(f"{tool} saved {saved} frames of {video}: {log.read()[-200:]!r}", file=sys.stderr)
        if status or not saved:
            return None
    return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def measure(tools: list[str], video: Path, repeats: int, by_cpu: bool) -> dict[str, Run]:
    """Return each tool's median time and peak memory. They take turns, to share any slow spell."""
    runs: dict[str, list] = {tool: [] for tool in tools}
    for _ in range(repeats):
        for tool in tools:
            if None not in runs[tool]:
                runs[tool].append(run_once(tool, video, by_cpu))
    return {
        tool: Run(statistics.median(r.seconds for r in each), max(r.megabytes for r in each))
        for tool, each in runs.items()
        if None not in each
    }


def time_processes(videos: dict[str, Path], tools: list[str], repeats: int, by_cpu: bool) -> None:
    print(f"\n| Video | {' | '.join(tools)} |\n|---|{'---|' * len(tools)}")
    ratios: dict[str, dict[str, float]] = {tool: {} for tool in tools}
    for name, video in videos.items():
        runs, cells = measure(tools, video, repeats, by_cpu), dict.fromkeys(tools, "failed")
        for tool, run in runs.items():
            ratio = ""
            if tool != BASE and BASE in runs:
                ratios[tool][name] = run.seconds / runs[BASE].seconds
                ratio = f" ({ratios[tool][name]:.2f}x)"
            cells[tool] = f"{run.seconds:.2f} s{ratio}, {run.megabytes:.0f} MB"
        print(f"| {name} | {' | '.join(cells.values())} |", flush=True)
    print()
    for tool, by_video in ratios.items():
        if by_video:
            mean, worst = statistics.geometric_mean(by_video.values()), max(by_video.values())
            print(f"{tool}: geometric mean {mean:.2f}x of {len(by_video)}, worst {worst:.2f}x")


def time_clips(clips: list[Path], repeats: int, by_cpu: bool) -> None:
    import cv2
    import numpy as np

    import vidsift

    def opencv(clip: str) -> np.ndarray:
        return np.stack([cv2.cvtColor(each, cv2.COLOR_BGR2RGB) for each in opencv_frames(clip, K)])

    tools = {
        "vidsift": lambda clip: vidsift.select(clip, K).to_array(),
        "uniform": lambda clip: vidsift.select(clip, K, selector="uniform").to_array(),
        BASE: opencv,
    }
    clock = time.process_time if by_cpu else time.perf_counter
    seconds: dict[str, list[float]] = {name: [] for name in tools}
    for tool in tools.values():
        tool(str(clips[0]))  # Loading is left out.
    for _ in range(repeats):
        for name, tool in tools.items():
            began = clock()
            for clip in clips:
                tool(str(clip))
            seconds[name].append((clock() - began) / len(clips))
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    print(f"\n| {len(clips)} clips in one process | A clip |\n|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {1000 * median:.0f} ms ({median / medians[BASE]:.2f}x) |")


def videos_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not (found := sorted(each for each in path.glob("*") if each.suffix.lower() in SUFFIXES)):
        sys.exit(f"{path} is neither a video nor a folder that holds one")
    return found


def describe_machine() -> str:
    processor = platform.processor()
    if (info := Path("/proc/cpuinfo")).exists():
        text = info.read_text()
        processor = "".join(re.findall(r"model name\s*: (.*)", text)[:1]) or platform.machine()
        processor += f" ({', '.join(sorted(set(re.findall(r'avx2|avx512f|vnni', text))))})"
    packages = {"av", "onnxruntime", "opencv-python", "opencv-python-headless", "decord"}
    versions = {f"{d.name} {d.version}" for d in metadata.distributions() if d.name in packages}
    python = f"Python {platform.python_version()}"
    return ", ".join([f"{os.cpu_count()} cores of {processor}", python, *sorted(versions)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="your own, or folders of them")
    parser.add_argument("--clips", type=Path, help=f"a folder, of which {MOST_CLIPS} are used")
    parser.add_argument("--no-film", action="store_true", help="leave out the busy film")
    parser.add_argument("--folder", type=Path, default=Path("build/benchmark"), help="for it")
    parser.add_argument("--tools", nargs="+", choices=[*OURS, *PEERS])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    timing = options.repeats, options.cpu
    if not find_spec(PEERS[BASE]):
        sys.exit("OpenCV is missing: pip install -r benchmarks/requirements.txt")
    tools = options.tools or ["vidsift", *(name for name in PEERS if find_spec(PEERS[name]))]
    videos = [video for path in options.videos for video in videos_in(path)]
    clips = videos_in(options.clips) if options.clips else []

    print(describe_machine())
    print(f"The median of {options.repeats} runs, its ratio to {BASE}'s, and the peak memory.")
    if not options.no_film:
        time_processes(busy_film.build(options.folder, videos), tools, *timing)
    if videos:
        time_processes({f"{v.parent.name}/{v.name}": v for v in videos}, tools, *timing)
    if clips:  # Last, as a child's peak memory counts that of this process.
        time_clips(clips[:: max(1, len(clips) // MOST_CLIPS)][:MOST_CLIPS], *timing)


if __name__ == "__main__":
    main()
