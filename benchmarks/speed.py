"""Time whole processes that save 8 frames, vidsift beside its peers, and print Markdown tables.

Needs ffmpeg on PATH and the packages of requirements.txt. Linux and macOS.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).parent
K, RATE = 8, 30
LENGTHS = {"15 s": 15, "2 min": 120, "1 h": 3600}
KEYFRAME_GAPS = (60, 250)  # as streaming services encode, and x264's default
# A prime, or evenly spaced frames would all lie equally far from a keyframe.
STRETCH_FRAMES = 479
OURS = {
    "vidsift": [],
    "vidsift stratified": ["--pick", "stratified"],
    "vidsift auto": ["-k", "auto"],
    "vidsift uniform": ["--selector", "uniform"],
    "vidsift all": ["--candidates", "all", "--pick", "stratified"],
}
PEERS = ("OpenCV", "decord", "torchcodec", "PySceneDetect", "ffmpeg thumbnail", "decode")
BASES = {"vidsift all": "decode", "vidsift auto": "PySceneDetect"}  # for the others, OpenCV
DECODE_EVERYTHING = {"vidsift all", "PySceneDetect", "ffmpeg thumbnail", "decode"}


def ffmpeg(arguments: list[str | Path], target: Path) -> None:
    if not target.exists():
        partial = target.with_suffix(".partial.mp4")
        subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments, partial], check=True)
        partial.replace(target)


def build_videos(folder: Path, gap: int) -> dict[str, Path]:
    """Encode a stretch of Big Buck Bunny at 720p, and repeat it without encoding again."""
    sample, stretch = folder / "bigbuckbunny.mp4", folder / f"gop{gap}-stretch.mp4"
    subprocess.run([sys.executable, HERE.parent / "scripts/sample_video.py", sample], check=True)
    timing = f"-an -vf setpts=N/{RATE}/TB -r {RATE} -frames:v {STRETCH_FRAMES}"
    x264 = f"-c:v libx264 -g {gap} -sc_threshold 0"
    ffmpeg(["-stream_loop", "-1", "-i", sample, *timing.split(), *x264.split()], stretch)
    videos = {name: folder / f"gop{gap}-{seconds}s.mp4" for name, seconds in LENGTHS.items()}
    for name, seconds in LENGTHS.items():
        ffmpeg(
            ["-stream_loop", "-1", "-i", stretch, "-t", str(seconds), "-c", "copy"], videos[name]
        )
    return videos


def seconds_of(video: Path) -> float:
    query = ["ffprobe", "-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0", video]
    return float(subprocess.check_output(query))


def command(tool: str, video: Path, out: str) -> list[str | Path]:
    if tool in OURS:
        program = Path(sys.executable).with_name("vidsift")
        return [program, "select", video, "-k", str(K), "-o", out, *OURS[tool]]
    if tool == "ffmpeg thumbnail":
        # It holds a whole bin in memory, so it gets 2 frames a second, as `vidsift all` does.
        batch = max(2, round(seconds_of(video) * 2 / K))
        chain = ["-vf", f"fps=2,thumbnail={batch}", "-fps_mode", "vfr", "-q:v", "2"]
        return ["ffmpeg", "-v", "error", "-i", video, *chain, f"{out}/%d.jpg"]
    return [sys.executable, HERE / "peers.py", tool.lower(), video, str(K), out]


def run_once(tool: str, video: Path) -> tuple[float, float] | None:
    """Return seconds and peak megabytes, or None when the tool fails."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as log:
        arguments = command(tool, video, out)
        began = time.perf_counter()
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        saved = len(list(Path(out).rglob("*.jpg")))
        if status or saved < {"decode": 0, "PySceneDetect": 1, "vidsift auto": 1}.get(tool, K):
            log.seek(0)
            print(f"{tool} saved {saved} frames of {video}: {log.read()[-200:]!r}", file=sys.stderr)
            return None
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(tools: list[str], video: Path, options: argparse.Namespace) -> dict[str, str]:
    """Run the tools in turn, round after round, so that a slow spell falls on all of them."""
    if seconds_of(video) > options.decode_limit:
        tools = [tool for tool in tools if tool not in DECODE_EVERYTHING]
    runs: dict[str, list] = {tool: [] for tool in tools}
    for round_number in range(options.repeats):
        for tool in tools:
            is_compared = tool in ("vidsift", "OpenCV")
            if is_compared and round_number == 0:
                run_once(tool, video)  # fills the disk cache for all
            if None not in runs[tool] and (is_compared or round_number < options.other_repeats):
                runs[tool].append(run_once(tool, video))
    done = {tool: results for tool, results in runs.items() if None not in results}
    medians = {tool: statistics.median(s for s, _ in results) for tool, results in done.items()}
    cells = dict.fromkeys(tools, "failed")
    for tool, results in done.items():
        base = BASES.get(tool, "OpenCV")
        ratio = f" ({medians[tool] / medians[base]:.2f}x)" if base in done and tool != base else ""
        cells[tool] = f"{medians[tool]:.2f} s{ratio}, {max(mb for _, mb in results):.0f} MB"
    return cells


def print_table(title: str, videos: dict[str, Path], options: argparse.Namespace) -> None:
    columns = [measure(options.tools, video, options) for video in videos.values()]
    print(f"\n| {title} | {' | '.join(videos)} |\n|---|{'---|' * len(videos)}")
    for tool in options.tools:
        print(
            f"| {tool} | {' | '.join(cells.get(tool, 'not run') for cells in columns)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="your own, instead of the built ones")
    parser.add_argument("--folder", type=Path, default=Path("build/benchmark"))
    parser.add_argument("--tools", type=lambda text: text.split(","), default=[*OURS, *PEERS])
    parser.add_argument("--repeats", type=int, default=7, help="of vidsift and OpenCV")
    parser.add_argument("--other-repeats", type=int, default=3)
    parser.add_argument(
        "--decode-limit",
        type=float,
        default=600,
        help="the longest video, in seconds, for the tools that decode all of it",
    )
    options = parser.parse_args()

    tables = {"Video": {video.name: video for video in options.videos}}
    if not options.videos:
        tables = {
            f"Keyframe every {gap} frames": build_videos(options.folder, gap)
            for gap in KEYFRAME_GAPS
        }
    wanted = {"av", "onnxruntime", "opencv-python-headless", "decord", "torchcodec", "scenedetect"}
    versions = sorted(
        {f"{d.name} {d.version}" for d in metadata.distributions() if d.name in wanted}
    )
    print(f"{os.cpu_count()} cores", f"Python {platform.python_version()}", *versions, sep=", ")
    print(f"Median seconds, the ratio to OpenCV (or to these: {BASES}), and peak memory.")
    for title, videos in tables.items():
        print_table(title, videos, options)


if __name__ == "__main__":
    main()
