"""The parts of a URL that are secret. A request uses them, and nothing stores or prints them."""

from __future__ import annotations

import re
from urllib.parse import quote, unquote, unquote_plus

# A password may hold a slash that nobody escaped. It is then told from a port by its letters.
_USER_PART = re.compile(
    r"(?<=://)(?:[^\s/?#]*@|[^\s/?#:\[]*:(?!\d*(?:[/?#\s]|$))[^\s@]{1,256}@)",
)
_AZURE_CONTAINER = re.compile(r"(?:az|abfss?|wasbs?)://[^:]*@", re.IGNORECASE)
_FIELDS_IN_TEXT = re.compile(r"""[?#][^\s"<>]*""")
_CLOSING_MARKS = ".,:;!')]}"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(token|secret|passw(or)?d|passphrase|signature|credential)s?"
    r"|(?!don|hoc|joc|mon|tur|whis).*keys?"
    r"|.*auth(ori[sz]ation|entication|code)?|sig|pass|pwd|jwt|hmac"
)
_SIGNING_FIELD = re.compile(r"x-(amz|goog)-.*|googleaccessid|awsaccesskeyid")
# These are ordinary names, so they count only beside a signature. They change when it is renewed.
_BESIDE_A_SIGNATURE = {"expires", "policy", "hash-algorithm", "keyname", "urlprefix"}
_BESIDE_AZURES_SIGNATURE = {
    *("sv", "ss", "srt", "sr", "sp", "st", "se", "si", "sip", "spr", "sdd", "ses", "scid"),
    *("skoid", "sktid", "skt", "ske", "sks", "skv", "skdutid", "saoid", "suoid", "sduoid"),
}


def is_url(video: object) -> bool:
    return isinstance(video, str) and video.lower().startswith(("http://", "https://"))


def public_name(name: str) -> str:
    """Return one URL without its secrets, or a path as it is.

    A URL whose signature was renewed keeps its public name.
    """
    if not re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", name):
        return name
    address, fields = re.split(r"(?=[?#])|\Z", _without_user_parts(name), maxsplit=1)
    return address + _public_fields(fields)


def without_secrets(text: str) -> str:
    """Remove the secrets of every URL inside a text, such as an error's message."""
    if "://" not in text:
        return text

    def clean(found: re.Match[str]) -> str:
        fields = found[0].rstrip(_CLOSING_MARKS)
        return _public_fields(fields) + found[0][len(fields) :]

    # A URL as typed may hold spaces, so any fields after its start are taken to be its own.
    before, mark, rest = _without_user_parts(text).partition("://")
    return before + mark + _FIELDS_IN_TEXT.sub(clean, rest)


def _without_user_parts(text: str) -> str:
    def clean(found: re.Match[str]) -> str:
        start = max(0, found.start() - len("abfss://"))
        return found[0] if _AZURE_CONTAINER.search(text, start, found.end()) else ""

    return _USER_PART.sub(clean, text)


def _public_fields(fields: str) -> str:
    """`fields` is a query, a fragment or both, each with its leading mark."""
    query, mark, fragment = fields.partition("#")
    return _public_part(query) + _public_part(mark + fragment)


def _public_part(part: str) -> str:
    fields = [field.partition("=") for field in part[1:].split("&")]
    names = {unquote_plus(name) for name, equals, _ in fields if equals}
    secret = {name.lower() for name in names if _is_secret(name)}
    if secret:
        secret |= _BESIDE_A_SIGNATURE | (_BESIDE_AZURES_SIGNATURE if "sig" in secret else set())
    kept = [
        name + equals + _public_value(value)
        for name, equals, value in fields
        if unquote_plus(name).lower() not in secret
    ]
    return part[:1] + "&".join(kept) if kept else ""


def _is_secret(name: str) -> bool:
    words = (word.lower() for word in _WORD.findall(name))
    return bool(_SIGNING_FIELD.fullmatch(name.lower())) or any(map(_SECRET_WORD.fullmatch, words))


def _public_value(value: str) -> str:
    """A proxy's URL carries another URL as a value."""
    inner = unquote(value)
    if inner.count("://") > 4:  # Nobody nests so many, and each would cost a level of recursion.
        return ""
    return value if (public := public_name(inner)) == inner else quote(public, safe="")
