"""One code a language, however a file name, a track or a user spells it."""

from __future__ import annotations

import re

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
_LATIN_CODE_PAGES = {
    **dict.fromkeys(("bs", "cs", "hr", "hu", "pl", "ro", "sk", "sl", "sq", "sr"), "cp1250"),
    **dict.fromkeys(("az", "tr"), "cp1254"),
    **dict.fromkeys(("et", "lt", "lv"), "cp1257"),
}


def latin_code_page(language: str | None) -> str:
    """Return the one that Windows saves this language in. Their bytes do not tell them apart."""
    return _LATIN_CODE_PAGES.get(language or "", "cp1252")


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
    if tag is None or tag == "auto":
        return None
    if not isinstance(tag, str) or not (code := language_code(tag)):
        raise UsageError(f"{tag!r} is not a language: give a code such as en, de or hi")
    return code
