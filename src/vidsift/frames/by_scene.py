"""Choose among the candidates of a video's outline."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidate_times import spread_candidates
from vidsift.frames.candidates import Candidates
from vidsift.frames.choice import Choice, cap_warnings, curve_of, spans_of, stacked
from vidsift.frames.pickers import COVER, load_picker
from vidsift.frames.pickers.cover import best_matches, cover_of
from vidsift.frames.request import AUTO, Request
from vidsift.frames.scorers.base import Scorer
from vidsift.models.encoder import OnnxEncoder
from vidsift.progress import Progress
from vidsift.scenes.effort import MAX_CANDIDATES, Effort
from vidsift.scenes.outline import Outline
from vidsift.scenes.walk import walk
from vidsift.spacing import spread
from vidsift.video.reader import Video
from vidsift.video.span import Span

_SHORTLIST, _SHORTLIST_A_FRAME = 24, 3  # candidates for a scorer with an encoder of its own


def choose_by_scene(
    video: Video, span: Span, scorer: Scorer, request: Request, progress: Progress | None
) -> Choice:
    effort, warnings = _effort(video, span, request, is_query=scorer.is_query)
    outline = walk(
        video, span, effort, progress, encoder=loaded_encoder(scorer), explains=request.explain
    )
    choice = choose_in(outline, scorer, request)
    return replace(choice, warnings=warnings + choice.warnings)


def loaded_encoder(scorer: Scorer) -> OnnxEncoder | None:
    """Return the shipped encoder if the scorer has it, as it may then be on a GPU."""
    encoder = scorer.encoder if scorer.has_shipped_encoder else None
    return encoder if isinstance(encoder, OnnxEncoder) else None


def choose_in(outline: Outline, scorer: Scorer, request: Request) -> Choice:
    k, scored = request.most_frames, outline.eligible
    usable = scored & outline.shows if (scored & outline.shows).any() else scored
    kinds = outline.stage[usable & outline.held] if request.stages else outline.scene[usable]
    wanted = max(1, len(set(kinds.tolist()))) if request.k == AUTO else k
    # All candidates are one bin, so that their scores compare across the video.
    bins = np.zeros(len(scored), np.intp)
    field = Candidates(
        outline.times, outline.embeddings, bins, usable, min(k, wanted), outline, scorer.is_query
    )
    if scorer.encoder and not scorer.has_shipped_encoder and request.candidates is None:
        scored = _shortlist(field)
    seen = Candidates(
        outline.times[scored], _embeddings(scorer, outline, scored), bins[scored], usable[scored], k
    )
    scores = np.full(len(scored), (own := scorer.score(seen)).min())
    scores[scored], usable = own, usable & scored

    if request.k == AUTO and scorer.is_query:
        matches = np.flatnonzero(usable)[best_matches(outline.scene[usable], scores[usable])]
        wanted, usable = len(matches), np.bincount(matches, minlength=len(usable)) > 0
    field = replace(field, usable=usable, k=min(k, wanted))
    picks = load_picker(request.pick or COVER)(field, scores)
    owners, edges = cover_of(outline).owners(picks), outline.edges.tolist()
    own_scene = np.where(outline.scene == outline.scene[picks][owners], owners, len(picks))
    return Choice(
        outline.pool,
        outline.times[picks].tolist(),
        spans_of(owners.tolist(), edges),
        curve_of(seen.times, own),
        cap_warnings(wanted, k, "stages" if request.stages else "scenes"),
        stacked([outline.embedding_rows[number] for number in picks]),
        spans_of(own_scene.tolist(), edges)[: len(picks)],
        outline.explanation,
    )


def _effort(
    video: Video, span: Span, request: Request, *, is_query: bool
) -> tuple[Effort, tuple[str, ...]]:
    """Also return what the user should know."""
    if request.candidates is None and request.k != AUTO:
        # The first k scenes that are found need not be those that match.
        return Effort.for_frames(request.k * (_SHORTLIST_A_FRAME if is_query else 1)), ()
    k = 1 if request.k == AUTO else request.k
    times = spread_candidates(video, span, k, request.candidates).times
    limit = f"{MAX_CANDIDATES} of the {len(times)} candidates"
    warning = f"cover compares {limit}: --pick stratified scores them all"
    return Effort.at(spread(times, MAX_CANDIDATES), k), (warning,) * (len(times) > MAX_CANDIDATES)


def _shortlist(field: Candidates) -> NDArray[np.bool_]:
    """A large encoder sees only what differs."""
    size = max(_SHORTLIST, _SHORTLIST_A_FRAME * field.k)
    picks = load_picker(COVER)(replace(field, k=size, is_query=False), np.zeros(len(field.times)))
    return np.bincount(picks, minlength=len(field.times)) > 0


def _embeddings(scorer: Scorer, outline: Outline, scored: NDArray[np.bool_]) -> NDArray[np.float32]:
    if scorer.encoder and not scorer.has_shipped_encoder:
        return stacked(outline.pool.map(outline.times[scored].tolist(), scorer.encoder.embed))
    return outline.embeddings if scored.all() else outline.embeddings[scored]
