"""Read the parts of a remote file that the decoder asks for."""

from __future__ import annotations

import re
import threading
import time
import urllib.request
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError, URLError
from urllib.parse import quote

from vidsift.errors import VideoError, first_line

TIMEOUT_SECONDS = 15.0
MIN_BYTES_A_SECOND = 8_000
ENDLESS_SECONDS = 300.0  # an answer that states no length may be a live stream
BLOCK_BYTES = 256 << 10
CACHED_BLOCKS = 128
MAX_BLOCKS_A_REQUEST = 16


class Body:
    """An answer's content, given up on when it trickles or never ends."""

    def __init__(self, response: HTTPResponse) -> None:
        self._response = response
        self._began = time.monotonic()
        self._received = 0

    def read(self, count: int, /) -> bytes:
        with _download_errors():
            data = self._response.read1(count)
        self._received += len(data)
        spent = time.monotonic() - self._began
        if not data and self._response.length:
            raise _failed("the connection closed early")
        if spent > TIMEOUT_SECONDS + self._received / MIN_BYTES_A_SECOND:
            raise _failed("the server is too slow")
        if self._response.length is None and spent > ENDLESS_SECONDS:
            raise _failed("it does not end; live streams are not supported")
        return data

    def read_up_to(self, count: int) -> bytes:
        data = bytearray()
        while len(data) < count and (chunk := self.read(count - len(data))):
            data += chunk
        return bytes(data)


class RangedDownload:
    def __init__(self, url: str, size: int, first_block: bytes) -> None:
        self.size = size
        self._url = url
        self._blocks: OrderedDict[int, bytes] = OrderedDict()
        self._lock = threading.Lock()
        if len(first_block) == min(size, BLOCK_BYTES):
            self._blocks[0] = first_block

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
        data = b""
        while (position := start + len(data)) < end:  # a server may send less than was asked
            with _request(self._url, position, end) as response:
                if _content_range(response) != (position, self.size):
                    raise _failed("the file changed on the server while it was read")
                if not (part := Body(response).read_up_to(end - position)):
                    raise _failed("the server sent no data")
            data += part
        for offset in range(0, len(data), BLOCK_BYTES):
            self._blocks[number + offset // BLOCK_BYTES] = data[offset : offset + BLOCK_BYTES]
        while len(self._blocks) > CACHED_BLOCKS:
            self._blocks.popitem(last=False)


def open_url(url: str, owned: ExitStack) -> RangedDownload | Body:
    """Return random access where the server takes ranges, else the whole file as a stream."""
    url = quote(url, safe="%/:=&?~#+!$,;'@()*[]", errors="surrogateescape")
    response = owned.enter_context(_request(url, 0, BLOCK_BYTES))
    if span := _content_range(response):
        return RangedDownload(response.url, span[1], Body(response).read_up_to(BLOCK_BYTES))
    if response.status == 206:  # a part of a file of unknown size
        response = owned.enter_context(_request(url))
    return Body(response)


def _request(url: str, start: int = 0, end: int | None = None) -> HTTPResponse:
    # Not the default opener, which follows redirects to FTP.
    opener = urllib.request.OpenerDirector()
    for handler in (
        urllib.request.ProxyHandler,
        urllib.request.HTTPHandler,
        urllib.request.HTTPSHandler,
        urllib.request.HTTPRedirectHandler,
        urllib.request.HTTPDefaultErrorHandler,
        urllib.request.HTTPErrorProcessor,
        urllib.request.UnknownHandler,
    ):
        opener.add_handler(handler())
    headers = {"User-Agent": "vidsift"} | ({"Range": f"bytes={start}-{end - 1}"} if end else {})
    with _download_errors():
        request = urllib.request.Request(url, headers=headers)
        response: HTTPResponse = opener.open(request, timeout=TIMEOUT_SECONDS)
    return response


def _content_range(response: HTTPResponse) -> tuple[int, int] | None:
    """Return the first byte's offset and the whole file's size."""
    found = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
    return (int(found[1]), int(found[2])) if found and response.status == 206 else None


def _failed(cause: str) -> VideoError:
    return VideoError(f"cannot download the video: {cause}", "download_failed")


@contextmanager
def _download_errors() -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        error.close()
        raise _failed(f"HTTP {error.code} {error.reason}") from None
    except URLError as error:
        raise _failed(str(error.reason)) from None
    except (OSError, HTTPException, ValueError) as error:
        raise _failed(first_line(error)) from None
