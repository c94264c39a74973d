"""Videos of scenes that each have a colour, and the fixtures of a model that can tell them."""

from functools import cache

import numpy as np
import pytest
import stamped
from PIL import Image
from small.colours import COLOURS, write_colour_model

RATE = 2


@cache
def picture(colour):
    """Each colour has a pattern of its own, so that the small encoder tells them apart too."""
    number = list(COLOURS).index(colour)
    shape = [(5, 9), (30, 2), (2, 40), (24, 40)][number]
    shades = np.random.default_rng(number).integers(-45, 45, (*shape, 1))
    pixels = (128 + 80 * np.array(COLOURS[colour]) + shades).astype(np.uint8)
    return Image.fromarray(pixels).resize((96, 64), Image.Resampling.NEAREST)


def film(path, *scenes, rate=RATE, **options):
    """`scenes` are colours, each followed by its seconds."""
    pairs = zip(scenes[::2], scenes[1::2], strict=True)
    colours = [colour for colour, seconds in pairs for _ in range(round(seconds * rate))]
    path.parent.mkdir(parents=True, exist_ok=True)
    numbers = options.pop("numbers", range(len(colours)))
    return stamped.write(
        path, stamped.X264, numbers, picture=lambda n: picture(colours[n]), rate=rate, **options
    )


def colour_of(image):
    mean = np.asarray(image.convert("RGB")).mean(axis=(0, 1)) - 128
    return max(COLOURS, key=lambda colour: mean @ COLOURS[colour])


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The arguments that name the model from Python."""
    return {"model": str(write_colour_model(tmp_path_factory.mktemp("colours"))), "runtime": "onnx"}


@pytest.fixture(scope="session")
def flags(model):
    return "--model", model["model"], "--runtime", "onnx"


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    path = tmp_path_factory.mktemp("story") / "story.mp4"
    return film(path, "red", 4, "green", 3, "red", 3, "blue", 4, sound_seconds=14)


@pytest.fixture
def embedded(monkeypatch):
    """The pictures that the large model has seen in this process."""
    from vidsift.frames.embedder import Embedder

    seen, images = [], Embedder.images
    monkeypatch.setattr(Embedder, "images", lambda *given: seen.extend(given[1]) or images(*given))
    return seen
