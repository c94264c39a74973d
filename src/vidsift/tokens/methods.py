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
    LITE,
    RESIZE,
    TOME,
    check_scorer,
    is_released,
    scorer_parts,
    without_rules,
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
    released, name = is_released(name), without_rules(name)

    def scorer_named(part: str) -> TokenScorer:
        # Only the first release's weights can choose before block 0.
        is_old = part == LITE and (released or block == 0)
        source = str(backbone.released_scorer) if is_old else part
        return load_scorer(source, backbone, seed)

    if name == DEFAULT:
        return _default(backbone, block, scorer_named, fills=backbone.can_fill and not released)
    parts = scorer_parts(name)
    rules = [part for part in parts if part in FRAME_RULES]
    scorers = [part for part in parts if part not in (*FRAME_RULES, RESIZE, FILL)]
    if max(len(rules), len(scorers)) > 1 or len(set(parts)) < len(parts) or DEFAULT in parts:
        raise UsageError(f"{name!r} may join one frame rule, resize and one token scorer")
    if FILL in parts and not backbone.can_fill:
        raise UsageError(f"only SmolVLM's pictures can be filled, not a {backbone.family} model's")
    scorer = scorer_named(scorers[0]) if scorers and TOME not in scorers else None
    if FILL in parts and scorer and (scorer.block or scorer.keeps_first_step):
        raise UsageError(
            f"{scorers[0]} chooses after the vision tower, so it leaves nothing to fill"
        )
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
    scores = bool(scorer) or merges or (fills and not resizes)
    plan = partial(equal_shares, drops_steps=bool(rule), resizes=resizes, scores=scores)
    identity = _identity(scorer, rule, RESIZE * resizes, FILL * fills, TOME * merges)
    frame_rule = load_frame_rule(rule) if rule else None
    return Method(name, identity, plan, frame_rule, scorer, fills, merges)


def _default(
    backbone: Backbone, block: int | None, scorer_named: Callable[[str], TokenScorer], fills: bool
) -> Method:
    rule = load_frame_rule(backbone.default_frame_rule) if backbone.default_frame_rule else None
    if fills:
        return Method(DEFAULT, f"{DEFAULT}+{FILL}", all_frames_filled, rule, None, fills)
    scorer = None
    with suppress(UsageError):  # a learned scorer fits one model's weights only
        scorer = scorer_named(backbone.default_scorer)
    if scorer and block is not None and scorer.block not in (None, block):
        scorer = None
    if rule is None:
        return joined(DEFAULT, scorer)
    plan = partial(whole_frames_first, scores=bool(scorer), shrinks=backbone.feeds_a_prompt)
    return Method(DEFAULT, _identity(scorer, DEFAULT), plan, rule, scorer)


def _identity(scorer: TokenScorer | None, *others: str | None) -> str:
    return "+".join(filter(None, [*others, scorer.identity if scorer else None]))
