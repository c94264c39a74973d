"""Choose among a video's subtitle files and tracks, and read the best."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from vidsift.errors import VideoError, VidsiftError
from vidsift.urls import public_name
from vidsift.video.recording import Recording, Track
from vidsift.video.sources.source import Source
from vidsift.words.cue import Cue
from vidsift.words.languages import language_code
from vidsift.words.not_speech import is_telemetry, looks_like_descriptions
from vidsift.words.sidecars import Sidecar, find_sidecars, named_sidecar
from vidsift.words.subtitle_cues import to_cues
from vidsift.words.subtitle_formats import parse_subtitles, subtitle_text
from vidsift.words.subtitle_formats.subtitle import Parsed, Subtitle
from vidsift.words.subtitle_marks import Coverage, coverage_of, is_marked_as_descriptions
from vidsift.words.subtitle_tracks import may_hold_text, track_subtitles
from vidsift.words.transcript import Transcript

MAX_SUBTITLE_BYTES = 32 << 20
_UNNOTICED_LEAD = 0.25
_HOUR = 3600
_SLACK = 60  # seconds by which subtitles may begin before their video, or outlast it
_PARTIAL_TITLE = re.compile(r"(?<!non-)\b(forced|signs|commentary)\b", re.IGNORECASE)


class _Choice(NamedTuple):
    place: Sidecar | Track
    language: str | None
    flags: frozenset[str]


def read_named(recording: Recording, path: str, language: str | None) -> Transcript:
    """The user has chosen this file, so it is taken whatever it covers."""
    return _read_file(recording, named_sidecar(path), None)


def read_best(
    recording: Recording,
    language: str | None,
    start: float,
    end: float | None,
    may_read: Callable[[str], bool],
) -> Transcript:
    """Return a transcript whose origin is `none` if there are no subtitles that can be used."""
    sidecars = [each for each in find_sidecars(recording.location) if may_read(each.path)]
    warnings = []
    try:
        sidecars += _from_page(recording, language)
    except VideoError as error:
        warnings.append(error.message)
    for choice in _ranked(recording, sidecars, language):
        try:
            if isinstance(choice.place, Sidecar):
                found = _read_file(recording, choice.place, Coverage(start, end, language))
            else:
                found = _read_track(recording, choice.place, start, end)
        except VideoError as error:
            warnings.append(error.message)
            continue
        if found.cues or (isinstance(choice.place, Track) and (start or end)):
            return replace(found, warnings=(*warnings, *found.warnings))
    return Transcript(recording.name, warnings=tuple(warnings))


def _from_page(recording: Recording, language: str | None) -> list[Sidecar]:
    """Fetch the subtitles that a site offers with its video."""
    page = recording._source.page
    return [
        Sidecar(path, language_code(tag), frozenset(["page", "auto"] if is_automatic else ["page"]))
        for path, tag, is_automatic in (page.subtitles(language) if page else ())
    ]


def _ranked(recording: Recording, sidecars: list[Sidecar], wanted: str | None) -> list[_Choice]:
    choices = [_Choice(each, each.language, each.flags) for each in sidecars] + [
        _Choice(track, language_code(track.language), track.flags)
        for track in recording.subtitle_tracks
        if not _PARTIAL_TITLE.search(track.title)
    ]
    # Forced subtitles hold only the few lines that are in a foreign language.
    choices = [each for each in choices if not each.flags & {"forced", "foreign", "comment"}]
    sounds = [language_code(track.language) for track in recording.sound_tracks]
    spoken = sounds[0] if sounds else None
    if wanted:
        # Subtitles that name no language go with the default sound, not with a dubbed track.
        is_dubbed = wanted != spoken and wanted in sounds
        choices = [c for c in choices if c.language == wanted or not (c.language or is_dubbed)]

    def rank(choice: _Choice) -> tuple[bool, ...]:
        is_default = bool(choice.flags & {"default", "orig"})
        is_translation = bool(spoken and choice.language not in (spoken, None))
        return (
            isinstance(choice.place, Track) and not may_hold_text(choice.place),
            bool(wanted) and choice.language != wanted,
            is_translation and not is_default,
            isinstance(choice.place, Track),  # somebody put the file there, and may have mended it
            not is_default,
            choice.language not in (None, spoken),
            choice.language not in (None, "en"),
            bool(choice.flags & {"auto", "sdh", "cc", "hearing_impaired"}),
            "titled" in choice.flags,
        )

    return sorted(choices, key=rank)


def _read_file(recording: Recording, sidecar: Sidecar, wanted: Coverage | None) -> Transcript:
    """`wanted` is the speech that the file has to stand for, unless the user has named it."""
    name = recording.name if "page" in sidecar.flags else public_name(sidecar.path)
    try:
        text = _read_text(sidecar.path)
        if wanted and not text.strip():  # as after `> talk.vtt`, which makes it before we start
            return Transcript(recording.name)
        parsed = _speech_in(text)
        coverage = coverage_of(text)
        language = sidecar.language or (coverage.language if coverage else None)
        if wanted and coverage:
            # Naming a language means listening, unless the user gave the file's name that one.
            _check_coverage(coverage._replace(language=sidecar.language), wanted, recording)
        elif wanted:
            _check_is_speech(parsed.subtitles, recording)
    except VidsiftError as error:
        raise VideoError(f"cannot use {name}: {error.message}", "bad_subtitles") from None
    warnings = []
    if bad := parsed.bad_lines:
        warnings.append(f"{name}: {len(bad)} cue(s) have unreadable times, first on line {bad[0]}")
    if (at := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, at) + 1
        warnings.append(f"{name}: a letter on line {line} is unreadable: save the file as UTF-8")
    cues = to_cues(parsed.subtitles, is_meeting="meeting" in sidecar.flags)
    # A player's clock starts with the first sound or picture, and ours with the first picture.
    lead = recording.lead if recording.lead > _UNNOTICED_LEAD else 0.0
    shift = 0 if coverage else -lead - _timeline_start(cues, recording)
    cues = _shifted(cues, shift)
    return Transcript(recording.name, (*cues,), language, "subtitle_file", name, (*warnings,))


def _speech_in(text: str) -> Parsed:
    if is_marked_as_descriptions(text):
        raise VideoError("it holds descriptions from `vidsift caption`, not speech")
    if (parsed := parse_subtitles(text)) is None:
        raise VideoError("it holds no SRT, WebVTT, ASS, SBV, TTML, SAMI, SCC or LRC cues")
    if parsed.bad_lines and not parsed.has_times:
        raise VideoError(f"the times on line {parsed.bad_lines[0]} cannot be read")
    return parsed


def _check_coverage(coverage: Coverage, wanted: Coverage, recording: Recording) -> None:
    length = recording.duration
    if not coverage.covers(wanted.start, min(wanted.end or length, length)):
        cause = "it is our transcript of only a part, or was cut short"
    elif wanted.language not in (None, coverage.language):
        cause = f"it is our transcript, and its name does not say {wanted.language}"
    else:
        return
    raise VideoError(f"{cause} (--subtitles takes it all the same)")


def _check_is_speech(subtitles: list[Subtitle], recording: Recording) -> None:
    if recording.video and looks_like_descriptions(subtitles, recording.video.duration):
        cause = "it seems to hold descriptions, not speech (--subtitles takes it all the same)"
        raise VideoError(cause)
    if is_telemetry(subtitles):
        raise VideoError("it holds a camera's readings, not speech")


def _timeline_start(cues: list[Cue], recording: Recording) -> int:
    """Editors start a timeline at one hour and broadcasters at ten, and export those times."""
    if not cues:
        return 0
    first, last, length = cues[0].start, cues[-1].start, recording.duration
    hours = int((first + _SLACK) // _HOUR) * _HOUR
    is_too_late = first > length or last > length + _SLACK
    return hours if is_too_late and hours < 24 * _HOUR and first - hours < length else 0


def _read_text(path: str) -> str:
    with closing(Source(path)) as source:
        if source.size > MAX_SUBTITLE_BYTES:
            raise VideoError(f"a subtitle file is limited to {MAX_SUBTITLE_BYTES >> 20} MiB")
        data = b""
        while block := source.read_at(len(data), MAX_SUBTITLE_BYTES):
            data += block
        source.check()
    return subtitle_text(data)


def _read_track(recording: Recording, track: Track, start: float, end: float | None) -> Transcript:
    try:
        subtitles = track_subtitles(recording, track, start, end)
        if is_telemetry(subtitles):
            raise VideoError("it holds a camera's readings, not speech")
    except VideoError as error:
        raise VideoError(f"cannot use subtitle track {track.index}: {error.message}") from None
    cues, language = _shifted(to_cues(subtitles), 0), language_code(track.language)
    return Transcript(recording.name, (*cues,), language, "subtitle_track", str(track.index))


def _shifted(cues: list[Cue], seconds: float) -> list[Cue]:
    def moved(time: float) -> float:
        return max(0.0, round(time + seconds, 3))  # what precedes the first frame is put at 0

    return [replace(cue, start=moved(cue.start), end=moved(cue.end)) for cue in cues]
