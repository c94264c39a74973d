"""Choose among a video's subtitle files and tracks, and read the best."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import av

from vidsift.errors import VideoError, VidsiftError
from vidsift.text import decode_text
from vidsift.urls import public_name
from vidsift.video.recording import Recording, Track
from vidsift.video.sources.source import Source
from vidsift.words.cue import Cue
from vidsift.words.languages import language_code, latin_code_page
from vidsift.words.not_speech import (
    is_marked_as_descriptions,
    is_telemetry,
    looks_like_descriptions,
)
from vidsift.words.sidecars import Sidecar, find_sidecars, named_sidecar
from vidsift.words.subtitle_parser import (
    Subtitle,
    parse_subtitles,
    plain_ass_lines,
    plain_lines,
    to_cues,
)
from vidsift.words.transcript import Transcript

MAX_SUBTITLE_BYTES = 32 << 20
_LONGEST_CUE = 60  # seconds that a track is read before a stretch, for a cue that reaches into it
_UNNOTICED_LEAD = 0.25
_PARTIAL_TITLE = re.compile(r"(?<!non-)\b(forced|signs|commentary)\b", re.IGNORECASE)

# How each text codec holds a cue in a packet. The other subtitle codecs hold pictures.
_TRACK_TEXT: dict[str, Callable[[bytes], tuple[str, ...]]] = {
    **dict.fromkeys(("srt", "subrip", "text", "webvtt"), lambda data: plain_lines(_text(data))),
    **dict.fromkeys(("ass", "ssa"), lambda data: plain_ass_lines(_text(data).split(",", 8)[-1])),
    "mov_text": lambda data: plain_lines(_text(data[2 : 2 + int.from_bytes(data[:2])])),
}


class _Choice(NamedTuple):
    place: Sidecar | Track
    language: str | None
    flags: frozenset[str]


def read_named(recording: Recording, path: str, language: str | None) -> Transcript:
    return _read_file(recording, named_sidecar(path), language, is_named=True)


def read_best(
    recording: Recording,
    language: str | None,
    start: float,
    end: float | None,
    may_read: Callable[[str], bool],
) -> Transcript:
    """Return a transcript whose origin is `none` if there are no subtitles that can be used."""
    sidecars = [each for each in find_sidecars(recording.location) if may_read(each.path)]
    choices = _ranked(recording, sidecars, language)
    warnings = []
    for choice in choices:
        try:
            if isinstance(choice.place, Sidecar):
                found = _read_file(recording, choice.place, language, is_named=False)
            else:
                found = _read_track(recording, choice.place, start, end)
        except VideoError as error:
            warnings.append(error.message)
            continue
        if found.cues or (isinstance(choice.place, Track) and (start or end)):
            return replace(found, warnings=(*warnings, *found.warnings))
    return Transcript(recording.name, warnings=tuple(warnings))


def _ranked(recording: Recording, sidecars: list[Sidecar], wanted: str | None) -> list[_Choice]:
    choices = [_Choice(each, each.language, each.flags) for each in sidecars] + [
        _Choice(track, language_code(track.language), track.flags)
        for track in recording.subtitle_tracks
        if track.codec in _TRACK_TEXT and not _PARTIAL_TITLE.search(track.title)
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
            bool(wanted) and choice.language != wanted,
            is_translation and not is_default,
            isinstance(choice.place, Track),  # somebody put the file there, and may have mended it
            not is_default,
            choice.language not in (None, spoken),
            choice.language not in (None, "en"),
            bool(choice.flags & {"auto", "sdh", "cc", "hearing_impaired"}),
        )

    return sorted(choices, key=rank)


def _read_file(
    recording: Recording, sidecar: Sidecar, wanted: str | None, *, is_named: bool
) -> Transcript:
    language = sidecar.language or wanted
    name = public_name(sidecar.path)
    try:
        text = _read_text(sidecar.path, language)
    except VidsiftError as error:
        raise VideoError(f"cannot use {name}: {error.message}", "bad_subtitles") from None
    subtitles, bad_lines = parse_subtitles(text)
    cause = None
    if is_marked_as_descriptions(text):
        cause = "it holds descriptions from `vidsift caption`, not speech"
    elif not is_named and looks_like_descriptions(subtitles, recording.duration):
        cause = "it seems to hold descriptions, not speech (--subtitles takes it all the same)"
    elif not subtitles and bad_lines:
        cause = f"the times on line {bad_lines[0]} cannot be read"
    elif not is_named and is_telemetry(subtitles):
        cause = "it holds a camera's readings, not speech"
    elif not subtitles and not re.match(r"\W*(WEBVTT|Script Info)", text):
        cause = "it holds no SRT, WebVTT or ASS cues"
    if cause:
        raise VideoError(f"cannot use {name}: {cause}", "bad_subtitles")
    warnings = [
        f"{name}: left out {len(bad_lines)} cue(s) whose times cannot be read, first on line {line}"
        for line in bad_lines[:1]
    ]
    # A player's clock starts with the first sound or picture, and ours with the first picture.
    lead = recording.lead if recording.lead > _UNNOTICED_LEAD else 0.0
    cues = _shifted(to_cues(subtitles), -lead)
    return Transcript(recording.name, cues, sidecar.language, "subtitle_file", name, (*warnings,))


def _read_text(path: str, language: str | None) -> str:
    with closing(Source(path)) as source:
        if source.size > MAX_SUBTITLE_BYTES:
            raise VideoError(f"a subtitle file is limited to {MAX_SUBTITLE_BYTES >> 20} MiB")
        data = b""
        while block := source.read_at(len(data), MAX_SUBTITLE_BYTES):
            data += block
        source.check()
    return decode_text(data, prose=True, latin=latin_code_page(language))


def _read_track(recording: Recording, track: Track, start: float, end: float | None) -> Transcript:
    subtitles = [
        Subtitle(time, time + _length(packet), _TRACK_TEXT[track.codec](bytes(packet)))
        for time, packet in recording.packets(track, start - _LONGEST_CUE, end)
        if time is not None
    ]
    if is_telemetry(subtitles):
        raise VideoError(f"subtitle track {track.index} holds a camera's readings, not speech")
    cues, language = _shifted(to_cues(subtitles), 0), language_code(track.language)
    return Transcript(recording.name, cues, language, "subtitle_track", str(track.index))


def _length(packet: av.Packet[Any]) -> float:
    return float((packet.duration or 0) * (packet.time_base or 0))


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\r\n", "\n")


def _shifted(cues: list[Cue], seconds: float) -> tuple[Cue, ...]:
    def moved(time: float) -> float:
        return max(0.0, round(time + seconds, 3))  # what precedes the first frame is put at 0

    return tuple(Cue(moved(cue.start), moved(cue.end), cue.text) for cue in cues)
