"""One code a language, however a file name, a track or a user spells it."""

from __future__ import annotations

import re
from functools import cache
from importlib.util import find_spec
from typing import Any

from vidsift.errors import UsageError

_NAMES = {
    **{"arabic": "ar", "chinese": "zh", "czech": "cs", "danish": "da", "dutch": "nl"},
    **{"english": "en", "finnish": "fi", "french": "fr", "german": "de", "greek": "el"},
    **{"hebrew": "he", "hindi": "hi", "indonesian": "id", "italian": "it", "japanese": "ja"},
    **{"korean": "ko", "norwegian": "no", "polish": "pl", "portuguese": "pt", "russian": "ru"},
    **{"spanish": "es", "swedish": "sv", "turkish": "tr", "ukrainian": "uk", "vietnamese": "vi"},
}
_SAME_SPEECH = {"nb": "no", "fil": "tl"}
# Most words of three letters, such as `old` and `new`, are also the code of some small language.
_THREE_LETTER_CODES = "haw", "yue"
_TRADITIONAL_CHINESE = "zh-Hant"
_OPENCC_CONVERSIONS = {"zh": "t2s", _TRADITIONAL_CHINESE: "s2tw", "yue": "s2hk"}


def language_code(tag: str | None) -> str | None:
    """Return `de` for `de-AT`, `ger`, `deu` or `German`, and None for what names no language."""
    primary = re.split(r"[-_ ]", (tag or "").strip().lower())[0]
    if primary in _NAMES:
        return _NAMES[primary]
    if not re.fullmatch("[a-z]{2,3}", primary) or primary == "und":
        return None
    if primary in (*_NAMES.values(), *_THREE_LETTER_CODES):
        return primary
    import langcodes

    if not langcodes.tag_is_valid(primary):
        return None
    code = langcodes.standardize_tag(primary, macro=True).partition("-")[0]
    code = _SAME_SPEECH.get(code, code)
    return code if len(code) == 2 else None


def check_language(tag: str | None) -> str | None:
    """Return the language's code, with its script if that is not the usual one."""
    if tag is None or tag == "auto":
        return None
    if not isinstance(tag, str) or not (code := language_code(tag)):
        raise UsageError(f"{tag!r} is not a language: give a code such as en, de or hi")
    details = set(re.split(r"[-_ ]", tag.lower()))
    is_traditional = details & {"hant", "tw", "hk", "mo"} and "hans" not in details
    return _TRADITIONAL_CHINESE if code == "zh" and is_traditional else code


def in_one_script(text: str, language: str | None) -> str:
    """Recognisers write Chinese in both its scripts, and change from one to the other at will."""
    if language not in _OPENCC_CONVERSIONS or not find_spec("opencc"):  # not on every platform
        return text
    return str(_converter(_OPENCC_CONVERSIONS[language]).convert(text))


@cache
def _converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)
