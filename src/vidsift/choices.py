"""What to say when a user's word is none of the choices."""

from __future__ import annotations

from collections.abc import Iterable

_LEAST_SIMILARITY = 0.7


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """Return the end of an error message, `; did you mean X?`, or nothing if no choice is near."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(str(word).casefold(), by_folded, 1, _LEAST_SIMILARITY)
    return f"; did you mean {by_folded[near[0]]}?" if near else ""
