"""Give every sentence to the page that was on show while it was said."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vidsift.words.cue import Cue, ends_sentence

# In seconds.
LONGEST_SENTENCE = 60  # a longer one has lost its full stop
LONGEST_UNPUNCTUATED = 8  # automatic captions have no sentences, so they are cut at pauses
SENTENCE_PAUSE = 2  # ends a sentence even without a full stop
PARAGRAPH_PAUSE = 8
PARAGRAPH_LENGTH = 40  # a paragraph ends with the sentence that passes this

_PUNCTUATED_SHARE = 0.1  # of the cues, which hold the end of a sentence
_WORDS = re.compile(r"\S+")

Spans = Sequence[tuple[float, float]]


def paragraphs_by_page(cues: Sequence[Cue], spans_by_page: Sequence[Spans]) -> list[list[Cue]]:
    """Return each page's paragraphs. Every cue is in exactly one of them, whole."""
    shown = sorted((start, page) for page, spans in enumerate(spans_by_page) for start, _ in spans)
    # A scene that has no page leaves its speech to the page before it.
    changes = np.array([-np.inf, *(start for start, _ in shown[1:]), np.inf])
    pages: list[list[Cue]] = [[] for _ in spans_by_page]
    last_page = None
    for sentence in _sentences(cues):
        overlaps = np.minimum(changes[1:], sentence.end) - np.maximum(changes[:-1], sentence.start)
        _, page = shown[int(overlaps.argmax())]
        if page == last_page and _continues(pages[page][-1], sentence):
            pages[page][-1] = _joined([pages[page][-1], sentence])
        else:
            pages[page].append(sentence)
        last_page = page
    return pages


def _sentences(cues: Sequence[Cue]) -> Iterator[Cue]:
    punctuated = sum(any(map(ends_sentence, _WORDS.findall(cue.text))) for cue in cues)
    has_sentences = punctuated >= _PUNCTUATED_SHARE * len(cues)
    longest = LONGEST_SENTENCE if has_sentences else LONGEST_UNPUNCTUATED
    lower_case = {word for cue in cues for word in _WORDS.findall(cue.text) if word.islower()}

    def is_break(cue: Cue, following: Cue) -> bool:
        # People leave out the full stop, but capitalise the next word, which elsewhere is small.
        first = following.text.partition(" ")[0]
        begins_anew = first.istitle() and first != "I" and first.lower() in lower_case
        is_pause = following.start - cue.end > SENTENCE_PAUSE
        if is_pause or following.speaker != cue.speaker:
            return True
        return ends_sentence(cue.text) or (begins_anew and cue.text[-1:].isalnum())

    run: list[Cue] = []
    for cue, following in zip(cues, [*cues[1:], None], strict=False):
        run.append(cue)
        if not following or is_break(cue, following):
            yield from _split_at_pauses(run, longest)
            run = []


def _split_at_pauses(cues: list[Cue], longest: float) -> Iterator[Cue]:
    """Cut at the longest pause of the middle half, until no piece lasts longer than `longest`."""
    if len(cues) == 1 or cues[-1].end - cues[0].start <= longest:
        yield _joined(cues)
        return
    margin = len(cues) // 4
    choices = range(max(margin, 1), len(cues) - margin)
    cut = max(choices, key=lambda index: cues[index].start - cues[index - 1].end)
    yield from _split_at_pauses(cues[:cut], longest)
    yield from _split_at_pauses(cues[cut:], longest)


def _continues(paragraph: Cue, sentence: Cue) -> bool:
    is_short = paragraph.end - paragraph.start < PARAGRAPH_LENGTH
    is_same_voice = (paragraph.speaker, paragraph.language) == (sentence.speaker, sentence.language)
    return is_short and is_same_voice and sentence.start - paragraph.end <= PARAGRAPH_PAUSE


def _joined(cues: Sequence[Cue]) -> Cue:
    text = " ".join(cue.text for cue in cues)
    return replace(cues[0], end=max(cue.end for cue in cues), text=text)
