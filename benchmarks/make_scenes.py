"""Write seven videos whose scenes are known, and a truth.json for scenes.py. Needs ffmpeg.

The seed changes the pictures, the lengths and the keyframe spacing. In truth.json a scene is a list
of [start, end] spans. Time in no span is a transition, unless the video has a `background`.
With `stages`, each scene adds to the one before it.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import tempfile
from itertools import accumulate
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

# When somebody is in Intel's one-by-one-person-detection.mp4. The times are model-labelled.
VISITS = [(6, 19.7), (23, 44.7), (50, 69.7), (75, 86.7), (92, 119.7), (124, 135.7)]
WORDS = ["river", "budget", "signal", "copper", "window", "harvest"]
WORDS += ["engine", "marble", "ticket", "forest", "ladder", "planet"]
FPS = 10


def ffmpeg(*args: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, args)], check=True)


def spans(lengths: list[int], order: list[int] | None = None) -> list[list[list[float]]]:
    order = order or list(range(len(lengths)))
    scenes: list[list[list[float]]] = [[] for _ in set(order)]
    for scene, end, length in zip(order, accumulate(lengths), lengths, strict=True):
        scenes[scene].append([end - length, end])
    return scenes


class Maker:
    def __init__(self, folder: Path, scratch: Path, options: argparse.Namespace) -> None:
        self.folder, self.scratch, self.random = folder, scratch, random.Random(options.seed)
        self.room_video, self.head_video = options.room, options.head
        self.clips = sorted(options.clips.glob("*.mp4"))
        self.random.shuffle(self.clips)

    def encode(self, name: str, *args: object) -> None:
        """Some encoders start a keyframe at each cut, and others only by the clock."""
        keyframes = [
            "-g",
            self.random.choice([20, 50, 100]),
            "-sc_threshold",
            self.random.choice([0, 40]),
        ]
        ffmpeg(
            *args,
            "-an",
            "-pix_fmt",
            "yuv420p",
            "-preset",
            "veryfast",
            *keyframes,
            self.folder / name,
        )

    def shuffled(self, lengths: list[int]) -> list[int]:
        return self.random.sample(lengths, len(lengths))

    def photo(self) -> Image.Image:
        while True:
            ffmpeg(
                "-ss",
                5,
                "-i",
                self.clips.pop(),
                "-frames:v",
                1,
                "-s",
                "640x360",
                self.scratch / "photo.png",
            )
            image = Image.open(self.scratch / "photo.png").convert("RGB")
            shares = list(accumulate(image.convert("L").histogram()))
            if shares[40] < 0.3 * shares[-1] and shares[215] > 0.7 * shares[-1]:
                return image

    def held(self, images: list[Image.Image], lengths: list[int]) -> list[object]:
        """Return ffmpeg's input options for pictures that each stand for a while."""
        lines = []
        for i, (image, length) in enumerate(zip(images, lengths, strict=True)):
            image.save(self.scratch / f"{i}.png")
            lines += [f"file {i}.png", f"duration {length}"]
        (self.scratch / "list.txt").write_text("\n".join([*lines, lines[-2]]))
        return ["-f", "concat", "-i", self.scratch / "list.txt"]

    def line(self, draw: ImageDraw.ImageDraw, at: tuple[int, int], size: int, colour: str) -> None:
        text = " ".join(self.random.sample(WORDS, self.random.randint(3, 5)))
        draw.text(at, text, font=ImageFont.load_default(size), fill=colour)

    def slides(self, name: str) -> dict[str, object]:
        """Twelve slides of one template, the second shown again, beside a small moving picture."""
        images = [Image.new("RGB", (640, 360), "white") for _ in range(12)]
        for image in images:
            draw = ImageDraw.Draw(image)
            draw.rectangle([0, 0, 640, 52], fill="navy")
            self.line(draw, (20, 10), 26, "white")
            for row in range(self.random.randint(2, 6)):
                self.line(draw, (36, 76 + 36 * row), 19, "black")
        order = [*range(8), 1, *range(8, 12)]
        lengths = self.shuffled([8, 10, 12, 15, 20, 20, 25, 30, 40, 60, 90, 120, 150])
        head = self.scratch / "head.mp4"
        ffmpeg("-i", self.head_video, "-an", "-vf", f"fps={FPS},scale=112:84", head)
        source = [*self.held([images[i] for i in order], lengths), "-stream_loop", -1, "-i", head]
        overlay = f"[0]format=yuv420p,fps={FPS}[a];[a][1]overlay=520:270"
        self.encode(name, *source, "-filter_complex", overlay, "-t", sum(lengths))
        return {"scenes": spans(lengths, order)}

    def screen(self, name: str) -> dict[str, object]:
        """A terminal that gains one line at a time, and is cleared once. A cursor blinks."""
        editor = Image.new("RGB", (960, 540), "#1e1e1e")
        for row in range(14):
            self.line(ImageDraw.Draw(editor), (180, 14 + 22 * row), 14, "#9cdcfe")
        images: list[Image.Image] = []
        for step in range(8):
            images.append((images[-1] if step % 4 else editor).copy())
            self.line(ImageDraw.Draw(images[-1]), (180, 370 + 28 * (step % 4)), 16, "#dddddd")
        lengths = self.shuffled([6, 6, 8, 10, 30, 40, 50, 90])
        blink = "drawbox=180:500:8:16:white:fill:enable='lt(mod(t,1),0.5)'"
        cursor = f"format=yuv420p,fps={FPS},{blink}"
        self.encode(name, *self.held(images, lengths), "-vf", cursor, "-t", sum(lengths))
        return {"scenes": spans(lengths), "stages": True}

    def montage(self, name: str) -> dict[str, object]:
        """Ten shots of very unequal length, each a slow pan with sensor noise."""
        lengths = self.shuffled([4, 5, 6, 8, 10, 12, 20, 35, 60, 80])
        pan = "crop=512:288:64+60*sin(t/3):36+30*cos(t/4),noise=alls=4:allf=t"
        source = self.held([self.photo() for _ in lengths], lengths)
        self.encode(name, *source, "-vf", f"format=yuv420p,fps={FPS},{pan}", "-t", sum(lengths))
        return {"scenes": spans(lengths)}

    def dissolves(self, name: str) -> dict[str, object]:
        """Six photos for 4 s each, with a dissolve of 2 s between them."""
        source: list[object] = []
        for i in range(6):
            self.photo().save(self.scratch / f"{i}.png")
            source += ["-loop", 1, "-r", FPS, "-t", 8, "-i", self.scratch / f"{i}.png"]
        fades = "".join(
            f"[f{i}];[f{i}][{i}]xfade=duration=2:offset={6 * i - 2}" for i in range(1, 6)
        )
        self.encode(name, *source, "-filter_complex", f"[0]null{fades}", "-t", 34)
        return {"scenes": [[[6 * i - 0.25, 6 * i + 4.25]] for i in range(6)]}

    def watch(self, name: str) -> dict[str, object]:
        """Ten minutes of an empty room, and three visits of 8 s."""
        waits = self.shuffled([40, 110, 180, 245])
        visits = self.random.sample(VISITS, 3)
        pieces = {"empty": (0, 5)} | {
            f"visit{i}": (start + 2, 8) for i, (start, _) in enumerate(visits)
        }
        for piece, (start, length) in pieces.items():
            ffmpeg(
                "-ss",
                start,
                "-t",
                length,
                "-i",
                self.room_video,
                "-an",
                "-vf",
                f"fps={FPS},scale=512:288",
                "-crf",
                12,
                self.scratch / f"{piece}.mp4",
            )
        parts = [
            part for i, wait in enumerate(waits) for part in [*["empty"] * (wait // 5), f"visit{i}"]
        ][:-1]
        (self.scratch / "list.txt").write_text("".join(f"file {part}.mp4\n" for part in parts))
        self.encode(name, "-f", "concat", "-i", self.scratch / "list.txt")
        starts = [total + 8 * i for i, total in enumerate(accumulate(waits[:3]))]
        return {"scenes": [[[start, start + 8]] for start in starts], "background": True}

    def room(self, name: str) -> dict[str, object]:
        """Real footage: six people come one after another."""
        (self.folder / name).write_bytes(self.room_video.read_bytes())
        return {"scenes": [[list(visit)] for visit in VISITS], "background": True}

    def still(self, name: str) -> dict[str, object]:
        self.encode(
            name, *self.held([self.photo()], [80]), "-vf", f"format=yuv420p,fps={FPS}", "-t", 80
        )
        return {"scenes": spans([80])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--clips", type=Path, required=True, help="MP4s of 6 s or more, for photos")
    parser.add_argument("--room", type=Path, required=True, help="one-by-one-person-detection.mp4")
    parser.add_argument("--head", type=Path, required=True, help="any video, shown beside slides")
    options = parser.parse_args()
    (folder := options.folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        maker = Maker(folder, Path(scratch), options)
        kinds = (
            maker.slides,
            maker.screen,
            maker.montage,
            maker.dissolves,
            maker.watch,
            maker.room,
            maker.still,
        )
        truth = {f"{make.__name__}.mp4": make(f"{make.__name__}.mp4") for make in kinds}
    (folder / "truth.json").write_text(json.dumps(truth) + "\n")


if __name__ == "__main__":
    main()
