"""From the name that `--scorer` takes to the parts that do the pruning."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from vidsift.errors import UsageError
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.frame_rules import FRAME_RULES, FrameRule, load_frame_rule
from vidsift.tokens.names import (
    CAPTION_SCORERS,
    CLASSIFY_SCORERS,
    DEFAULT,
    FILL,
    RESIZE,
    TOME,
    check_scorer,
    scorer_parts,
)
from vidsift.tokens.plans import Plan, all_frames_filled, equal_shares, whole_frames_first
from vidsift.tokens.scorers import load_scorer
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Grid


@dataclass(frozen=True)
class Method:
    name: str  # as results give it
    identity: str  # what decides the outcome, wherever the scorer's files are
    plan: Callable[[Grid, float, Callable[[], bool]], Plan]  # see plans.py
    frame_rule: FrameRule | None
    scorer: TokenScorer | None
    fills: bool = False
    merges: bool = False


def read_method(name: str, backbone: Backbone, block: int | None, seed: int) -> Method:
    """`name` is `default`, or ways to save that are joined by `+`."""
    check_scorer(name, CAPTION_SCORERS if backbone.feeds_a_prompt else CLASSIFY_SCORERS)
    if name == DEFAULT:
        return _default(backbone, block, seed)
    parts = scorer_parts(name)
    rules = [part for part in parts if part in FRAME_RULES]
    scorers = [part for part in parts if part not in (*FRAME_RULES, RESIZE, FILL)]
    if max(len(rules), len(scorers)) > 1 or len(set(parts)) < len(parts) or DEFAULT in parts:
        raise UsageError(f"{name!r} may join one frame rule, resize and one token scorer")
    if FILL in parts and not backbone.can_fill:
        raise UsageError(f"only SmolVLM's pictures can be filled, not a {backbone.family} model's")
    if FILL in parts and (scorers or RESIZE in parts):
        raise UsageError(f"fill chooses its own patches, so it joins only a frame rule: {name!r}")
    scorer = load_scorer(scorers[0], backbone, seed) if scorers and TOME not in scorers else None
    rule = rules[0] if rules else None
    return joined(name, scorer, rule, RESIZE in parts, fills=FILL in parts, merges=TOME in parts)


def joined(
    name: str,
    scorer: TokenScorer | None,
    rule: str | None = None,
    resizes: bool = False,
    *,
    fills: bool = False,
    merges: bool = False,
) -> Method:
    """Return the method whose parts each save the same factor."""
    scores = bool(scorer) or merges or fills
    plan = partial(equal_shares, drops_steps=bool(rule), resizes=resizes, scores=scores)
    identity = _identity(scorer, rule, RESIZE * resizes, FILL * fills, TOME * merges)
    frame_rule = load_frame_rule(rule) if rule else None
    return Method(name, identity, plan, frame_rule, scorer, fills, merges)


def _default(backbone: Backbone, block: int | None, seed: int) -> Method:
    rule = load_frame_rule(backbone.default_frame_rule) if backbone.default_frame_rule else None
    if backbone.can_fill:
        return Method(DEFAULT, f"{DEFAULT}+{FILL}", all_frames_filled, rule, None, fills=True)
    scorer = None
    if backbone.default_scorer:
        with suppress(UsageError):  # A learned scorer fits one model's weights only.
            scorer = load_scorer(backbone.default_scorer, backbone, seed)
    if scorer and block is not None and scorer.block not in (None, block):
        scorer = None
    if rule is None:
        return joined(DEFAULT, scorer)
    plan = partial(whole_frames_first, scores=bool(scorer))
    return Method(
        DEFAULT, _identity(scorer, DEFAULT, backbone.default_frame_rule), plan, rule, scorer
    )


def _identity(scorer: TokenScorer | None, *others: str | None) -> str:
    return "+".join(filter(None, [*others, scorer.identity if scorer else None]))
