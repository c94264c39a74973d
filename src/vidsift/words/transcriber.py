"""What is said in a video: from its subtitles if it has any, or else from its sound."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, TypeAlias

from vidsift.errors import UsageError, VideoError, require_extra
from vidsift.models.served.server import Server
from vidsift.progress import Progress
from vidsift.system import core_count, whole_number
from vidsift.times import format_time, parse_stretch
from vidsift.urls import public_name
from vidsift.video.reader import Video
from vidsift.video.recording import Recording
from vidsift.video.sources.source import VideoInput, is_remote
from vidsift.video.sources.web_pages import ONLY_SOUND, needing
from vidsift.words.cue import Cue
from vidsift.words.languages import check_language, language_code
from vidsift.words.recognisers import family_of, full_name
from vidsift.words.recognition import Recognition
from vidsift.words.sidecars import find_sidecars
from vidsift.words.sound_tracks import candidate_tracks
from vidsift.words.speech_models import SpeechModels
from vidsift.words.subtitles import read_best, read_named
from vidsift.words.transcript import Transcript

Recognise: TypeAlias = bool | Literal["if_installed"]

_MOST_THREADS = 8  # one window's matrices are too small for more
_NO_WAY_TO_HEAR = "missing_extra", "unsupported_codec", "damaged"


@dataclass(frozen=True)
class Transcriber:
    """Transcribes many videos. A model is loaded when a video first needs it.

    Args:
        model: `parakeet`, a size of Whisper such as `small`, a hub id or a folder; with `endpoint`,
            the server's name for it. By default it follows the language. Naming one means
            listening, even where there are subtitles.
        language: Chooses among subtitles and sound tracks, and saves detecting the language.
        subtitles: `auto` takes the best file or track, `none` takes none, or it names a file.
        track: The sound track to listen to, counted from 1. By default, the one with speech.
        endpoint: The URL of an OpenAI-compatible server that recognises the speech.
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
    endpoint: str | None = field(default=None, repr=False)
    recognise: Recognise = True
    may_read: Callable[[str], bool] | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", check_language(self.language))
        if self._server is None and self.model is not None:
            object.__setattr__(self, "model", full_name(self.model))
        for name in "track", "threads":
            if (number := getattr(self, name)) is not None:
                whole_number(name, number, 1024)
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
        rare = {"track": self.track, "endpoint": self._server and self._server.name}
        usual = {"model": self.model, "language": self.language, "subtitles": subtitles}
        return usual | {name: value for name, value in rare.items() if value}

    @property
    def worker_memory(self) -> int | None:
        """The most bytes that listening takes, where that is known."""
        return self._models.memory

    def check_model(self) -> None:
        """Fetch a model that was asked for by name, so that a mistake shows before any video."""
        if self.model and not self.endpoint:
            self._models.check(language_code(self.language))
            family_of(name := os.fspath(self.model)).download(name)

    def subtitle_files(self, video: object) -> list[str]:
        """List the files whose coming, going or change puts the video's transcript out of date."""
        if self._finds_subtitles:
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
        stretch = parse_stretch(start, end)
        return self._find(video, *stretch, progress or _ignore, on_cue or _ignore)[0]

    def stored(
        self,
        video: VideoInput | Video | Recording,
        *,
        start: float | str | None = None,
        end: float | str | None = None,
    ) -> tuple[Transcript, float | None]:
        """Return the cues that are known without listening, and the time that they reach.

        That time is None if they are all that `transcribe` would return.
        """
        return self._find(video, *parse_stretch(start, end), _ignore, _ignore, stored_only=True)

    def _find(
        self,
        video: VideoInput | Video | Recording,
        start: float,
        end: float | None,
        progress: Progress,
        on_cue: Callable[[Cue], None],
        *,
        stored_only: bool = False,
    ) -> tuple[Transcript, float | None]:
        with nullcontext(video) if isinstance(video, Recording) else Recording(video) as recording:
            if start >= recording.duration:
                late, length = format_time(start), format_time(recording.duration)
                cause = f"the start, {late}, is past the video's end, {length}"
                raise VideoError(cause, "out_of_range")
            found = self._subtitles(recording, start, end).between(start, end)
            language = language_code(self.language)
            tracks = candidate_tracks(recording, self.track)
            if found.origin != "none" or not tracks or not self.recognise:
                for cue in found.cues:
                    on_cue(cue)
                return found, None
            try:
                require_extra("words", "recognising speech", "faster_whisper", "onnx_asr")
                (models := self._models).check(language)
                recognition = Recognition(
                    recording, models, self.language, start, end, stored_only=stored_only
                )
                heard = recognition.transcript(tracks, progress, on_cue)
            except (UsageError, VideoError) as error:
                if self.recognise is True or error.kind not in _NO_WAY_TO_HEAR:
                    raise
                warning = f"speech is left out, as there are no subtitles and {error.message}"
                warnings, needs_extra = (*found.warnings, warning), error.kind == "missing_extra"
                return replace(found, needs_extra=needs_extra, warnings=warnings), None
            warnings = *found.warnings, *recording.warnings, *heard.warnings
            reached = recognition.heard_until
            heard = heard.between(start, end if reached is None else reached)
            return replace(heard, warnings=warnings), reached

    @property
    def _server(self) -> Server | None:
        if self.endpoint is None:
            return None
        return Server(self.endpoint, "/audio/transcriptions", timeout=600)

    @property
    def _models(self) -> SpeechModels:
        name = None if self.model is None else os.fspath(self.model)
        if not (name or self.endpoint) and (usual := os.environ.get("VIDSIFT_SPEECH_MODEL")):
            name = full_name(usual)
        return SpeechModels(name, self._server, self.threads or min(core_count(), _MOST_THREADS))

    @property
    def _named_file(self) -> str | None:
        return None if self.subtitles in ("auto", "none") else os.fspath(self.subtitles)

    @property
    def _finds_subtitles(self) -> bool:
        return self.subtitles == "auto" and not (self.model or self.track)

    def _subtitles(self, recording: Recording, start: float, end: float | None) -> Transcript:
        language = language_code(self.language)
        if self._named_file:
            found = read_named(recording, self._named_file, language)
        elif self._finds_subtitles:
            found = read_best(recording, language, start, end, self.may_read or (lambda path: True))
        else:
            found = Transcript(recording.name)
        return replace(found, language=found.language or language)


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
    sound = needing(ONLY_SOUND, video)
    return transcriber.transcribe(sound, start=start, end=end, progress=progress)
