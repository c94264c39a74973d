"""Read the parts of a remote file that the decoder asks for."""

from __future__ import annotations

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain

from vidsift.errors import VideoError, VidsiftError
from vidsift.video.sources.download import RemoteFile
from vidsift.video.sources.web_pages import is_html, is_on_video_site, page_at

BLOCK_BYTES = 256 << 10
CACHED_BLOCKS = 128
MAX_BLOCKS_A_REQUEST = 16
_SAMPLE_BYTES = 64 << 10


class RangedDownload:
    def __init__(self, file: RemoteFile, first_block: bytes) -> None:
        self.size = file.size or 0
        self._file = file
        self._blocks = OrderedDict({0: first_block})
        self._lock = threading.Lock()

    def read_at(self, offset: int, count: int) -> bytes:
        number, inside = divmod(offset, BLOCK_BYTES)
        with self._lock:
            if number not in self._blocks:
                self._fetch(number)
            self._blocks.move_to_end(number)
            return self._blocks[number][inside : inside + count]

    def _fetch(self, number: int) -> None:
        # The longer the reader has gone straight on, the further to read ahead.
        behind = 0
        while behind < 2 * MAX_BLOCKS_A_REQUEST and number - behind - 1 in self._blocks:
            behind += 1
        start = number * BLOCK_BYTES
        end = min(self.size, start + max(1, behind // 2) * BLOCK_BYTES)
        data = b"".join(self._file.chunks(start, end))
        for offset in range(0, len(data), BLOCK_BYTES):
            self._blocks[number + offset // BLOCK_BYTES] = data[offset : offset + BLOCK_BYTES]
        while len(self._blocks) > CACHED_BLOCKS:
            self._blocks.popitem(last=False)


def open_url(
    url: str, owned: ExitStack
) -> tuple[RangedDownload | Iterator[bytes], dict[str, str]] | None:
    """Return the file and its validators, or None for a web page.

    From a server that takes no ranges, the file comes in pieces.
    """
    if is_on_video_site(url):
        return None
    file = RemoteFile(url)
    rest = owned.enter_context(closing(file.chunks(0, BLOCK_BYTES)))
    if is_html(first := next(rest, b"")):
        rest.close()
        return None
    pieces = chain([first], rest)
    return RangedDownload(file, b"".join(pieces)) if file.takes_ranges else pieces, file.validators


def version_of(url: str) -> str | None:
    """Return a text that changes with the video. On a video site, a URL names one for good."""
    if is_on_video_site(url):
        return None
    version = (file := RemoteFile(url)).version()
    if file.is_labelled_html:
        with suppress(VidsiftError), ExitStack() as owned:
            if open_url(url, owned) is None:
                return page_at(url).version
    return version


def sample_of(url: str) -> str | None:
    """Hash a file's first and last bytes, since two files may share a size, a date and an ETag.

    Return None if the server shows too little to tell one file from another.
    """
    file, head, tail = RemoteFile(url), b"", b""
    try:
        with closing(file.chunks(0, _SAMPLE_BYTES)) as chunks:
            for chunk in chunks:
                if len(head := head + chunk) >= _SAMPLE_BYTES:
                    break
        size = file.size or 0
        if size > _SAMPLE_BYTES and file.takes_ranges:
            tail = b"".join(file.chunks(size - _SAMPLE_BYTES, size))
    except VideoError:
        return None
    if is_html(head):  # One page may show any video, by what its URL holds.
        return None
    is_telling = tail or file.validators or len(head) < _SAMPLE_BYTES
    return hashlib.sha256(head[:_SAMPLE_BYTES] + tail).hexdigest() if is_telling else None
