from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from vidsift.documents.page import Page, visits
from vidsift.documents.paragraphs import paragraphs_by_page
from vidsift.words.cue import Cue


def texts(cues, spans):
    return [[each.text for each in page] for page in paragraphs_by_page(cues, spans)]


def test_a_sentence_across_a_change_goes_whole_to_the_page_that_heard_most_of_it():
    cues = [Cue(0, 8, "First."), Cue(8, 10, "Now Dr."), Cue(10, 15, "Lee goes on.")]
    assert texts(cues, [[(0, 10)], [(10, 20)]]) == [["First."], ["Now Dr. Lee goes on."]]


def test_a_capital_ends_a_sentence_without_a_full_stop_unless_it_is_a_name():
    cues = [Cue(0, 9, "So now press enter"), Cue(9, 12, "Now we meet"), Cue(12, 19, "Ada again.")]
    spans = [[(0, 11)], [(11, 20)]]
    assert texts(cues, spans) == [["So now press enter"], ["Now we meet Ada again."]]


def test_a_scene_without_a_page_leaves_its_speech_to_the_page_before():
    assert texts([Cue(45, 49, "Between.")], [[(0, 10)], [(50, 60)]]) == [["Between."], []]


def test_captions_without_punctuation_still_follow_the_slides():
    cues = [Cue(3 * n, 3 * n + 3, f"w{n}") for n in range(20)]
    first, second = (" ".join(page).split() for page in texts(cues, [[(0, 30)], [(30, 60)]]))
    assert 9 <= len(first) <= 11
    assert first + second == [cue.text for cue in cues]


def test_a_long_stretch_is_split_into_timed_paragraphs():
    cues = [Cue(5 * n, 5 * n + 5, "A sentence.") for n in range(60)]
    (paragraphs,) = paragraphs_by_page(cues, [[(0, 300)]])
    assert [each.start for each in paragraphs] == list(range(0, 300, 40))


@given(
    st.lists(st.tuples(st.floats(0, 20), st.floats(0, 9), st.booleans()), max_size=40),
    st.lists(st.integers(0, 3), min_size=1, max_size=12),
)
def test_every_cue_is_met_once_and_in_order_wherever_the_video_returns(steps, shown):
    starts = accumulate(0.01 + step for step, _, _ in steps)
    cues = [
        Cue(start, start + length, f"w{n}" + "." * stops)
        for n, (start, (_, length, stops)) in enumerate(zip(starts, steps, strict=True))
    ]
    stretches = list(zip(pairwise(range(0, 400, 25)), shown, strict=False))
    spans = [tuple(s for s, scene in stretches if scene == each) for each in dict.fromkeys(shown)]
    said = paragraphs_by_page(cues, spans)
    pages = [Page(s[0][0], s, "", tuple(p), b"") for s, p in zip(spans, said, strict=True)]
    met = visits(pages)
    words = [word for visit in met for each in visit.paragraphs for word in each.text.split()]
    assert words == [cue.text for cue in cues]
    assert sorted(visit.page.time for visit in met if not visit.is_return) == [
        p.time for p in pages
    ]
