"""What is said in a video: from its subtitles if it has any, or else from its sound."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, TypeAlias

from vidsift.errors import UsageError, VideoError, require_extra
from vidsift.progress import Progress
from vidsift.system import core_count, whole_number
from vidsift.times import format_time, parse_stretch
from vidsift.urls import public_name
from vidsift.video.reader import Video
from vidsift.video.recording import Recording, Track
from vidsift.video.sources.source import VideoInput, is_remote
from vidsift.words import WHISPER_BASE
from vidsift.words.cue import Cue
from vidsift.words.languages import check_language, language_code
from vidsift.words.recognition import Recognition
from vidsift.words.sidecars import find_sidecars
from vidsift.words.subtitles import read_best, read_named
from vidsift.words.transcript import Transcript
from vidsift.words.whisper_files import full_name, published_folder

Recognise: TypeAlias = bool | Literal["if_installed"]

_MOST_THREADS = 8  # the matrices of the small models are too small for more
_NO_WAY_TO_HEAR = "missing_extra", "unsupported_codec", "damaged"


@dataclass(frozen=True)
class Transcriber:
    """Transcribes many videos with one model, which is loaded when a video first needs it.

    Args:
        model: A Whisper model, as a hub id, a size such as `small`, or a folder.
        language: Chooses among subtitles and sound tracks, and saves detecting the language.
        subtitles: `auto` takes the best file or track, `none` takes none, or it names a file.
        recognise: Whether to listen where there are no subtitles. With `if_installed`, a missing
            `words` extra is no error: the transcript is empty, with `needs_extra` and a warning.
        may_read: Is asked about the path of each subtitle file. One that it refuses is not opened.
        threads: For recognition; by default, one a core.
    """

    model: str | os.PathLike[str] | None = None
    _: KW_ONLY
    language: str | None = None
    subtitles: str | os.PathLike[str] = "auto"
    track: int | None = None
    endpoint: str | None = None
    recognise: Recognise = True
    may_read: Callable[[str], bool] | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", check_language(self.language))
        if self.model is not None:
            object.__setattr__(self, "model", full_name(self.model))
        if self.track is not None:
            whole_number("track", self.track, 1024)
        if self.threads is not None:
            whole_number("threads", self.threads, 1024)
        if not isinstance(self.subtitles, str | os.PathLike):
            raise UsageError(f'subtitles must be "auto", "none" or a file, not {self.subtitles!r}')
        if named := self._named_file:
            if self.may_read and not self.may_read(named):
                raise UsageError(f"the subtitle file {public_name(named)} may not be read")
            if not is_remote(named) and not os.path.exists(named):
                raise UsageError(f"there is no subtitle file {named}")

    @property
    def settings(self) -> dict[str, Any]:
        """What decides a result, besides the video and its `subtitle_files`."""
        subtitles = public_name(os.fspath(self.subtitles))
        settings = {"model": self.model, "language": self.language, "subtitles": subtitles}
        return settings | ({"track": self.track} if self.track else {})

    @property
    def worker_memory(self) -> int | None:
        """The most bytes that listening takes, where that is known."""
        return None if self.model else 2 << 30

    def check_model(self) -> None:
        """Fetch a model that was asked for by name, so that a mistake shows before any video."""
        if self.model:
            published_folder(os.fspath(self.model))

    def subtitle_files(self, video: object) -> list[str]:
        """List the files whose coming, going or change puts the video's transcript out of date."""
        if self.subtitles == "auto":
            return [sidecar.path for sidecar in find_sidecars(video)]
        return [self._named_file] if self._named_file else []

    def transcribe(
        self,
        video: VideoInput | Video | Recording,
        *,
        start: float | str | None = None,
        end: float | str | None = None,
        progress: Progress | None = None,
        on_cue: Callable[[Cue], None] | None = None,
    ) -> Transcript:
        """Return the cues that overlap the stretch.

        While speech is recognised, `progress` gets the seconds done and the seconds in all.
        `on_cue` gets every cue, in order, as soon as it is known. Either may raise to stop.
        """
        first, last = parse_stretch(start, end)
        with nullcontext(video) if isinstance(video, Recording) else Recording(video) as recording:
            if first >= recording.duration:
                late, length = format_time(first), format_time(recording.duration)
                cause = f"the start, {late}, is past the video's end, {length}"
                raise VideoError(cause, "out_of_range")
            found = self._subtitles(recording, first, last).between(first, last)
            on_cue, progress = on_cue or _ignore, progress or _ignore
            track = self._sound_track(recording)
            if found.origin != "none" or track is None or not self.recognise:
                for cue in found.cues:
                    on_cue(cue)
                return found
            try:
                heard = self._recognise(recording, track, first, last, progress, on_cue)
            except (UsageError, VideoError) as error:
                if self.recognise is True or error.kind not in _NO_WAY_TO_HEAR:
                    raise
                warning = f"speech is left out, as there are no subtitles and {error.message}"
                needs_extra = error.kind == "missing_extra"
                return replace(found, needs_extra=needs_extra, warnings=(*found.warnings, warning))
            return replace(heard, warnings=(*found.warnings, *recording.warnings, *heard.warnings))

    def stored(
        self,
        video: VideoInput | Video | Recording,
        *,
        start: float | str | None = None,
        end: float | str | None = None,
    ) -> tuple[Transcript, float | None]:
        """Return what is known without listening, and the time up to which that is complete."""
        found = replace(self, recognise=False).transcribe(video, start=start, end=end)
        return found, parse_stretch(start, end)[0] if found.origin == "none" else None

    def _recognise(
        self,
        recording: Recording,
        track: Track,
        start: float,
        end: float | None,
        progress: Progress,
        on_cue: Callable[[Cue], None],
    ) -> Transcript:
        require_extra("words", "recognising speech", "faster_whisper")
        threads = self.threads or min(core_count(), _MOST_THREADS)
        recognition = Recognition(recording, track, os.fspath(self.model or WHISPER_BASE), threads)
        return recognition.transcript(self.language, start, end, progress, on_cue)

    @property
    def _named_file(self) -> str | None:
        return None if self.subtitles in ("auto", "none") else os.fspath(self.subtitles)

    def _subtitles(self, recording: Recording, start: float, end: float | None) -> Transcript:
        if self._named_file:
            found = read_named(recording, self._named_file, self.language)
        elif self.subtitles == "auto" and not (self.model or self.track):
            may_read = self.may_read or (lambda path: True)
            found = read_best(recording, self.language, start, end, may_read)
        else:
            found = Transcript(recording.name)
        return replace(found, language=found.language or self.language)

    def _sound_track(self, recording: Recording) -> Track | None:
        tracks = recording.sound_tracks
        if self.track:
            return sorted(tracks)[self.track - 1]
        wanted = [t for t in tracks if self.language and language_code(t.language) == self.language]
        return next(iter(wanted or tracks), None)


def _ignore(*_: object) -> None:
    pass


def transcribe(
    video: VideoInput,
    *,
    language: str | None = None,
    subtitles: str | os.PathLike[str] = "auto",
    model: str | os.PathLike[str] | None = None,
    track: int | None = None,
    endpoint: str | None = None,
    start: float | str | None = None,
    end: float | str | None = None,
    progress: Progress | None = None,
) -> Transcript:
    """Return what is said in one video. `Transcriber` explains the arguments."""
    transcriber = Transcriber(
        model, language=language, subtitles=subtitles, track=track, endpoint=endpoint
    )
    return transcriber.transcribe(video, start=start, end=end, progress=progress)
