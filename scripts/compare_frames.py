"""Draw vidsift's frames of a video above evenly spaced ones, as the README does.

Usage: python scripts/compare_frames.py VIDEO K PICTURE
"""

import sys

from PIL import Image, ImageDraw, ImageFont

import vidsift

WIDTH, HEADING = 1400, 40
ROWS = {"vidsift": "default", "Evenly spaced": "uniform"}


def compare(video: str, k: int) -> Image.Image:
    selections = (vidsift.select(video, k, selector=name) for name in ROWS.values())
    grids = [each.to_grid(WIDTH, columns=min(k, 8)) for each in selections]
    pitch = HEADING + grids[0].height
    picture = Image.new("RGB", (grids[0].width, 2 * pitch), "white")
    for row, (title, grid) in enumerate(zip(ROWS, grids, strict=True)):
        font, top = ImageFont.load_default(22), row * pitch + HEADING
        ImageDraw.Draw(picture).text((2, top - 8), title, "black", font, "ls")
        picture.paste(grid, (0, top))
    return picture


if __name__ == "__main__":
    compare(sys.argv[1], int(sys.argv[2])).save(sys.argv[3], quality=85)
