"""From what subtitles show to what was said: each line once, with its speaker."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from vidsift.words.cue import Cue
from vidsift.words.subtitle_formats.subtitle import Subtitle

# Brackets alone do not make a sound: `[x for x in names]` and `[dependencies]` were said.
_SOUND = re.compile(
    r"\b(?:m[uú][sz]i[ckq]\w*|muzy\w+|müzik|музык\w+|音[楽乐樂]|음악|संगीत|موسيقى|singing|hum(?:s|ming)"
    r"|ap+laus\w*|applaud\w*|аплодисменты|拍手|掌[声聲]|박수|clap\w*|cheer\w*|beifall"
    r"|laugh\w*|chuckl\w+|giggl\w+|gelächter|lacht?|lachen|rires?|ris[ao]s|смех|笑い?|웃음"
    r"|silence|silencio|stille|pause|blank_audio|no (?:audio|speech)|foreign|noises?|sounds?"
    r"|inaudible|indistinct\w*|unintelligible|crosstalk|chatter\w*|(?:cough|sigh|gasp|groan|grunt"
    r"|scream|sob|sniff|beep|buzz|knock|slam|creak|bark|rumbl|whistl|click|tick|chim)(?:e?s|b?ing)"
    r"|clears throat|footsteps|thunder|rings|ringing|door \w+|speaking \w+)\b",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"\[([^\W\d]|[ ,'-]){1,60}\]|\((?:music|applause|laughter|laughs|silence)\)", re.I
)
_CODE = re.compile(r"\bfor \w+ in\b")
_NO_WORDS = re.compile(r"[♪♫\s>-]*")
_NAMED = re.compile(r"([^\W\d_][^:!?<>]{0,59}): +(\S.*)")
_NAMED_SHARE = 0.75  # of the cues; Zoom gives no name where it does not know who speaks
_MOST_NAME_WORDS = 6

_ROLLING_SHARE = 0.25  # of the cues; with fewer, a repeated line was really said twice
_ROLLING_PAUSE = 0.5
_LETTERS_A_SECOND = 15


def to_cues(subtitles: Iterable[Subtitle], *, is_meeting: bool = False) -> list[Cue]:
    """Put them in order, without notes such as `[Music]`.

    `is_meeting` says that a name before a colon is the speaker's even if it comes only once.
    """
    distinct = dict.fromkeys(each for each in subtitles if each.lines)  # ASS draws text in layers
    ordered = sorted(distinct, key=lambda each: each.start)
    cues = [cue for cue in _without_rolling(ordered) if not _is_only_sound(cue.text)]
    next_starts = [*(cue.start for cue in cues[1:]), math.inf]
    return _with_speakers(list(map(_with_length, cues, next_starts)), is_meeting)


def _is_only_sound(text: str) -> bool:
    def unless_sound(note: re.Match[str]) -> str:
        return "" if _SOUND.search(note[0]) and not _CODE.search(note[0]) else note[0]

    return bool(_NO_WORDS.fullmatch(_NOTE.sub(unless_sound, text)))


def _with_speakers(cues: list[Cue], is_meeting: bool) -> list[Cue]:
    """Zoom writes `Name: text`. So does a person in `Step one: ...`, but not in most cues."""
    matches = (None if cue.speaker else _NAMED.fullmatch(cue.text) for cue in cues)
    named = [m if m and len(m[1].split()) <= _MOST_NAME_WORDS else None for m in matches]
    names = [each[1] for each in named if each]
    do_names_recur = len(names) >= _NAMED_SHARE * len(cues) and len(set(names)) < len(names)
    if not (is_meeting or do_names_recur):
        return cues
    return [
        replace(cue, speaker=each[1].strip(), text=each[2]) if each else cue
        for cue, each in zip(cues, named, strict=True)
    ]


def _with_length(cue: Cue, next_start: float) -> Cue:
    """A cue whose end is mistyped or missing lasts as long as it takes to say."""
    if cue.end > cue.start:
        return cue
    end = cue.start + len(cue.text) / _LETTERS_A_SECOND
    return replace(cue, end=min(next_start, end) if next_start > cue.start else end)


def _without_rolling(subtitles: list[Subtitle]) -> Iterator[Cue]:
    """Automatic captions show a line again above the next one, or grow word by word."""
    fresh = [_new_text(*pair) for pair in pairwise(subtitles)]
    whole = [" ".join(each.lines) for each in subtitles]
    rolled = sum(new not in ("", text) for new, text in zip(fresh, whole[1:], strict=True))
    scrolled = sum(len(b.lines) > 1 and b.lines[0] == a.lines[-1] for a, b in pairwise(subtitles))
    is_rolling = (rolled > 1 or scrolled > 0) and rolled >= _ROLLING_SHARE * len(fresh)
    held: Cue | None = None
    for each, text in zip(subtitles, whole[:1] + fresh if is_rolling else whole, strict=True):
        if text:
            yield from [held] if held else []
            held = Cue(each.start, each.end, text, each.speaker)
        elif held:
            held = replace(held, end=max(held.end, each.end))
    yield from [held] if held else []


def _new_text(earlier: Subtitle, later: Subtitle) -> str:
    text = " ".join(later.lines)
    if later.start - earlier.end <= _ROLLING_PAUSE and later.speaker == earlier.speaker:
        for first in range(max(0, len(earlier.lines) - 4), len(earlier.lines)):
            if f"{text} ".startswith(shown := " ".join(earlier.lines[first:]) + " "):
                return text[len(shown) :]
    return text
