import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidsift.retrieval.criteria import Criteria
from vidsift.retrieval.passage_hits import passage_hits
from vidsift.retrieval.passages import cues_in, spoken_passages, written_passage
from vidsift.retrieval.phrases import Phrase
from vidsift.retrieval.terms import search_terms
from vidsift.words.cue import Cue


def hits_in(passages, query):
    return list(passage_hits(passages, Criteria.of(query, "said,written", None)))


def marked(query, text):
    """Return what is highlighted by a match that is not weak."""
    hits = hits_in([written_passage(0, ((0, 1),), text)], query)
    if hits and not hits[0].is_weak:
        return [text[start:end] for start, end in Phrase(query).match(text).highlights]
    return None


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
        ("run", "We kept running", ["running"]),
        ("книга", "две книги", ["книги"]),
        ("C++", "C, C# or C++?", ["C++"]),
        ("c#", "C, C++ or C#", ["C#"]),
        ("user name", "call getUserName()", ["UserName"]),
        ("getusername", "call getUserName()", ["getUserName"]),
        ("parseHTTPRequest", "parse_http_request", ["parse", "http", "request"]),
        ("机器学习", "談談機器學習", ["機器學習"]),
        ("機器學習", "谈谈机器学习", ["机器学习"]),
        ('"Shell"', "a shell", ["shell"]),
        ('"javascript"', "in JavaScript", ["JavaScript"]),
        ('"c"', "C++, C# and C", ["C"]),
        ('"ls -l"', "type ls -l now", ["ls -l"]),
        ('"linux kernel"', "The Linux\nkernel.", ["Linux\nkernel"]),
        ("“it's here”", "So it\u2019s here", ["it\u2019s here"]),
        ('"神经网络"', "一个神经\n网络模型", ["神经\n网络"]),
    ],
)
def test_a_match_forgives_and_says_where(query, text, expected):
    assert marked(query, text) == expected
    phrase, terms = Phrase(query), set(search_terms(text))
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
        ('"user"', "getUserName"),
        ('"C"', "in C++"),
        ("C++", "in C or C#"),
        ('"C++"', "in C"),
        ('kernel "uname -a"', "the kernel has a uname"),
        ("?!", "?!"),
    ],
)
def test_other_words_do_not_match(query, text):
    assert not marked(query, text)


def test_a_cue_is_stemmed_in_its_own_language():
    passages = [*spoken_passages([Cue(0, 1, "Zwei Häuser", language="de")])]
    assert [hit.is_weak for hit in hits_in(passages, "Haus")] == [False]


def test_a_speaker_is_found_by_name_and_cuts_no_phrase():
    turns = ("Ada", "The engine"), ("Ada", "weaves patterns."), ("Charles", "Quite so.")
    cues = [Cue(n, n + 1, text, speaker) for n, (speaker, text) in enumerate(turns)]
    passages = list(spoken_passages(cues))
    assert [(h.time, h.words) for h in hits_in(passages, "charles")] == [(2, "Charles: Quite so.")]
    assert hits_in(passages, '"engine weaves"')[0].words == "Ada: The engine weaves patterns."
    assert [Cue(*each) for each in cues_in(passages)] == cues


def test_a_closer_match_scores_higher():
    texts = "Neural networks", "now on to neural networks", "neural netwerks", "networks are neural"
    scores = [
        hits_in([written_passage(0, ((0, 1),), t)], "neural networks")[0].score for t in texts
    ]
    assert scores == sorted(set(scores), reverse=True)


@given(st.text(max_size=12), st.text(max_size=40))
def test_any_text_gives_highlights_in_order_and_inside_it(query, text):
    if match := Phrase(query).match(text := f"{text} {query}"):
        edges = [edge for span in match.highlights for edge in span]
        assert (edges, 0 <= match.fit <= 1) == (sorted(edges), True)
        assert 0 <= edges[0] < edges[-1] <= len(text)


@given(st.lists(st.integers(1, 40), min_size=2, max_size=12), st.data())
def test_a_phrase_is_found_once_wherever_the_cues_cut_it(lengths, data):
    numbers = iter(range(1000, 2000))
    texts = [" ".join(str(next(numbers)) for _ in range(length)) for length in lengths]
    cues = [Cue(2 * n, 2 * n + 2, text) for n, text in enumerate(texts)]
    passages, at = list(spoken_passages(cues)), data.draw(st.integers(0, len(cues) - 2))
    query = f"{texts[at][-4:]} {texts[at + 1][:4]}"
    (hit,) = hits_in(passages, f'"{query}"')
    assert (hit.start, hit.end, hit.words) == (2 * at, 2 * at + 4, " ".join(texts[at : at + 2]))
    assert " ".join(hit.words[start:end] for start, end in hit.highlights) == query
    assert [text for _, _, text, _ in cues_in(passages)] == texts
