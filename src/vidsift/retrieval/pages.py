"""The page that each passage is part of: a slide's text, with a minute or so of its speech."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from vidsift.retrieval.passages import Passage, cues_in

_SLIDE_CHARACTERS = 300
_PASSAGES_A_PAGE = 4


def page_texts(passages: Sequence[Passage]) -> dict[Passage, str]:
    """A slide that is spoken about for long has several pages, and is itself part of the first."""
    slides = [each for each in passages if each.origin == "written"]
    shown = sorted((span, number) for number, slide in enumerate(slides) for span in slide.spans)
    starts = [start for (start, _), _ in shown]

    def slide_at(said: Passage) -> Passage | None:
        middle = (said.spans[0][0] + said.spans[-1][1]) / 2
        if (place := bisect_right(starts, middle) - 1) < 0:
            return None
        (_, end), number = shown[place]
        return slides[number] if middle < end else None

    pages: dict[Passage, str] = {}
    speech = sorted((each for each in passages if each.origin == "said"), key=lambda p: p.time)
    for slide, group in groupby(speech, slide_at):
        about_it = list(group)
        for first in range(0, len(about_it), _PASSAGES_A_PAGE):
            some = about_it[first : first + _PASSAGES_A_PAGE]
            text = " ".join(text for _, _, text, _ in cues_in(some))
            if slide:
                text = f"{slide.prose()[:_SLIDE_CHARACTERS]} {text}"
                pages.setdefault(slide, text)
            pages |= dict.fromkeys(some, text)
    return {each: pages.get(each) or each.prose() for each in passages}
