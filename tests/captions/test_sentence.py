import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from vidsift.captions.answer import Answer, caption_in
from vidsift.captions.sentence import first_sentence


@pytest.mark.parametrize(
    ("said", "caption"),
    [
        ("A web browser window with a web browser window.", "A web browser window."),
        ("A list of names, a list of names, a list of na", "A list of names."),
        ('A man by a shop with a sign that reads "J.A.S.S.S.S.S.S', "A man by a shop with a sign."),
        ("A man in a suit and a man in a hat are dancing.", None),
        ("A cartoon rabbit and a cartoon squirrel.", None),
    ],
)
def test_a_caption_ends_where_it_begins_to_repeat(said, caption):
    assert caption_in(Answer(said, was_cut=True), one_sentence=True) == Answer(caption or said)
    assert caption_in(Answer(said), one_sentence=False).text == said


@given(st.lists(st.sampled_from(["red", "ball", "dog", "runs"]), min_size=1, max_size=6))
def test_any_loop_stops_the_writing(loop):
    text, is_complete = first_sentence(" ".join(["A", *loop * 5]))
    assert is_complete
    assert len(text.split()) <= 1 + len(loop)


def test_blank_frames_are_called_blank_and_one_short_line_of_text_is_not():
    noise = np.random.default_rng(0).integers(12, size=(360, 640, 3), dtype=np.uint8)
    black, title, said = Image.fromarray(noise), Image.fromarray(noise), Answer("A person.")
    ImageDraw.Draw(title).text((300, 170), "End", "grey")
    assert caption_in(said, True, [black, black]).text == "A blank screen."
    assert caption_in(said, True, [black, title]) == caption_in(said, False, [black]) == said
