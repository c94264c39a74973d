"""The rules that keep whole frames. A new one is a file with `choose_steps`, and a line here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from vidsift.tokens.arrays import Integers
    from vidsift.tokens.sequence import Tokens

# It takes the tokens, the number of steps to keep, and the frames' ranking if there is one.
# It returns the rising (clips, count) steps.
FrameRule: TypeAlias = Callable[["Tokens", int, Sequence[int]], "Integers"]


class FrameRuleEntry(NamedTuple):
    module: str
    summary: str
    commands: tuple[str, ...] = ("classify", "caption")


FRAME_RULES = {
    "frames": FrameRuleEntry("even", "evenly spaced whole frames"),
    "best": FrameRuleEntry("best", "the selector's best whole frames, repeats last", ("caption",)),
}


def load_frame_rule(name: str) -> FrameRule:
    rule: FrameRule = import_module(f"{__name__}.{FRAME_RULES[name].module}").choose_steps
    return rule
