"""What an engine runs: the same work on each of many inputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from vidsift.errors import VideoError, VidsiftError, first_line
from vidsift.logs import log_cause
from vidsift.progress import Progress

if TYPE_CHECKING:
    from vidsift.corpus.done import Done  # noqa: F401
    from vidsift.corpus.items import Item

Input = TypeVar("Input")
Output = TypeVar("Output")


class Task(ABC, Generic[Input, Output]):
    """A task is pickled once for each worker, so it names its models and holds no pixels."""

    @property
    def holds_large_model(self) -> bool:
        """Then few workers are started, as each needs its own copy."""
        return False

    @property
    def worker_memory(self) -> int | None:
        """The bytes that one worker needs, if that is known and its model runs on the CPU."""
        return None

    @property
    def grows_with_length(self) -> bool:
        """Then no time limit suits every video."""
        return False

    @property
    def concurrency(self) -> int:
        """The workers that it wants, if it mostly waits for a server."""
        return 0

    def shared_by(self, workers: int) -> Task[Input, Output]:
        """Return the task as one of that many workers should run it."""
        return self

    def prepare(self) -> None:
        """Load the models. No time limit applies, and a failure ends the run."""

    @abstractmethod
    def run(self, item: Input, progress: Progress | None) -> Output: ...

    def attempt(self, item: Input, progress: Progress | None = None) -> Output | VidsiftError:
        try:
            return self.run(item, progress)
        except Exception as error:  # one strange file must not end a run over thousands
            log_cause(error, getattr(item, "source", None) or "an input")
            if isinstance(error, VidsiftError):
                return error.with_traceback(None)
            if isinstance(error, MemoryError):
                return VideoError("there is not enough memory for this video", "out_of_memory")
            return VideoError(f"unexpected {type(error).__name__}: {first_line(error)}", "internal")


class VideoTask(Task["Item", "Done"]):
    """A command's task, whose results can be stored in a folder."""

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What decides a result, with the `command`. A folder holds results of one such set."""

    @property
    def extras(self) -> list[str]:
        """The options that add to a result without changing it."""
        return []

    @property
    def takes_sound_files(self) -> bool:
        """Then a folder's sound files are inputs, like its videos."""
        return False

    def side_files(self, item: Item) -> Sequence[str]:
        """Return the other files that a video's result is made from, such as its subtitles."""
        return ()
