"""Ask a web server for a file's bytes, and go on from where a failed request stopped."""

from __future__ import annotations

import logging
import os
import re
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache

import httpx2

from vidsift.errors import PassingDownloadError, VideoError, first_line
from vidsift.urls import without_secrets
from vidsift.web import PASSING_STATUSES, back_off, new_client, retry_after

TIMEOUT_SECONDS = 15.0
MIN_BYTES_A_SECOND = 8_000
ENDLESS_SECONDS = 300.0  # an answer that states no length may be a live stream
TRIES = 5  # in a row that bring no data
_TRIES_IN_SILENCE = 2  # for a server that says nothing, as each try waits long or is hopeless
_PROGRESS_BYTES = 1_000  # A request that brought so many starts the count of tries again.
_MAX_REDIRECTS = 10


class _Setback(Exception):  # noqa: N818
    """A failure that may pass. `wait` is what the server asked for."""

    def __init__(self, cause: str, tries: int = TRIES, wait: float | None = None) -> None:
        super().__init__(cause)
        self.tries, self.wait = tries, wait


class RemoteFile:
    """The first answer sets `size`, `takes_ranges` and the file's `ETag` and date."""

    def __init__(self, url: str) -> None:
        # Later requests go straight to where the first was redirected, for as long as that works.
        self._first: tuple[str, str | None] = url, None  # and its Authorization header
        self._target: tuple[str, str | None] = self._first
        self.size: int | None = None
        self.takes_ranges = False
        self.validators: dict[str, str] = {}
        self.is_labelled_html = self._has_answered = False

    def version(self) -> str | None:
        """Return a text that changes with the file: its size, and its ETag or else its date.

        It tries once. A signed URL allows no HEAD, so it asks for one byte.
        """
        try:
            with self._answer(0, 1) as response:
                self._locate(response, 0)
                if self.takes_ranges and response.headers.get("Content-Length") == "1":
                    response.read()  # The connection can then be used again.
        except (_Setback, VideoError):
            return None
        mark = self.validators.get("ETag") or self.validators.get("Last-Modified")
        return f"{self.size} {mark}" if mark or self.size is not None else None

    def chunks(self, start: int, end: int) -> Generator[bytes]:
        """Yield that range, or all from its start if the server takes no ranges."""
        position, failures = start, 0
        while (goal := self._goal(end)) is None or position < goal:
            began = position
            try:
                with self._answer(position, goal) as response:
                    if (offset := self._locate(response, position)) is None:
                        continue
                    goal = self._goal(end)
                    for chunk in self._paced(response):
                        fresh = chunk[position - offset : None if goal is None else goal - offset]
                        offset, position = offset + len(chunk), position + len(fresh)
                        if fresh:
                            yield fresh
                        if goal is not None and offset > goal:
                            break
                if goal is None:
                    return
                if position == began < goal:  # Less than was asked is fine, but nothing is not.
                    raise _Setback("the server sent no data")
            except _Setback as setback:
                self._target = self._first
                failures = 1 if position - began >= _PROGRESS_BYTES else failures + 1
                wait = back_off(failures, setback.wait)
                # Without a size or an ETag, nothing shows that a second answer is the same file.
                can_resume = position == 0 or self.size is not None or bool(self.validators)
                if failures >= setback.tries or wait is None or not can_resume:
                    raise _failed(str(setback), PassingDownloadError) from None
                time.sleep(wait)

    def _goal(self, end: int) -> int | None:
        if not self._has_answered:
            return end
        return min(end, self.size or 0) if self.takes_ranges else self.size

    def _locate(self, response: httpx2.Response, position: int) -> int | None:
        """Return the offset at which the answer starts, or None if it must be asked for whole."""
        headers, is_part = response.headers, response.status_code == 206
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", headers.get("Content-Range", ""))
        length = headers.get("Content-Length", "")
        if is_part:
            offset, size = (int(span[1]), int(span[2])) if span else (None, None)
        else:
            offset, size = 0, int(length) if length.isdecimal() else None
        validators = {name: headers[name] for name in ("ETag", "Last-Modified") if name in headers}
        if not self._has_answered:
            self._has_answered, self.takes_ranges = True, bool(is_part and span)
            self.size, self.validators = size, validators
            self.is_labelled_html = "html" in headers.get("Content-Type", "")
            if offset is None:  # This is a part of a file of unknown size.
                return None
        # Mirrors may disagree on one of the two validators, so the file changed only if all did.
        shared = validators.keys() & self.validators.keys()
        is_other = bool(shared) and all(validators[n] != self.validators[n] for n in shared)
        if is_other or self.size not in (None, size):
            raise _failed("the file changed on the server while it was read", PassingDownloadError)
        if offset != position and (self.takes_ranges or offset != 0):
            raise _failed("the server sent another part of the file than was asked for")
        return offset

    @contextmanager
    def _answer(self, start: int, end: int | None) -> Iterator[httpx2.Response]:
        url, authorization = self._target
        headers = {"Authorization": authorization} if authorization else {}
        if end is not None and (self.takes_ranges or not self._has_answered or start):
            headers["Range"] = f"bytes={start}-{end - 1}"
        client = _client(os.getpid())
        with self._errors():
            request = client.build_request("GET", url, headers=headers, timeout=TIMEOUT_SECONDS)
            # The client would read each redirect's body, however long. Its next request has no
            # Authorization header if it goes to another host.
            for redirects in range(_MAX_REDIRECTS + 1):
                with closing(client.send(request, stream=True)) as response:
                    if not response.next_request:
                        self._check_status(response)
                        if redirects:
                            self._target = str(request.url), request.headers.get("Authorization")
                        yield response
                        return
                    request = response.next_request
        raise _failed("it is redirected too often")

    def _check_status(self, response: httpx2.Response) -> None:
        if response.is_success:
            return
        cause = f"HTTP {response.status_code} {response.reason_phrase}".strip()
        if response.status_code in PASSING_STATUSES:
            raise _Setback(cause, wait=retry_after(response.headers.get("Retry-After")))
        if self._target != self._first:  # Its signature may have expired: the first URL signs anew.
            raise _Setback(cause, wait=0)
        # A URL that worked a moment ago has expired, which is no lasting fault of the video.
        raise _failed(cause, PassingDownloadError if self._has_answered else VideoError)

    def _paced(self, response: httpx2.Response) -> Iterator[bytes]:
        """Give up on an answer that trickles or never ends."""
        began, received = time.monotonic(), 0
        for chunk in response.iter_raw():
            received += len(chunk)
            spent = time.monotonic() - began
            if spent > TIMEOUT_SECONDS + received / MIN_BYTES_A_SECOND:
                raise _Setback("the server is too slow", tries=1)
            if "Content-Length" not in response.headers and spent > ENDLESS_SECONDS:
                raise _failed("it does not end; live streams are not supported")
            yield chunk

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except httpx2.TimeoutException:
            raise _Setback("the request timed out", _TRIES_IN_SILENCE) from None
        except (httpx2.ConnectError, httpx2.ProxyError) as error:
            tries = TRIES if self._has_answered else _TRIES_IN_SILENCE
            raise _Setback(first_line(error), tries) from None
        except (httpx2.NetworkError, httpx2.RemoteProtocolError) as error:
            raise _Setback(f"the connection closed early ({first_line(error)})") from None
        except httpx2.HTTPError as error:
            raise _failed(first_line(error)) from None
        except (httpx2.InvalidURL, ValueError):  # The library's message may quote a password.
            raise _failed("the URL is not valid") from None


def _failed(cause: str, kind: type[VideoError] = VideoError) -> VideoError:
    return kind(f"cannot download the video: {without_secrets(cause)}", "download_failed")


@cache
def _client(_process: int) -> httpx2.Client:
    """One client serves every video. A forked process must not share its parent's connections."""
    logging.getLogger("httpx2").addFilter(_hide_secrets)
    return new_client(timeout=60)


def _hide_secrets(record: logging.LogRecord) -> bool:
    """The library logs each request with its whole URL."""
    record.msg, record.args = without_secrets(record.getMessage()), ()
    return True
