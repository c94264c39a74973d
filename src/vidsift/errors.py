"""Every failure that vidsift expects. Each message is one line that names the cause."""

from __future__ import annotations

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class VidsiftError(Exception):
    """`kind` is a stable name for programs; `message` is for people."""

    kind = "error"
    is_logged = False  # whether the debug log has its cause

    def __init__(self, message: str, kind: str | None = None) -> None:
        self.message = " ".join(message.splitlines())
        self.kind = kind or self.kind
        super().__init__(self.message)


class UsageError(VidsiftError, ValueError):
    """The call is wrong, whatever the video."""

    kind = "usage"


class VideoError(VidsiftError):
    """One video cannot be read."""

    kind = "unreadable"


class ModelError(VidsiftError):
    """A model cannot be found, loaded or run."""

    kind = "model"


class AnswerError(ModelError):
    """A model gave no answer about one video. It may about the next."""

    kind = "no_answer"


class DatasetError(VidsiftError):
    """An annotation file cannot be understood."""

    kind = "dataset"


class OutputError(VidsiftError):
    """A result cannot be stored."""

    kind = "output"


class PassingDownloadError(VideoError):
    """A download failed for a reason that may be gone the next time, such as a busy server."""


class DiskFullError(OutputError):
    """Nothing more can be stored, so a run must stop."""


def output_error(what: str, error: BaseException) -> OutputError:
    no_room = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return (DiskFullError if no_room else OutputError)(f"{what}: {first_line(error)}")


def first_line(error: BaseException) -> str:
    """Return the gist of another library's exception."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return str(text).splitlines()[0]


def install_hint(extra: str) -> str:
    return f'install the {extra} extra (pip install ".[{extra}]" in a checkout of vidsift)'


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = install_hint(extra)
        if error.name in _without_wheels(extra):
            advice = "it has no wheel for this platform (see docs/install.md)"
        raise UsageError(f"{purpose} needs {error.name}: {advice}", "missing_extra") from None


def _without_wheels(extra: str) -> set[str]:
    """Return the packages that a marker leaves out of an extra on this machine."""
    import platform
    from importlib.metadata import distributions

    from packaging.requirements import Requirement

    here = {"extra": extra, "sys_platform": sys.platform, "platform_machine": platform.machine()}
    lines = (line for own in distributions(name="vidsift") for line in own.requires or ())
    return {
        needed.name
        for needed in map(Requirement, lines)
        if f'extra == "{extra}"' in str(needed.marker)
        and needed.marker
        and not needed.marker.evaluate(here)
    }


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Like `needs_extra`, without the time that importing takes."""
    from importlib.util import find_spec

    with needs_extra(extra, purpose):
        for module in modules:
            if not find_spec(module):
                raise ModuleNotFoundError(name=module)
