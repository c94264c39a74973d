"""A video's stamp changes with its content, and is found without reading the video."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Collection
from typing import Any

from vidsift.corpus.keys import hashed, is_stream
from vidsift.storage import is_stored_remotely, remote_errors, remote_path
from vidsift.urls import is_url

UNKNOWN_URL = "url"  # Its server was not asked, could not be reached, or tells nothing.
_REQUESTS_AT_ONCE = 8


def stamp_of(source: str) -> str | None:
    """Return None where the content has no lasting state. No web server is asked here."""
    if is_url(source):
        return UNKNOWN_URL
    try:
        if is_stored_remotely(source):
            with remote_errors():
                system, path = remote_path(source)
                return remote_stamp(system.info(path))
        status = os.stat(source)
    except (OSError, ValueError):
        return None
    is_lasting = stat.S_ISREG(status.st_mode) and not is_stream(source)
    return f"{status.st_size} {status.st_mtime_ns}" if is_lasting else None


def remote_stamp(info: dict[str, Any]) -> str:
    version = info.get("ETag") or info.get("etag") or info.get("mtime")
    return f"{info['size']} {str(version).strip(chr(34))}"


def url_stamps(urls: Collection[str]) -> dict[str, str]:
    """Ask the servers, with one small request a URL."""
    if not urls:
        return {}
    from vidsift.video.sources.http import version_of

    versions = _ask_all(version_of, urls)
    return {url: hashed(version) if version else UNKNOWN_URL for url, version in versions.items()}


def url_samples(urls: Collection[str]) -> dict[str, str | None]:
    """Return a hash of some of each file's bytes, or None where the server shows too little."""
    if not urls:
        return {}
    from vidsift.video.sources.http import sample_of

    return _ask_all(sample_of, urls)


def _ask_all(ask: Callable[[str], str | None], urls: Collection[str]) -> dict[str, str | None]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
        return dict(zip(urls, threads.map(ask, urls), strict=True))
