import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidsift.retrieval.passages import cues_in, spoken_passages
from vidsift.retrieval.phrases import Phrase, search_terms
from vidsift.retrieval.ranking import word_hits
from vidsift.words.cue import Cue


def marked(query, text):
    """Return what is highlighted by a match that is not weak."""
    match = Phrase(query).match(text)
    return match and match.score >= 0.5 and [text[start:end] for start, end in match.highlights]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("adjusted r squared", "So the Adjusted R-squared rises", ["Adjusted R-squared"]),
        ("cafe STRASSE", "Im Café, Straße 3", ["Café", "Straße"]),
        ("lodz", "Łódź", ["Łódź"]),
        ("command interpreter", "the command interpretor runs", ["command interpretor"]),
        ("dogs", "a dog barks", ["dog"]),
        ("file system", "mount the filesystem", ["filesystem"]),
        ("filesystem", "mount the file system", ["file system"]),
        ("kernel linux", "the Linux kernel", ["Linux kernel"]),
        ("神经网络", "我们训练一个神经网络模型", ["神经网络"]),
        ("卷积神经网络", "这是卷机神经网络", ["卷", "神经网络"]),
        ("ニューラル", "これはニューラルネットです", ["ニューラル"]),
        ("สวัสดี", "พูดว่าสวัสดีครับ", ["สวัสดี"]),
        ("किताब", "यह मेरी किताब है", ["किताब"]),
        ('"ls -l"', "type ls -l now", ["ls -l"]),
        ('"linux kernel"', "The Linux\nkernel.", ["Linux\nkernel"]),
        ("“it's here”", "So it\u2019s here", ["it\u2019s here"]),
        ('"神经网络"', "一个神经\n网络模型", ["神经\n网络"]),
    ],
)
def test_a_match_forgives_and_says_where(query, text, expected):
    assert marked(query, text) == expected
    phrase, terms = Phrase(query), set(search_terms(text).split())
    assert set(phrase.required_terms) <= terms
    assert set(phrase.terms) & terms


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("cat", "education"),
        ("horse", "the house"),
        ("2019", "in 2018"),
        ("a man riding a horse", "there is a man and a dog"),
        ("किताब", "कुतुब"),
        ('"linux kernel"', "the kernel of Linux"),
        ('"linux kernel"', "Linux kernels"),
        ('"cafe"', "café"),
        ('"Shell"', "a shell"),
        ('"C++"', "in C"),
        ('kernel "uname -a"', "the kernel has a uname"),
        ("?!", "?!"),
    ],
)
def test_other_words_do_not_match(query, text):
    assert not marked(query, text)


def test_a_name_from_code_counts_for_more_than_a_common_word():
    text = "A butterfly raised ActiveRecord::NoDatabaseError"
    common, rare = (Phrase(word).match(text).score for word in ("butterfly", "NoDatabaseError"))
    assert (0.5 < common < 0.6, rare > 0.85) == (True, True)


def test_a_closer_match_scores_higher():
    texts = "Neural networks", "now on to neural networks", "neural netwerks", "networks are neural"
    scores = [Phrase("neural networks").match(text).score for text in texts]
    assert scores == sorted(set(scores), reverse=True)


@given(st.text(max_size=12), st.text(max_size=40))
def test_any_text_gives_highlights_in_order_and_inside_it(query, text):
    if match := Phrase(query).match(text := f"{text} {query}"):
        edges = [edge for span in match.highlights for edge in span]
        assert (edges, 0 < match.score <= 1) == (sorted(edges), True)
        assert 0 <= edges[0] < edges[-1] <= len(text)


@given(st.lists(st.integers(1, 40), min_size=2, max_size=12), st.data())
def test_a_phrase_is_found_once_wherever_the_cues_cut_it(lengths, data):
    numbers = iter(range(1000, 2000))
    texts = [" ".join(str(next(numbers)) for _ in range(length)) for length in lengths]
    cues = [Cue(2 * n, 2 * n + 2, text) for n, text in enumerate(texts)]
    passages, at = list(spoken_passages(cues)), data.draw(st.integers(0, len(cues) - 2))
    query = f"{texts[at][-4:]} {texts[at + 1][:4]}"
    (hit,) = word_hits(passages, Phrase(f'"{query}"'))
    assert (hit.start, hit.end, hit.words) == (2 * at, 2 * at + 4, " ".join(texts[at : at + 2]))
    assert " ".join(hit.words[start:end] for start, end in hit.highlights) == query
    assert [text for *_, text in cues_in(passages)] == texts
