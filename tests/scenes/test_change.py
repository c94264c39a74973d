import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scenery import page, words

from vidsift.scenes import cells
from vidsift.scenes.change import compare
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import HEIGHT, WIDTH, Edges


def edges(image):
    return Edges(np.asarray(image.convert("L").resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)))


def marked(change):
    return tuple(bool(cells.in_lines(each, 4)) for each in (change.lost, change.gained))


@settings(max_examples=15)
@given(seed=st.integers(0, 999), gain=st.floats(0.6, 1), lift=st.integers(0, 30))
def test_a_new_line_is_gained_and_other_words_are_lost_in_any_light(seed, gain, lift):
    def lit(image):
        return edges(Image.eval(image, lambda level: level * gain * 0.85 + lift))

    first = edges(page(seed, 1))
    assert marked(compare(first, lit(page(seed, 1)))) == (False, False)
    assert marked(compare(first, lit(page(seed, 1, 2)))) == (False, True)
    assert marked(compare(first, lit(page(seed)))) == (True, False)
    assert marked(compare(first, lit(page(seed, 2)))) == (True, True)


@settings(max_examples=15)
@given(right=st.floats(1, 20), down=st.floats(-12, 12), degrees=st.floats(-1.5, 1.5))
def test_a_moved_camera_changes_less_than_a_line(right, down, degrees):
    wall = Image.new("RGB", (400, 240), "grey")
    wall.paste(page(1, 2, 3), (40, 30))
    moved = wall.rotate(
        degrees, Image.Resampling.BICUBIC, translate=(right, down), fillcolor="grey"
    )
    change = compare(edges(wall), edges(moved))
    assert change.is_same_view
    assert change.has_camera_moved
    assert cells.in_lines(change.lost | change.gained, 4).bit_count() < THRESHOLDS.line_cells


def test_a_point_that_changes_its_colour_is_not_lost():
    def slide(colour):
        image = page().copy()
        ImageDraw.Draw(image).text((14, 60), words(1), colour, ImageFont.load_default(15))
        return edges(image)

    assert marked(compare(slide("black"), slide("limegreen"))) == (False, False)


def test_a_short_line_in_full_hd_is_a_mark_and_a_pointer_is_none():
    screen = Image.new("RGB", (1920, 1080), "#1e1e1e")
    typed, pointed = screen.copy(), screen.copy()
    ImageDraw.Draw(typed).text((323, 761), "error: test_river", "#ccc", ImageFont.load_default(15))
    ImageDraw.Draw(pointed).polygon([(900, 500), (918, 520), (900, 528)], "white")
    assert marked(compare(edges(screen), edges(typed))) == (False, True)
    assert marked(compare(edges(screen), edges(pointed))) == (False, False)


@given(st.sets(st.tuples(st.integers(0, cells.ROWS - 1), st.integers(0, cells.COLUMNS - 1))))
def test_a_set_of_cells_grows_as_a_mask_does(places):
    mask, wider = np.zeros((2, cells.ROWS, cells.COLUMNS), bool)
    for row, column in places:
        mask[row, column] = True
        wider[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = True
    assert cells.grown(cells.cells_of(mask)) == cells.cells_of(wider)
