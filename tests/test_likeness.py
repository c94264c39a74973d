import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidsift.likeness import averaged, novelty_of


@given(*[st.integers(1, 12)] * 4)
def test_each_cell_is_the_mean_of_the_pixels_that_it_touches(height, width, rows, columns):
    def touched(number, cells, side):
        return slice(number * side // cells, math.ceil((number + 1) * side / cells))

    pictures = np.random.default_rng(0).random((2, height, width), np.float32)
    small = averaged(pictures, (rows, columns))
    for row, column in np.ndindex(rows, columns):
        cell = pictures[:, touched(row, rows, height), touched(column, columns, width)]
        assert small[:, row, column] == pytest.approx(cell.mean(axis=(1, 2)), abs=1e-6)


def test_a_cell_is_new_only_if_no_other_frame_shows_it():
    frame, others = np.ones((3, 2, 6), np.float32), np.zeros((2, 3, 2, 6), np.float32)
    others[0, ..., :2] = others[1, ..., 4:] = 1
    assert novelty_of(frame, others, (1, 3))[0] == pytest.approx([0, 1, 0], abs=1e-3)
