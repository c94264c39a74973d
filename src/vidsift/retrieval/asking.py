"""Choose the frames and words from which a model can answer a question."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vidsift.frames.frame import Frame
from vidsift.frames.request import Request
from vidsift.frames.selection import Selection
from vidsift.frames.selector import Selector
from vidsift.progress import Progress
from vidsift.retrieval.contents import Contents
from vidsift.retrieval.criteria import Criteria
from vidsift.retrieval.hits import Hit, Kind
from vidsift.retrieval.passages import Passage, cues_in
from vidsift.retrieval.picture_hits import picture_evidence
from vidsift.retrieval.ranking import candidates, ranked
from vidsift.retrieval.searching import Searcher
from vidsift.video.reader import Video
from vidsift.video.sources.source import VideoInput

_LEAST_LEAD = 0.03  # in fit, of a frame that stands out over the video's usual one
_LEAST_SECONDS_APART = 1.0
_SPEECH_SECONDS = 20.0  # on either side of a frame
_MOST_CHARACTERS = 600  # of a frame's speech, and of its text
_ALL_CHARACTERS = 8000  # of all frames together, which fits a small model's context


def evidence_for(
    question: str,
    video: VideoInput,
    request: Request,
    searcher: Searcher,
    kinds: frozenset[Kind],
    progress: Progress | None = None,
) -> tuple[Selection, list[str]]:
    """Return frames, and for each what is said and written then.

    The moments that the question points to come first, and frames from all over fill up the rest.
    A question about the whole video points to none.
    """
    contents = searcher.contents(video, kinds, (request.start, request.end), progress)
    criteria = Criteria.of(question, kinds, searcher.embedder)
    times = [hit.time for hit in pointed_to(criteria, contents, request.most_frames)]
    with Video(video) as opened:
        all_over = Selector().select_from(opened, request)
        fitting = opened.map(times, lambda picture: Frame(picture.image(), picture.time, None))
    others = list(all_over.frames)
    for frame in fitting[: max(0, len(others) + len(fitting) - request.most_frames)]:
        others.remove(min(others, key=lambda other: abs(other.time - frame.time)))
    by_time = {frame.time: replace(frame, spans=()) for frame in (*others, *fitting)}
    frames = tuple(by_time[time] for time in sorted(by_time))
    warnings = tuple(dict.fromkeys([*all_over.warnings, *contents.warnings]))
    selection = replace(all_over, frames=frames, warnings=warnings, _embedded=None)
    return selection, _words_at(selection.times, contents.passages)


def pointed_to(criteria: Criteria, contents: Contents, most: int) -> list[Hit]:
    """Return the hits that stand out from the rest of the video. Weak ones get half the frames."""
    passages = [each for each in contents.passages if each.origin != "title"]  # It has no time.
    hits = ranked(candidates(criteria, contents.moments, passages, 2 * most), 2 * most)
    # Some passage is always the nearest in meaning.
    hits = [hit for hit in hits if not (hit.is_weak and hit.why == ("meaning",))]
    if criteria.query and contents.moments:
        fits = criteria.query.fits(np.stack([moment.embedding for moment in contents.moments]))
        usual = float(np.quantile(fits, 0.4, method="lower"))
        least = picture_evidence(criteria.query, usual + _LEAST_LEAD).score
        hits = [hit for hit in hits if hit.match != "seen" or hit.score >= least]
    chosen: list[Hit] = []
    for hit in hits:
        has_room = len(chosen) < ((most + 1) // 2 if hit.is_weak else most)
        if has_room and all(abs(hit.time - each.time) >= _LEAST_SECONDS_APART for each in chosen):
            chosen.append(hit)
    return chosen


def _words_at(times: Sequence[float], passages: Sequence[Passage]) -> list[str]:
    """A cue goes to the nearest frame, and a frame with too much speech keeps the nearest cues."""
    budget = min(_MOST_CHARACTERS, _ALL_CHARACTERS // (2 * len(times)))
    near: list[list[tuple[float, float, str]]] = [[] for _ in times]
    for start, end, said, speaker in cues_in(passages):
        text = f"{speaker}: {said}" if speaker else said
        away, number = min((max(start - t, t - end, 0), n) for n, t in enumerate(times))
        if away <= _SPEECH_SECONDS:
            near[number].append((away, start, text))
    words = []
    for time, cues in zip(times, near, strict=True):
        kept: list[tuple[float, str]] = []
        for _, start, text in sorted(cues):
            if sum(len(each) for _, each in kept) < budget:
                kept.append((start, text[:budget]))
        pages = (each for each in passages if each.origin == "written")
        shown = (p.text for p in pages if any(start <= time < end for start, end in p.spans))
        parts = {"Written": next(shown, "")[:budget], "Said": " ".join(t for _, t in sorted(kept))}
        words.append("\n".join(f"{name}: {text}" for name, text in parts.items() if text))
    return words
