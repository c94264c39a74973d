"""What real footage adds to a scene is never a scene, and hides none."""

import math

import numpy as np
import pytest
import scenery
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps
from scenery import RATE, SIZE, page, photo, words

import vidsift

FONT = ImageFont.load_default(11)


def by_hand(image, number):
    """The camera shakes, turns and zooms, and its exposure drifts."""
    t = number / RATE
    zoom, wall = 1 + 0.03 * math.sin(t / 2), ImageOps.expand(image, 50, (110, 100, 90))
    wall = wall.rotate(1.2 * math.sin(t), Image.Resampling.BILINEAR)
    x, y = 210 + 6 * math.sin(1.9 * t), 140 + 4 * math.cos(1.3 * t)
    box = x - 185 * zoom, y - 104 * zoom, x + 185 * zoom, y + 104 * zoom
    seen = wall.resize(SIZE, Image.Resampling.BILINEAR, box)
    return ImageEnhance.Brightness(seen).enhance(0.8 + 0.08 * math.sin(t / 3))


def drawn(draw):
    def change(image, number):
        draw(ImageDraw.Draw(image := image.copy()), number / RATE)
        return image

    change.__name__ = draw.__name__
    return change


@drawn
def subtitles(draw, t):
    draw.text((90, 158), words(100 + int(t // 3)), "black", FONT)


@drawn
def ticker(draw, t):
    draw.rectangle((0, 164, 320, 180), "darkred")
    draw.text((-25 * t % 400 - 400, 166), " ".join(map(words, range(9))), "white", FONT)


@drawn
def clock(draw, t):
    draw.text((250, 4), f"10:{int(t + 35) // 60:02}:{int(t + 35) % 60:02}", "white", FONT)


@drawn
def toolbar(draw, t):
    if t % 11 > 7:
        draw.rectangle((4, 162, 150, 176), "dimgrey")
        draw.text((8, 163), "<  >  Notes  Pointer  Exit", "white", FONT)


@drawn
def presenter(draw, t):
    """Walks to and fro in front of the words."""
    x = 170 + 110 * math.sin(t / 1.5)
    draw.rounded_rectangle((x - 24, 70, x + 24, 200), 14, (50, 40, 70))
    draw.ellipse((x - 12, 42, x + 12, 70), (190, 140, 110))


def flashes(image, number):
    return Image.eval(image, lambda level: level * 0.7 + 110 * (number % 8 == 3))


@pytest.mark.parametrize(
    "change",
    [by_hand, subtitles, ticker, clock, toolbar, presenter, flashes],
    ids=lambda f: f.__name__,
)
def test_each_slide_is_found_once(tmp_path, change):
    slides = [page(10 * n, 10 * n + 1, 10 * n + 2) for n in range(4)]
    place_at = scenery.show(path := tmp_path / "v.mp4", slides, [16, 6, 19, 9], change=change)
    for k in ("auto", 4):
        assert list(map(place_at, vidsift.select(path, k).times)) == [0, 1, 2, 3], k


def test_bold_slides_of_one_template_stay_apart_beside_a_blinking_cursor(tmp_path):
    def slide(seed):
        draw = ImageDraw.Draw(image := page().copy())
        for row in range(5):
            text, font = words(10 * seed + row), ImageFont.load_default(22)
            draw.text((14, 30 + 24 * row), text, "black", font, stroke_width=1)
        return image

    @drawn
    def cursor(draw, t):
        draw.rectangle((120, 60, 129, 76), "black" if t % 1 < 0.5 else "white")

    place_at = scenery.show(
        path := tmp_path / "v.mp4", [*map(slide, range(5))], [7] * 5, change=cursor
    )
    assert list(map(place_at, vidsift.select(path, "auto").times)) == [0, 1, 2, 3, 4]


def test_still_pictures_that_look_alike_are_each_a_scene(tmp_path):
    colours = np.random.default_rng(0).integers(256, size=(12, 9, 16, 3), dtype=np.uint8)
    mosaics = [Image.fromarray(each).resize(SIZE, Image.Resampling.NEAREST) for each in colours]
    place_at = scenery.show(path := tmp_path / "v.mp4", mosaics, [3] * 12)
    for k in ("auto", 12):
        assert list(map(place_at, vidsift.select(path, k).times)) == list(range(12))


def test_brief_first_and_last_slides_are_found_between_rare_keyframes(tmp_path):
    slides, path = [page(n, n + 9) for n in range(3)], tmp_path / "v.mkv"
    place_at = scenery.show(
        path, slides, [3, 150, 4], keyframe_gap=300, change=scenery.with_speaker
    )
    for k in ("auto", 3):
        assert list(map(place_at, vidsift.select(path, k).times)) == [0, 1, 2]


def test_a_board_is_shown_full_and_with_nobody_in_front(tmp_path):
    def write(image, number):
        t, draw = number / RATE, ImageDraw.Draw(image := image.copy())
        for row in range(5):
            letters = max(0, round(2.5 * (t - 8 * row)))
            draw.text((30, 20 + 28 * row), words(row)[:letters], "black", FONT)
        x = 270 if 44 < t < 50 else 90 + 20 * math.sin(2 * t)
        draw.rounded_rectangle((x - 25, 60 + 9 * math.sin(3 * t), x + 25, 200), 14, (50, 40, 70))
        return image

    scenery.show(path := tmp_path / "v.mp4", [Image.new("RGB", SIZE, "ivory")], [56], change=write)
    (only,) = vidsift.select(path, "auto").frames
    assert 44 < only.time < 50


def test_a_page_that_scrolls_away_is_kept(tmp_path):
    def scrolled(first):
        return page(*range(first, first + 6))

    place_at = scenery.show(path := tmp_path / "v.mp4", [*map(scrolled, (0, 2, 4, 6))], [6] * 4)
    assert {0, 3} <= set(map(place_at, vidsift.select(path, "auto").times))


def test_scene_spans_leave_out_the_scenes_that_got_no_frame(tmp_path):
    scenery.show(path := tmp_path / "v.mp4", [photo(0), photo(1), photo(2)], [20, 4, 20])
    selection = vidsift.select(path, 2)
    np.testing.assert_allclose(selection.scene_spans, [[(0, 20)], [(24, 44)]], atol=1)
    assert sum(end - start for frame in selection.frames for start, end in frame.spans) == 44
