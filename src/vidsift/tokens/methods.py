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
    LITE,
    RESIZE,
    check_scorer,
    scorer_parts,
)
from vidsift.tokens.plans import Plan, equal_shares, whole_frames_first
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


def read_method(name: str, backbone: Backbone, block: int | None, seed: int) -> Method:
    """`name` is `default`, or up to three ways to save, joined by `+`."""
    if name == DEFAULT:
        return _default(backbone, block, seed)
    check_scorer(name, CAPTION_SCORERS if backbone.feeds_a_prompt else CLASSIFY_SCORERS)
    parts = scorer_parts(name)
    rules = [part for part in parts if part in FRAME_RULES]
    scorers = [part for part in parts if part not in (*FRAME_RULES, RESIZE)]
    if max(len(rules), parts.count(RESIZE), len(scorers)) > 1 or DEFAULT in parts:
        raise UsageError(f"{name!r} may join one frame rule, resize and one token scorer")
    scorer = load_scorer(scorers[0], backbone, seed) if scorers else None
    return joined(name, scorer, rules[0] if rules else None, RESIZE in parts)


def joined(
    name: str, scorer: TokenScorer | None, rule: str | None = None, resizes: bool = False
) -> Method:
    """Return the method whose parts each save the same factor."""
    plan = partial(equal_shares, drops_steps=bool(rule), resizes=resizes, scores=bool(scorer))
    identity = _identity(scorer, rule, RESIZE if resizes else None)
    return Method(name, identity, plan, load_frame_rule(rule) if rule else None, scorer)


def _default(backbone: Backbone, block: int | None, seed: int) -> Method:
    scorer = None
    if not (block and backbone.default_scorer == LITE):  # the shipped ones learnt on block 0
        with suppress(UsageError):  # a learned scorer fits one model's weights only
            scorer = load_scorer(backbone.default_scorer, backbone, seed)
    if backbone.default_frame_rule is None:
        return joined(DEFAULT, scorer)
    plan = partial(whole_frames_first, scores=bool(scorer), shrinks=backbone.feeds_a_prompt)
    rule = load_frame_rule(backbone.default_frame_rule)
    return Method(DEFAULT, _identity(scorer, DEFAULT), plan, rule, scorer)


def _identity(scorer: TokenScorer | None, *others: str | None) -> str:
    return "+".join(filter(None, [*others, scorer.identity if scorer else None]))
