import json
import os
import shutil
from types import SimpleNamespace

import pytest
import stamped
from chat import chat_server
from hypothesis import settings

from vidsift.cli.main import run

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIDSIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SVT_LOG", "0")
        patch.setenv("VIDSIFT_SPEECH_MODEL", "base")  # The defaults take gigabytes and minutes.
        patch.setenv("VIDSIFT_MEANING", "off")  # The tests of meaning turn it on.
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """Six seconds of H.264 with B-frames."""
    return stamped.write(tmp_path_factory.mktemp("videos") / "plain.mp4")


@pytest.fixture
def as_if_large(monkeypatch):
    """Give tiny files the treatment of large ones: seeks, threads and no reading through."""
    monkeypatch.setattr("vidsift.video.reader.CHEAP_PIXELS", 0)
    monkeypatch.setattr("vidsift.video.reader._AUDITED_BYTES", 0)
    monkeypatch.setattr("vidsift.video.decoding.timeline._SCAN_BELOW_BYTES", 0)
    monkeypatch.setattr("vidsift.scenes.pool._KEPT_BYTES", 0)


@pytest.fixture(params=["small", "large"])
def either_size(request):
    if request.param == "large":
        request.getfixturevalue("as_if_large")


@pytest.fixture
def videos(plain, tmp_path):
    """A folder with three good videos, two of them of one name, and a broken one."""
    for name in ("a.mp4", "sub/a.mp4", "sub/b.MOV"):
        (path := tmp_path / "videos" / name).parent.mkdir(exist_ok=True)
        shutil.copy(plain, path)
    (tmp_path / "videos/broken.mp4").write_text("not a video")
    (tmp_path / "videos/notes.md").write_text("not an input")
    return tmp_path / "videos"


@pytest.fixture
def stuck(videos):
    """A video among them whose reader waits for ever."""
    os.mkfifo(path := videos / "stuck.mp4")
    writer = os.open(path, os.O_RDWR)
    yield path
    os.close(writer)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("vidsift.web.FIRST_WAIT", 0.001)
    for name in ("VIDSIFT_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with chat_server() as running:
        yield running


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        records = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else None
        return SimpleNamespace(status=status, out=out, err=err, records=records)

    return call
