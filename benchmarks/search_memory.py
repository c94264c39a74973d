"""The peak memory of `vidsift index`, from 100 videos to 1,000 and from one hour to ten.

The videos are tiny and the model is the tests' small SigLIP, at the real one's width. So this shows
what grows, and not what the real model needs besides. Needs the search extra.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import stamped
from small.colours import write_colour_model

SECONDS_A_PICTURE = 12


def picture(number: int) -> Image.Image:
    colours = np.random.default_rng(number).integers(256, size=(3, 4, 3), dtype=np.uint8)
    return Image.fromarray(colours).resize((64, 48), Image.Resampling.NEAREST)


def write(path: Path, seconds: range) -> None:
    path.parent.mkdir(exist_ok=True)
    stamped.write(path, stamped.X264, seconds, picture=picture, rate=1, offset=-seconds[0])


def peaks(videos: Path, model: Path) -> str:
    call = "index", videos, "-o", f"{videos}-index", "--model", model, "--runtime", "onnx"
    command, runner, worker = [sys.executable, "-m", "vidsift", *call, "--workers", "1"], 0, 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                runner = max(runner, process.memory_info().rss)
                worker = max([worker, *(child.memory_info().rss for child in process.children())])
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return f"{runner / 1e6:.0f} MB" + (f", and its worker {worker / 1e6:.0f} MB" if worker else "")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        model = write_colour_model(Path(scratch, "model"), width=768)
        write(first := Path(scratch, "first/0.mp4"), range(2))
        peaks(first, model)  # This converts the model.
        for count in (100, 1000):
            for number in range(count):
                write(Path(scratch, f"{count}/{number}.mp4"), range(2 * number, 2 * number + 2))
            print(f"{count} videos: {peaks(Path(scratch, str(count)), model)}", flush=True)
        for hours in (1, 10):
            write(video := Path(scratch, f"{hours}.mp4"), range(0, 3600 * hours, SECONDS_A_PICTURE))
            print(f"{hours} h: {peaks(video, model)}", flush=True)


if __name__ == "__main__":
    main()
