import base64
import io

import pytest
import stamped
from PIL import Image

import vidsift


def test_openai_parts_alternate_times_and_small_jpegs(plain):
    parts = vidsift.select(plain, 2, selector="uniform").to_openai(160)
    assert [part.get("text") for part in parts] == [
        "Frame at 0:01.50:",
        None,
        "Frame at 0:04.50:",
        None,
    ]
    header, data = parts[3]["image_url"]["url"].split(",")
    image = Image.open(io.BytesIO(base64.b64decode(data)))
    assert (header, image.size, stamped.number_of(image)) == (
        "data:image/jpeg;base64",
        (160, 120),
        45,
    )


@pytest.mark.parametrize(("selector", "k"), [("uniform", 1), ("random", 3), ("random", 60)])
def test_a_notebook_shows_the_sheet(plain, selector, k):
    sheet = Image.open(io.BytesIO(vidsift.select(plain, k, selector=selector)._repr_png_()))
    greens = [n for n, (r, g, b) in sheet.getcolors(1 << 24) if g > 190 and r < 40 and b < 100]
    assert sheet.width == 1200
    assert sum(greens) > 5000  # the pictures' patches
