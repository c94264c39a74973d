"""The parts of a URL that are secret. A request uses them, and nothing stores or prints them.

Hiding a part does not make two URLs one video, since a secret may be what names the video. So a URL
has a `public_name`, to show, and an `identity`, to hash.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from urllib.parse import quote, unquote, unquote_plus

REDACTED = "REDACTED"  # stands for a secret in a path

# Given the fields of a query, by their decoded names and values, return the names to leave out.
_FieldRule = Callable[[list[tuple[str, str]]], set[str]]

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# A password may hold a slash that nobody escaped. It is then told from a port by its letters.
_USER_PART = re.compile(
    r"(?<=://)(?:[^\s/?#]*@|[^\s/?#:\[]*:(?!\d*(?:[/?#\s]|$))[^\s@]{1,256}@)",
)
_AZURE_CONTAINER = re.compile(r"(?:az|abfss?|wasbs?)://[^:]*@", re.IGNORECASE)
_FIELDS_IN_TEXT = re.compile(r"""[?#][^\s"<>]*""")
_PATH_IN_TEXT = re.compile(r"""(?<=://)([^\s"<>?#/]*)([^\s"<>?#]*)""")
_CLOSING_MARKS = ".,:;!')]}"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEY_WORD = re.compile(r"(?!don|hoc|joc|mon|tur|whis).*keys?")
_SECRET_WORD = re.compile(
    r".*(token|secret|passw(or)?d|passphrase|signature|credential)s?"
    r"|.*auth(ori[sz]ation|entication|code)?|sig|pass|pwd|jwt|hmac"
    f"|{_KEY_WORD.pattern}"
)
_CLOUD_FIELD = re.compile(r"x-(amz|goog)-.*|googleaccessid|awsaccesskeyid")
_SIGNATURES = {"signature", "sig", "key-pair-id", "ossaccesskeyid"}
_AKAMAI_TOKENS = {"hdnts", "hdnea", "hdntl", "__token__"}
_DISCORD_SIGNATURE = {"ex", "is", "hm"}
_PASSWORDS = {"password", "passwd", "passphrase", "pwd"}
# These are ordinary names, so they count only beside a signature. They change when it is renewed.
_BESIDE_A_SIGNATURE = {"expires", "policy", "hash-algorithm", "keyname", "urlprefix"}
_BESIDE_AZURES_SIGNATURE = {
    *("sv", "ss", "srt", "sr", "sp", "st", "se", "si", "sip", "spr", "sdd", "ses", "scid"),
    *("skoid", "sktid", "skt", "ske", "sks", "skv", "skdutid", "saoid", "suoid", "sduoid"),
}

# A field with one of these words in its name holds an id, however random it looks.
_ID_WORD = re.compile(r".*ids?|v|(file|object)?name|file|path|video|clip|asset|list|version")
# These hold a secret on some services, and a language or a course's number on others.
_DOUBTFUL_WORD = re.compile(r"code|hm|md|hash|sign|mac|otp|nonce|ticket|.*sess(ion)?(id)?|sid")
_FILE_NAME = re.compile(r".+\.(mp4|m4v|mov|mkv|webm|avi|m?ts|mpe?g|flv|wmv|ogv|gif|3gp)", re.I)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_TOKEN = re.compile(
    r"(?<![\w-])eyJ[\w-]{5,}\.[\w-]{2,}\.[\w-]*"  # a JSON Web Token
    r"|(?:(?<=bot)|(?<!\w))\d{5,}(?::|%3[Aa])[\w-]{20,}"  # a Telegram bot's
    r"|(?<![\w-])(?:gh[pousr]_|hf_|sk-|[sr]k_live_|AIza)[A-Za-z0-9]{20}[\w-]*"
    r"|(?<![\w-])(?:xox[abprs]-\d|glpat-|github_pat_|sk-(?:proj|ant)-)[\w-]{20,}",
    re.ASCII,
)
_FIELD_IN_PATH = re.compile(r"(?<=[/;,~&])([\w-]+)=([^/;&]+)")
_SHORTEST_DOUBTFUL, _SHORTEST_IN_FIELD = 8, 16
_SHORTEST_IN_PATH = 40  # the ids of Google Drive have 33 letters, and other services' have fewer


def is_url(video: object) -> bool:
    return isinstance(video, str) and video.lower().startswith(("http://", "https://"))


def public_name(name: str) -> str:
    """Return one URL without its secrets, or a path as it is.

    A secret is known by its field's name, or by its shape.
    """
    if not _SCHEME.match(name):
        return name
    address, fields = _split(_without_user_parts(name))
    # In a bucket, the path is only an object's name.
    address = _public_paths(address) if is_url(name) else address
    return address + _without(fields, _secrets, public_name)


def identity(url: str) -> str:
    """Return a URL without its signature and its password, which never name a video.

    It may still hold secrets, so store only its hash.
    """
    if not is_url(url):
        return public_name(url)
    address, fields = _split(_USER_PART.sub(lambda user: re.sub(":.*@", "@", user[0]), url, 1))
    return address + _without(fields, _signing_fields, identity)


def without_named_secrets(url: str) -> str:
    """Return a URL without the secrets that their names give away. Journals of 0.2.0 hash this."""
    if not _SCHEME.match(url):
        return url
    address, fields = _split(_without_user_parts(url))
    return address + _without(fields, _named_secrets, without_named_secrets)


def has_key_field(url: str) -> bool:
    """A field such as `key` holds a credential on some services, and a video's name on others."""
    names = re.findall(r"[?&#]([^?&#=]*)=", identity(url))
    return any(_has_word(unquote_plus(name), _KEY_WORD) for name in names)


def without_secrets(text: str) -> str:
    """Remove the secrets of every URL inside a text, such as an error's message."""
    if "://" not in text:
        return text

    def clean(found: re.Match[str]) -> str:
        fields = found[0].rstrip(_CLOSING_MARKS)
        return _without(fields, _secrets, public_name) + found[0][len(fields) :]

    # A URL as typed may hold spaces, so any fields after its start are taken to be its own.
    before, mark, rest = _without_user_parts(text).partition("://")
    return before + _public_paths(mark + _FIELDS_IN_TEXT.sub(clean, rest))


def _split(url: str) -> list[str]:
    """Return the address, and the query and the fragment with their leading marks."""
    return re.split(r"(?=[?#])|\Z", url, maxsplit=1)


def _without_user_parts(text: str) -> str:
    def clean(found: re.Match[str]) -> str:
        start = max(0, found.start() - len("abfss://"))
        return found[0] if _AZURE_CONTAINER.search(text, start, found.end()) else ""

    return _USER_PART.sub(clean, text)


def _without(fields: str, rule: _FieldRule, for_nested: Callable[[str], str]) -> str:
    """Apply a rule to a query and a fragment. A proxy's URL carries another URL as a value."""

    def cleaned(value: str) -> str:
        inner = unquote(value)
        if inner.count("://") > 4:  # Nobody nests so many, and each would cost a recursion.
            return ""
        return value if (clean := for_nested(inner)) == inner else quote(clean, safe="")

    def filtered(part: str) -> str:
        split = [field.partition("=") for field in part[1:].split("&")]
        dropped = rule([(unquote_plus(n), unquote(value)) for n, equals, value in split if equals])
        kept = [
            name + equals + cleaned(value)
            for name, equals, value in split
            if unquote_plus(name).lower() not in dropped
            and (equals or rule is not _secrets or not _is_secret("", unquote(name)))
        ]
        return part[:1] + "&".join(kept) if kept else ""

    query, mark, fragment = fields.partition("#")
    return filtered(query) + filtered(mark + fragment)


def _with_companions(names: set[str]) -> set[str]:
    azure = _BESIDE_AZURES_SIGNATURE if "sig" in names else set()
    return names and names | _BESIDE_A_SIGNATURE | azure


def _signing_fields(fields: list[tuple[str, str]]) -> set[str]:
    names = {name.lower() for name, _ in fields}
    signing = set(filter(_CLOUD_FIELD.fullmatch, names)) | names & (_SIGNATURES | _AKAMAI_TOKENS)
    discord = _DISCORD_SIGNATURE if names >= _DISCORD_SIGNATURE else set()
    return _with_companions(signing) | discord | _PASSWORDS


def _named_secrets(fields: list[tuple[str, str]]) -> set[str]:
    return _with_companions({name.lower() for name, _ in fields if _has_secret_name(name)})


def _secrets(fields: list[tuple[str, str]]) -> set[str]:
    secrets = {name.lower() for name, value in fields if _is_secret(name, value)}
    return _with_companions(secrets) | _signing_fields(fields)


def _has_word(name: str, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word.lower()) for word in _WORD.findall(name))


