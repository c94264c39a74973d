"""Small videos whose scenes are known: slides, a screen, and pictures that stand for footage."""

from functools import cache
from itertools import accumulate

import numpy as np
import stamped
from PIL import Image, ImageDraw, ImageFont

RATE, SIZE = 5, (320, 180)
WORDS = "river", "budget", "signal", "copper", "window", "harvest", "engine", "marble", "ticket"


def words(seed):
    return " ".join(np.random.default_rng(seed).choice(WORDS, 3, replace=False))


@cache
def page(*lines):
    image = Image.new("RGB", SIZE, "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 320, 20), "navy")
    for row, line in enumerate(lines):
        draw.text((14, 34 + 24 * row), words(line), "black", ImageFont.load_default(13))
    return image


@cache
def photo(seed):
    """Each has a grain, a shape and colours of its own."""
    generator = np.random.default_rng(seed)
    shape = [(5, 9), (60, 2), (2, 70), (40, 70), (12, 20), (90, 8)][seed % 6]
    palette = generator.integers(256, size=(3, 3), dtype=np.uint8)
    palette[0] //= 4
    palette[1] |= 160
    cells = Image.fromarray(palette[generator.integers(3, size=shape)])
    return cells.resize(SIZE, Image.Resampling.BICUBIC if seed % 2 else Image.Resampling.NEAREST)


def with_speaker(image, number):
    """Add a corner that never rests, and a pointer that wanders."""
    generator, image = np.random.default_rng(number), image.copy()
    face = Image.fromarray(generator.integers(256, size=(3, 3, 3), dtype=np.uint8))
    image.paste(face.resize((56, 44)), (258, 130))
    x, y = generator.integers((10, 30), (240, 170))
    ImageDraw.Draw(image).polygon([(x, y), (x + 4, y + 4), (x, y + 6)], "black")
    return image


def show(path, pictures, seconds, *, keyframe_gap=25, change=lambda image, number: image):
    """Write each picture for its seconds, and return a function from a time to the picture's place.

    Keyframes go by the clock, so they do not betray the cuts.
    """
    ends = list(accumulate(seconds))

    def place_at(time):
        return int(np.searchsorted(ends, time + 1e-6))

    codec = "libx264", {"preset": "ultrafast", "crf": "20", "g": str(keyframe_gap)}
    stamped.write(
        path,
        codec,
        range(round(ends[-1] * RATE)),
        picture=lambda number: change(pictures[place_at(number / RATE)], number),
        rate=RATE,
    )
    return place_at
