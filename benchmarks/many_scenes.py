"""How the CPU time and the memory of `select -k auto` grow with the number of slides."""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import av
from make_scenes import WORDS
from PIL import Image, ImageDraw, ImageFont

SECONDS_A_SLIDE, RATE = 4, 1


def write_slides(path: Path, count: int) -> None:
    words, font = random.Random(0), ImageFont.load_default(20)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "ultrafast", "g": "10"})
        stream.codec_context.width, stream.codec_context.height = 640, 360
        for number in range(count):
            draw = ImageDraw.Draw(image := Image.new("RGB", (640, 360), "white"))
            for row in range(words.randint(3, 6)):
                draw.text((36, 30 + 40 * row), " ".join(words.sample(WORDS, 5)), "black", font)
            frame = av.VideoFrame.from_image(image).reformat(format="yuv420p")
            for repeat in range(SECONDS_A_SLIDE * RATE):
                frame.pts = number * SECONDS_A_SLIDE * RATE + repeat
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slides", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--folder", type=Path, default=Path("build/benchmark"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| Slides | Found | CPU seconds | Peak MB |\n|---|---|---|---|")
    for count in options.slides:
        if not (path := options.folder / f"{count}-slides.mp4").exists():
            write_slides(path, count)
        asked = ["select", str(path), "-k", "auto", "--max-frames", "1024", "--json"]
        run = subprocess.Popen([sys.executable, "-m", "vidsift", *asked], stdout=subprocess.PIPE)
        frames = json.loads(run.stdout.read())["frames"]
        used = os.wait4(run.pid, 0)[2]
        found = len({frame["time"] // SECONDS_A_SLIDE for frame in frames})
        seconds = used.ru_utime + used.ru_stime
        print(f"| {count} | {found} | {seconds:.1f} | {used.ru_maxrss / 1024:.0f} |", flush=True)


if __name__ == "__main__":
    main()
