"""Find a video's subtitle files: `talk.srt`, `talk.mp4.de.forced.ass` or `Subs/2_English.srt`."""

from __future__ import annotations

import os
import re
import time
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from vidsift.datasets.files import is_video_name
from vidsift.storage import is_stored_remotely, remote_errors, remote_path
from vidsift.urls import is_url
from vidsift.words.languages import language_code
from vidsift.words.subtitle_formats import SUFFIXES

_FLAGS = {
    **{flag: flag for flag in ("forced", "foreign", "sdh", "cc", "default", "auto", "orig", "und")},
    **{"commentary": "comment", "signs": "forced", "transcript": "meeting"},
}
# Many short words, such as `to` and `ml`, are the code of some language. Where a name could be
# another video's, only these count.
_COMMON_LANGUAGES = set(
    "ar bg bn ca cs da de el en es fa fi fr he hi hr hu id it ja ko nl no pl pt ro ru sk sr sv "  # noqa: SIM905
    "ta te th tr uk ur vi zh".split()
)
_LANGUAGE_TAG = re.compile(r"[a-z]+([-_]([a-z]{2}|\d{3}|han[st]|latn|cyrl|orig|auto|sdh|forced))*")
_OTHER_PART = re.compile(r"(part|pt|cd|dis[ck]|ep?|s\d+e)?[-_]?\d+|part|trailer|sample")
_ZOOM_VIDEO = re.compile(r"(gmt\d{8}-\d{6}.*?)(_(as|avo|gvo|gallery))*_\d+x\d+")
_SUBFOLDERS = "subs", "sub", "subtitles", "captions"
_SETTLED_SECONDS = 3  # a folder's time of change can be this coarse


class Sidecar(NamedTuple):
    path: str
    language: str | None
    flags: frozenset[str]


class _Listing:
    """A folder's names, to be looked up in any letter case."""

    def __init__(self, folder: str, names: list[str]) -> None:
        self.folder = folder
        self._names = sorted((_folded(name), name) for name in names)
        self.videos = [name for name in names if is_video_name(name)]

    def starting_with(self, start: str) -> Iterator[str]:
        for at in range(bisect_left(self._names, (start,)), len(self._names)):
            if not self._names[at][0].startswith(start):
                return
            yield self._names[at][1]

    def subfolders(self, *names: str) -> Iterator[_Listing]:
        for name in names:
            for found in self.starting_with(name):
                if _folded(found) == name:
                    yield _list(os.path.join(self.folder, found))


def find_sidecars(video: object) -> list[Sidecar]:
    """A web server has no listing, so nothing is looked for beside an http(s) URL."""
    if not isinstance(video, str | os.PathLike) or is_url(video):
        return []
    folder, name = os.path.split(os.fspath(video))
    beside = _list(folder)
    found = list(_named_after(name, beside, beside))
    for subfolder in beside.subfolders(*_SUBFOLDERS):
        found += _named_after(name, subfolder, beside)
        for own in subfolder.subfolders(_folded(_stem(name))):
            found += _named_by_language(own)
        if beside.videos == [name]:
            found += _named_by_language(subfolder)
    return sorted(dict.fromkeys(found), key=lambda each: SUFFIXES.index(_suffix(each.path)))


def named_sidecar(path: str) -> Sidecar:
    """Take the language from the name of a file that the user gave."""
    tags = os.path.basename(path).lower().split(".")[1:-1][-2:]
    languages = [code for tag in tags if (code := language_code(tag))]
    flags = frozenset(_FLAGS[tag] for tag in tags if tag in _FLAGS)
    return Sidecar(path, next(iter(languages), None), flags)


def _named_after(video: str, listing: _Listing, beside: _Listing) -> Iterator[Sidecar]:
    stem = _folded(_stem(video))
    zoom = _ZOOM_VIDEO.fullmatch(stem)  # Its videos add their view and size to the meeting's name.
    for start in (stem, zoom[1]) if zoom else (stem,):
        recordings = (n for n in beside.starting_with(start) if is_video_name(n, sound=True))
        others = set(map(_stem, recordings)) - {_stem(video)}
        # `talk.de.srt` belongs to `talk.de.mp4` if there is one, and `Talk.srt` to `Talk.mp4`.
        longer = tuple(f"{each}." for each in map(_folded, others) if each not in (start, stem))
        respelt = tuple(each for each in others if _folded(each) == stem)
        for name in listing.starting_with(start):
            base = _folded(_stem(name))
            is_taken = f"{base}.".startswith(longer) or name.startswith(respelt)
            if _suffix(name) in SUFFIXES and not is_taken:
                tags = base.removeprefix(start).removeprefix(_suffix(video))
                if not tags or tags[0] in "._- ":
                    yield from filter(None, [_tagged(os.path.join(listing.folder, name), tags)])


def _named_by_language(listing: _Listing) -> Iterator[Sidecar]:
    """The largest comes first, since forced subtitles have the same name here as whole ones."""
    names = (name for name in listing.starting_with("") if _suffix(name) in SUFFIXES)
    paths = [os.path.join(listing.folder, name) for name in names]
    with suppress(OSError):
        paths = sorted(paths, key=os.path.getsize, reverse=True)
    for path in paths:
        tags = re.sub(r"^\d+[-_. ]", "", _folded(_stem(os.path.basename(path))))
        yield from filter(None, [_tagged(path, f" {tags}")])


def _tagged(path: str, tags: str) -> Sidecar | None:
    """Return None if the tags may name another video, as `.part2` and `-to-python` do.

    After a dot, a title may stand beside the language, as in `.subgen.medium.en`.
    """
    is_dotted = tags.startswith(".")
    tags = re.sub(r" \(([a-z]{2})\)", r"-\1", tags)  # `English (US)`
    language, flags = None, set()
    for tag in filter(None, (tag.strip("()[],-_") for tag in re.split(r"[. ]", tags))):
        is_plain = _LANGUAGE_TAG.fullmatch(tag)
        code = language_code(tag) if is_plain or is_dotted else None
        if tag in _FLAGS:
            flags.add(_FLAGS[tag])
        elif language and tag == "hi":  # after a language, it means "hearing impaired"
            flags.add("sdh")
        elif code in _COMMON_LANGUAGES and language not in _COMMON_LANGUAGES:
            flags |= {"titled"} if language else set()
            language = code
            flags |= {_FLAGS[part] for part in re.split("[-_]", tag) if part in _FLAGS}  # `en-orig`
        elif code and is_plain and is_dotted and not language:
            language = code
        elif is_dotted and (language or not _OTHER_PART.fullmatch(tag)):
            flags.add("titled")
        else:
            return None
    if "titled" in flags and language not in _COMMON_LANGUAGES:
        return None
    return Sidecar(path, language, frozenset(flags))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _list(folder: str) -> _Listing:
    try:
        if is_stored_remotely(folder):
            with remote_errors():
                system, path = remote_path(folder)
                names = [name.rpartition("/")[2] for name in system.ls(path, detail=False)]
                return _Listing(folder, names)
        changed = os.stat(absolute := os.path.abspath(folder)).st_mtime
        if time.time() - changed > _SETTLED_SECONDS:
            return _settled(folder, absolute, changed)
        return _Listing(folder, os.listdir(absolute))
    except (OSError, ValueError):
        return _Listing(folder, [])


@lru_cache(maxsize=16)
def _settled(folder: str, absolute: str, changed: float) -> _Listing:
    """Listing a folder once for each of its videos would take quadratic time."""
    return _Listing(folder, os.listdir(absolute))
