"""Paths, URLs, bytes and open files, all as bytes that several decoders can read at once.

FFmpeg never sees a name, so it cannot take one for a protocol or a pattern.
"""

from __future__ import annotations

import hashlib
import io
import os
import stat
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, cast

from vidsift.errors import PassingDownloadError, UsageError, VideoError, first_line
from vidsift.storage import is_stored_remotely, remote_errors, remote_path
from vidsift.urls import identity, is_url, public_name, without_secrets

if TYPE_CHECKING:
    from vidsift.video.sources.links.page import Page

# A mapping is the value of a video column of Hugging Face's `datasets`: `{"bytes", "path"}`.
VideoInput: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Mapping[str, Any]
)

# What changes with the content of a file, a URL or a stored object. It can be stored as JSON.
State: TypeAlias = tuple[Any, ...]

MAX_SPOOLED_BYTES = 16 << 30
_REMOTE_BLOCK = 1 << 20


class RandomAccess(Protocol):
    size: int

    def read_at(self, offset: int, count: int) -> bytes: ...


class _Opened(NamedTuple):
    content: RandomAccess
    state: State | None = None
    page: Page | None = None


def is_remote(video: object) -> bool:
    return is_url(video) or is_stored_remotely(video)


def source_name(video: VideoInput) -> str:
    """Return the name that results and messages may show."""
    if isinstance(video, Mapping):
        return source_name(video.get("path") or b"")
    if isinstance(video, str | os.PathLike):
        return public_name(os.fspath(video))
    if isinstance(video, bytes | bytearray | memoryview):
        return "<bytes>"
    name = getattr(video, "name", None)
    return public_name(name) if isinstance(name, str) else "<file>"


class Source:
    """`state` is None for what nothing but its bytes can tell from another, such as a pipe."""

    state: State | None
    page: Page | None  # the web page that the video was fetched from
    is_remote: bool

    def __init__(self, video: VideoInput) -> None:
        self.name = source_name(video)
        self._failure: VideoError | None = None
        with ExitStack() as owned:
            try:
                self._bytes, self.state, self.page = _open(video, owned)
            except FileNotFoundError:
                raise VideoError("no such file", "not_found") from None
            except IsADirectoryError:
                raise VideoError("this is a folder, not a video file", "not_a_video") from None
            except UsageError:
                raise
            except (OSError, ValueError) as error:
                raise _unreadable(error) from None
            self._owned = owned.pop_all()
        self.size = self._bytes.size
        self.is_remote = type(self._bytes) is not _SharedFile
        if isinstance(view := cast(object, video), SourceView):
            seen = view.source
            self.name, self.state, self.page = seen.name, seen.state, seen.page
            self.is_remote = seen.is_remote

    def read_at(self, offset: int, count: int) -> bytes:
        """Never raises, as FFmpeg calls it. A failure looks like the end, until `check`."""
        if self._failure is None and offset < self.size:
            try:
                return self._bytes.read_at(offset, count)
            except VideoError as error:
                self._failure = error
            except (OSError, ValueError) as error:
                self._failure = _unreadable(error)
        return b""

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._owned.close()


def _unreadable(error: Exception) -> VideoError:
    is_passing = isinstance(error, ConnectionError | TimeoutError)
    cause = f"cannot read the file: {without_secrets(first_line(error))}"
    return (PassingDownloadError if is_passing else VideoError)(cause)


class SourceView:
    """A file object with a position of its own."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._position = 0

    def read(self, count: int) -> bytes:
        data = self.source.read_at(self._position, count)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.source.size)[whence]
        if position < 0:
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position


class _SharedFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = threading.Lock()
        file.seek(0, os.SEEK_END)
        self.size = file.tell()

    def read_at(self, offset: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(count)


class _RemoteFile(_SharedFile):
    def __init__(self, url: str) -> None:
        with remote_errors():
            system, path = remote_path(url)
            file = system.open(path, "rb", block_size=_REMOTE_BLOCK, cache_type="blockcache")
            super().__init__(file)
            details = {name.lower(): value for name, value in getattr(file, "details", {}).items()}
        version = details.get("etag") or details.get("mtime")
        self.state = ("stored", _hashed(url), self.size, str(version)) if version else None

    def read_at(self, offset: int, count: int) -> bytes:
        with remote_errors():
            return super().read_at(offset, count)

    def close(self) -> None:
        self._file.close()


def _open(video: VideoInput, owned: ExitStack) -> _Opened:
    file: IO[bytes]
    if isinstance(video, Mapping):
        if (held := video.get("bytes") or video.get("path")) is None:
            raise UsageError('a video that is a mapping needs "bytes" or "path"')
        return _open(held, owned)
    if is_url(video):
        return _open_url(cast(str, video), owned)
    if is_stored_remotely(video):
        stored = owned.enter_context(closing(_RemoteFile(str(video))))
        return _Opened(stored, stored.state)
    state = None
    if isinstance(video, str | os.PathLike):
        file = owned.enter_context(open(video, "rb", buffering=0, opener=_open_without_waiting))  # noqa: SIM115
        state = _file_state(os.fstat(file.fileno()))
    elif isinstance(video, bytes | bytearray | memoryview):
        file = io.BytesIO(video)
    elif hasattr(video, "read") and not isinstance(video, io.TextIOBase):
        file = video
    else:
        kind = type(video).__name__
        advice = ": cast its column to Video(decode=False)" if kind == "VideoDecoder" else ""
        raise UsageError(f"a video is a path, a URL, bytes or a binary file, not {kind}{advice}")
    seekable = file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek")
    if seekable:
        return _Opened(_SharedFile(file), state)
    return _Opened(_spooled(iter(lambda: file.read(1 << 20) or b"", b""), owned))


def _open_url(url: str, owned: ExitStack) -> _Opened:
    from vidsift.video.sources.http import RangedDownload, open_url
    from vidsift.video.sources.web_pages import needs_only_sound, page_at

    if (found := open_url(url, owned)) is None:
        page = page_at(url)
        return _open(page.file(only_sound=needs_only_sound(url)), owned)._replace(page=page)
    download, validators = found
    content = download if isinstance(download, RangedDownload) else _spooled(download, owned)
    state: State = "url", _hashed(url), content.size, *validators.values()
    return _Opened(content, state if validators else None)


def _file_state(found: os.stat_result) -> State | None:
    if not stat.S_ISREG(found.st_mode):
        return None
    return "file", found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _hashed(url: str) -> str:
    return hashlib.sha256(os.fsencode(identity(url))).hexdigest()


def _open_without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe that nobody writes to would wait for ever."""
    if not hasattr(os, "O_NONBLOCK"):
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def _spooled(chunks: Iterable[bytes], owned: ExitStack) -> _SharedFile:
    import tempfile

    copy = owned.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    for chunk in chunks:
        copy.write(chunk)
        if copy.tell() > MAX_SPOOLED_BYTES:
            limit = f"{MAX_SPOOLED_BYTES >> 30} GiB"
            raise VideoError(f"a stream that cannot seek is limited to {limit}", "too_large")
    return _SharedFile(copy)
