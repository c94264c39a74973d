import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidsift.frames.picking import even_bins, stratified, top_k

VECTORS = json.loads((Path(__file__).parents[1] / "peek-vectors.json").read_text())


@pytest.mark.parametrize("case", VECTORS["picks"])
def test_picks_match_the_release(case):
    assert stratified(case["scores"], case["k"]) == case["stratified"]
    assert top_k(case["scores"], case["k"]) == case["topk"]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=60), st.integers(1, 70))
def test_each_bin_gives_its_earliest_best(scores, k):
    count, bins = len(scores), min(k, len(scores))
    edges = [j * count // bins for j in range(bins + 1)]
    expected = [edges[j] + int(np.argmax(scores[edges[j] : edges[j + 1]])) for j in range(bins)]
    assert stratified(scores, k) == expected
    assert even_bins(count, k)[expected].tolist() == list(range(bins))


def test_an_empty_bin_gives_its_turn_to_the_best_of_the_rest():
    assert stratified([1, 5, 4, 0], 3, bins=[0, 0, 0, 2]) == [1, 2, 3]


def test_an_unusable_frame_wins_only_a_bin_without_others():
    assert stratified([9, 1, 2, 3], 2, usable=[False, True, False, False]) == [1, 3]
    assert top_k([9, 1, 2, 3], 2, usable=[False, True, True, True]) == [2, 3]
