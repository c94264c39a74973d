import json
from types import SimpleNamespace

import pytest
import stamped
from hypothesis import settings

from vidsift.cli.main import run

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIDSIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SVT_LOG", "0")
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
    monkeypatch.setattr("vidsift.video.timeline._SCAN_BELOW_BYTES", 0)
    monkeypatch.setattr("vidsift.frames.pool._KEPT_BYTES", 0)


@pytest.fixture(params=["small", "large"])
def either_size(request):
    if request.param == "large":
        request.getfixturevalue("as_if_large")


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        records = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else None
        return SimpleNamespace(status=status, out=out, err=err, records=records)

    return call
