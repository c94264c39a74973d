from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from vidsift.words.cue import Cue
from vidsift.words.sentences import Word, sentence_cues, without_lone_murmurs


def timed(texts, pauses):
    time = 0
    for text, pause in zip(texts, pauses, strict=False):
        yield Word(time + pause, time := time + pause + 0.4, text)


def test_cues_are_sentences():
    texts = " Dr.| Who| uses| 10.|04.| Really?|好。|是| it".split("|")  # noqa: SIM905
    cues = sentence_cues(timed(texts, [0, 0, 1.5, 0, 0, 0, 0, 0, 3]))
    assert [cue.text for cue in cues] == ["Dr. Who uses 10.04.", "Really?", "好。", "是", "it"]


def test_a_long_sentence_is_cut_at_a_comma():
    texts = [" word"] * 24 + [" comma,"] + [" word"] * 20
    assert next(sentence_cues(timed(texts, [0] * 45))).text.endswith("comma,")


@given(
    st.lists(st.sampled_from([" a", " b,", " c."]), max_size=90),
    st.lists(st.sampled_from([0, 0, 1, 80]), min_size=90, max_size=90),
)
def test_no_word_is_lost_and_no_cue_is_long(texts, pauses):
    cues = list(sentence_cues(timed(texts, pauses)))
    assert " ".join(cue.text for cue in cues) == "".join(texts).strip()
    assert all(0 < cue.end - cue.start <= 15.001 for cue in cues)
    assert all(a.end <= b.start for a, b in pairwise(cues))


def test_a_laugh_in_music_is_no_line_but_a_murmured_answer_is():
    said = {0: "Ha ha!", 1: "Hmm.", 9: "Have ham?", 11: "Mm-hmm.", 30: "No."}
    kept = without_lone_murmurs([Cue(time, time + 1, text) for time, text in said.items()])
    assert [cue.start for cue in kept] == [9, 11, 30]
