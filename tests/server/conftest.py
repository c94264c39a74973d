import threading
from contextlib import ExitStack, contextmanager

import httpx2
import pytest
from browsing import browser, page
from coloured import film, flags, model, story

from vidsift import Index
from vidsift.server.app import make_app
from vidsift.server.listening import address_of, listen, server_of

CUES = """WEBVTT

00:01.000 --> 00:03.000
Good morning.

00:05.000 --> 00:07.000
🙂 A &lt;img src=x onerror=document.title='ran'&gt; kingfisher dives.
"""


@contextmanager
def serving(folder, **loading):
    server = server_of(make_app(Index(folder, create=False, **loading), "<i>library"))
    with listen("127.0.0.1", 0) as listener:
        url = address_of(listener).rstrip("/")
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                client.url = url
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def library(model, tmp_path_factory):  # noqa: F811
    """An index of two videos, one of them with speech."""
    home = tmp_path_factory.mktemp("library")
    talk = film(home / "videos/<b>#1 100%?.mp4", "red", 4, "blue", 4)
    talk.with_suffix(".vtt").write_text(CUES, "utf-8")
    film(home / "videos/walk.mp4", "green", 4, "red", 3)
    Index(home / "index", **model).add(home / "videos", kinds="seen,said", workers=1)
    return home / "index"


@pytest.fixture(scope="module")
def site(library):
    with serving(library) as client:
        yield client


@pytest.fixture
def serve():
    with ExitStack() as running:
        yield lambda folder, **loading: running.enter_context(serving(folder, **loading))
