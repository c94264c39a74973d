from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scenery import page, words

from vidsift.scenes.change import compare
from vidsift.scenes.thumbnail import COLUMNS, LARGE, ROWS, SMALL, Edges, grown
from vidsift.video.pictures.picture import Picture

A_WORD = 100  # edges


def edges(image, size=SMALL):
    return Edges(np.asarray(image.convert("L").resize(size, Image.Resampling.BILINEAR)))


def loses_and_gains(change):
    return change.lost[0].sum() > A_WORD, change.gained[0].sum() > A_WORD


@settings(max_examples=15)
@given(seed=st.integers(3, 999), gain=st.floats(0.6, 1), lift=st.integers(0, 30))
def test_a_new_line_is_gained_and_a_cleared_one_lost_in_any_light(seed, gain, lift):
    def lit(image):
        return edges(Image.eval(image, lambda level: level * gain * 0.85 + lift))

    first = edges(page(seed, 1))
    assert loses_and_gains(compare(first, lit(page(seed, 1)))) == (False, False)
    assert loses_and_gains(compare(first, lit(page(seed, 1, 2)))) == (False, True)
    assert loses_and_gains(compare(first, lit(page(seed)))) == (True, False)
    assert loses_and_gains(compare(first, lit(page(seed, 2)))) == (True, True)


@settings(max_examples=15)
@given(right=st.floats(2, 20), down=st.floats(-8, 8), degrees=st.floats(-1.5, 1.5))
def test_a_moved_camera_is_undone(right, down, degrees):
    wall = Image.new("RGB", (400, 240), "grey")
    wall.paste(page(1, 2, 3), (40, 30))
    moved = wall.rotate(
        degrees, Image.Resampling.BICUBIC, translate=(right, down), fillcolor="grey"
    )
    change = compare(first := edges(wall), edges(moved))
    assert change.is_same_view
    assert change.has_camera_moved
    assert change.lost[0].sum() < 0.05 * first.ink.sum()


def test_a_point_that_changes_its_colour_keeps_its_edges():
    def slide(colour):
        image = page().copy()
        ImageDraw.Draw(image).text((14, 60), words(1), colour, ImageFont.load_default(15))
        return edges(image)

    assert loses_and_gains(compare(slide("black"), slide("limegreen"))) == (False, False)


@given(
    row=st.integers(0, ROWS - 1),
    column=st.integers(0, COLUMNS - 1),
    size=st.sampled_from([SMALL, LARGE]),
)
@settings(max_examples=20)
def test_edges_are_counted_in_their_own_cell(row, column, size):
    grey = np.zeros(size[::-1], np.uint8)
    grey[round((row + 0.5) * size[1] / ROWS), round((column + 0.5) * size[0] / COLUMNS)] = 200
    ink = Edges(grey).ink
    assert ink[row, column] == ink.sum() == 4


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p"])
def test_a_repeat_may_differ_by_noise_but_not_by_a_dot_or_a_colour(pixels):
    def picture(colour=(120, 120, 120), dot=None):
        image = Image.new("RGB", (321, 180), colour)
        ImageDraw.Draw(image).rectangle((50, 50, 51, 51), dot or colour)
        return Picture(0, av.VideoFrame.from_image(image).reformat(format=pixels), Fraction(1))

    assert picture((123, 123, 123)).repeats(picture())
    assert not picture(dot="black").repeats(picture())
    assert not picture((190, 85, 120)).repeats(picture())


@given(st.sets(st.tuples(st.integers(0, ROWS - 1), st.integers(0, COLUMNS - 1))))
def test_cells_grow_by_their_neighbours(places):
    mask, wider = np.zeros((2, ROWS, COLUMNS), bool)
    for row, column in places:
        mask[row, column] = True
        wider[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = True
    assert (grown(mask) == wider).all()
