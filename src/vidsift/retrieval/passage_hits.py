"""Turn one video's passages into hits, by their words and by their meaning."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from vidsift.frames.choice import Spans
from vidsift.retrieval.criteria import Criteria
from vidsift.retrieval.hits import Hit, Reason, span_around
from vidsift.retrieval.merge import Evidence
from vidsift.retrieval.passages import Passage, written_passage
from vidsift.retrieval.phrases import Match, Phrase
from vidsift.retrieval.terms import search_terms

_MOSTLY_WORDS = 0.68  # From this fit on, a hit shows the words that matched.
_MOST_LINES = 4  # of printed text in a hit's words


class _Candidate(NamedTuple):
    passage: Passage
    evidence: Evidence
    match: Match | None
    sentence: range | None  # the lines that are nearest in meaning


def passage_hits(passages: Iterable[Passage], criteria: Criteria) -> Iterator[Hit]:
    """Yield the best first. Passages of speech overlap, and a cue is part of one hit at most."""
    candidates = (_candidate(each, criteria) for each in passages if each.kind in criteria.kinds)
    shown: set[tuple[float, float]] = set()
    read: set[tuple[float, float]] = set()
    for candidate in sorted(
        filter(None, candidates), key=lambda each: (-each.evidence.score, each.passage.time)
    ):
        passage, hit = candidate.passage, _hit(candidate)
        if passage.origin == "said":
            own = {(start, end) for start, end in passage.spans if hit.start <= start <= hit.end}
            own = {(start, end) for start, end in own if end <= hit.end}
            # The words may come twice in a row, but the sentence next to an answer is no other.
            if own & (shown if hit.why[0] == "words" else read):
                continue
            shown |= own
            read.update(passage.spans)
        yield hit


def name_hits(names: Iterable[str], span: tuple[float, float], criteria: Criteria) -> list[Hit]:
    """A file can be renamed at any time, so its name is not stored or embedded with its words."""
    phrase = criteria.phrase
    if not phrase or "written" not in criteria.kinds:
        return []
    alike = (os.path.basename(name) for name in names if _may_match(phrase, name))
    passages = (written_passage(span[0], (span,), name, "name") for name in alike)
    return list(passage_hits(passages, criteria))[:1]


def _may_match(phrase: Phrase, name: str) -> bool:
    """A quick test, since an index has thousands of names."""
    return 5 * len(_terms_of(name).intersection(phrase.terms)) >= len(phrase.terms)


@lru_cache(maxsize=1 << 15)
def _terms_of(name: str) -> frozenset[str]:
    return frozenset(search_terms(os.path.basename(name)))


def _candidate(passage: Passage, criteria: Criteria) -> _Candidate | None:
    if not (phrase := criteria.phrase):
        return None
    match = phrase.match(passage.text, passage.language)
    if phrase.has_quotes and not match:
        return None
    log_length = math.log1p(phrase.length)
    features = {"bias": 1.0, "written": float(passage.kind == "written"), "log_length": log_length}
    if match:
        features |= {"fit": match.fit, "fit_by_length": match.fit * log_length}
        features |= {"has_match": 1.0, "share_of_lines": match.fit * match.share_of_lines}
    is_exact = match is not None and (match.fit == 1 or phrase.has_quotes)
    if passage.embeddings is None or criteria.meaning is None:
        return match and _Candidate(passage, Evidence("words", features, is_exact), match, None)
    own, page, *sentences = (passage.embeddings.astype(np.float32) @ criteria.meaning).tolist()
    features |= {"passage": own, "page": page if criteria.has_pages else own}
    features |= {"sentence": max(sentences)}
    sentence = passage.sentences[sentences.index(max(sentences))]
    return _Candidate(passage, Evidence("meaning", features, is_exact), match, sentence)


def _hit(candidate: _Candidate) -> Hit:
    passage, evidence, match, lines = candidate
    why: tuple[Reason, ...] = ("meaning",)
    if match and (lines is None or evidence.is_exact or match.fit >= _MOSTLY_WORDS):
        why = ("words",) if lines is None or evidence.is_exact else ("words", "meaning")
        lines = passage.lines_between(match.highlights[0][0], match.highlights[-1][1])
    elif match:
        why = "meaning", "words"
    assert lines
    if passage.origin not in ("said", "written"):
        why = (cast("Reason", passage.origin), *why)
    spans: Spans
    if passage.origin == "said":
        cues = passage.spans[lines.start : lines.stop]
        time, end = cues[0][0], max(end for _, end in cues)
        start, spans = time, ((time, end),)
    else:
        time, spans = passage.time, passage.spans
        start, end = span_around(time, spans)
    is_whole = passage.origin == "said" or len(lines) <= _MOST_LINES or why[0] == "meaning"
    words, highlights = _excerpt(passage, lines, match.highlights if match else (), is_whole)
    hit = Hit("", time, start, end, 0, None, spans, "", passage.kind, words, highlights, why=why)
    return hit.judged(evidence)


def _excerpt(
    passage: Passage, lines: range, marked: Iterable[tuple[int, int]], is_whole: bool
) -> tuple[str, tuple[tuple[int, int], ...]]:
    """Return some lines as one, or those of them that are marked, and the marks' places in it."""
    words, highlights, starts = "", [], passage.line_starts
    for number in lines:
        line, offset = passage.shown_lines[number], starts[number]
        inside = [
            (max(0, start - offset), min(len(line), end - offset))
            for start, end in marked
            if start < offset + len(line) and end > offset
        ]
        if inside or is_whole:
            words += " " * bool(words)
            highlights += [(len(words) + start, len(words) + end) for start, end in inside]
            words += line
    return words, tuple(highlights)