def _has_secret_name(name: str) -> bool:
    return bool(_CLOUD_FIELD.fullmatch(name.lower())) or _has_word(name, _SECRET_WORD)


def _is_secret(name: str, value: str) -> bool:
    if _has_secret_name(name):
        return not (_has_word(name, _KEY_WORD) and _FILE_NAME.fullmatch(value))
    if _SCHEME.match(value):  # It is cleaned as a URL of its own.
        return False
    if _TOKEN.search(value) or "hmac=" in value:
        return True
    if _has_word(name, _DOUBTFUL_WORD):
        return len(value) >= _SHORTEST_DOUBTFUL and not re.fullmatch("[a-z]+([ _-][a-z]+)+", value)
    if _has_word(name, _ID_WORD) or _UUID.fullmatch(value) or _FILE_NAME.fullmatch(value):
        return False
    is_hex = re.fullmatch(r"(?=.*[a-f])[0-9a-f]+", value, re.IGNORECASE)
    return len(value) >= _SHORTEST_IN_FIELD and bool(is_hex or _looks_random(value))


def _looks_random(text: str) -> bool:
    """Random text has few separators, and switches between small letters, capitals and digits.

    A name such as `Week3-LinearAlgebra` has more separators, fewer switches or whole words.
    """
    if not re.fullmatch(r"[\w+/=~.-]+", text, re.ASCII):
        return False
    runs = re.findall(r"[A-Za-z0-9]+", text)
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", text)
    in_words = sum(map(len, re.findall(r"[A-Z][a-z]{3,}|\d{6,}", text)))
    separators, switches = len(runs) - 1, len(pieces) - len(runs)
    return separators <= len(text) / 8 and switches >= len(text) / 6 and in_words < len(text) / 2


def _public_paths(text: str) -> str:
    def clean_field(found: re.Match[str]) -> str:
        name, value = found[1], found[2].rstrip(_CLOSING_MARKS)
        is_secret = name.lower() in _AKAMAI_TOKENS or _is_secret(name, unquote(value))
        return f"{name}={REDACTED}{found[2][len(value) :]}" if is_secret else found[0]

    def clean_run(found: re.Match[str]) -> str:
        is_mixed_case = found[0] not in (found[0].lower(), found[0].upper())  # unlike a checksum
        return REDACTED if is_mixed_case and _looks_random(found[0]) else found[0]

    def clean_path(found: re.Match[str]) -> str:
        path = _FIELD_IN_PATH.sub(clean_field, found[2])
        return found[1] + re.sub(rf"[\w-]{{{_SHORTEST_IN_PATH},}}", clean_run, path)

    return _PATH_IN_TEXT.sub(clean_path, _TOKEN.sub(REDACTED, text))
