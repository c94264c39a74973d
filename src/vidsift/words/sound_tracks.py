"""Choose the sound track that has the speech."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from itertools import count

from vidsift.errors import VideoError
from vidsift.video.recording import Recording, Track
from vidsift.video.sound import SoundReader
from vidsift.words.languages import language_code
from vidsift.words.levels import RATE, levelled, mono
from vidsift.words.voice import find_utterances

_PROBE_SECONDS, _PROBES = 20, 16
# Shares of the speech that the track with the most has. The detector passes a little of music.
_SHARE_TO_BE_PREFERRED, _SHARE_TO_BE_MENTIONED = 1 / 3, 1 / 20
_ABOUT_THE_VIDEO = {"comment", "visual_impaired", "descriptions"}


def track_number(recording: Recording, track: Track) -> int:
    return sorted(recording.sound_tracks).index(track) + 1


def candidate_tracks(recording: Recording, number: int | None) -> list[Track]:
    tracks = recording.sound_tracks
    if number and number > len(tracks):
        cause = f"there is no sound track {number}: the file has {len(tracks)}"
        raise VideoError(cause, "out_of_range")
    return [sorted(tracks)[number - 1]] if number else tracks


def speech_seconds(recording: Recording, tracks: Sequence[Track]) -> list[float]:
    """Probe each track at the same moments. If those hold no speech, search all of it."""
    length = recording.duration if recording.duration < math.inf else 0
    step = max(_PROBE_SECONDS, math.ceil(length / _PROBES))
    found = [_voiced_seconds(recording, track, step) for track in tracks]
    if not any(found) and step > _PROBE_SECONDS:
        return [_voiced_seconds(recording, track, _PROBE_SECONDS) for track in tracks]
    return found


def choose_track(
    recording: Recording, seconds: Mapping[Track, float], language: str | None
) -> tuple[Track, tuple[str, ...]]:
    """Also return a warning if others have speech. They may be dubs, so they are not mixed in."""

    def with_speech(tracks: Sequence[Track], share: float) -> list[Track]:
        most = max(seconds[track] for track in tracks)
        return [track for track in tracks if seconds[track] >= share * most]

    spoken = with_speech(list(seconds), _SHARE_TO_BE_MENTIONED)
    spoken = [t for t in spoken if language and language_code(t.language) == language] or spoken
    main = [track for track in spoken if not track.flags & _ABOUT_THE_VIDEO] or spoken
    chosen = with_speech(main, _SHARE_TO_BE_PREFERRED)[0]
    if len(spoken) < 2 or not seconds[chosen]:
        return chosen, ()
    *others, last = (_label(recording, track) for track in sorted(spoken))
    fact = f"sound tracks {', '.join(others)} and {last} have speech"
    return chosen, (f"{fact}: track {track_number(recording, chosen)} was heard (see --track)",)


def _label(recording: Recording, track: Track) -> str:
    language = language_code(track.language)
    return str(track_number(recording, track)) + (f" ({language})" if language else "")


def _voiced_seconds(recording: Recording, track: Track, step: int) -> float:
    seconds = 0.0
    # One track that cannot be decoded must not hide the speech of another.
    with closing(SoundReader(recording, track, RATE)) as reader, suppress(VideoError):
        for start in count(0, step * RATE):
            stereo, is_last = reader.read(start, start + _PROBE_SECONDS * RATE)
            seconds += sum(each.seconds for each in find_utterances(levelled(mono(stereo))))
            if is_last:
                break
    return seconds
