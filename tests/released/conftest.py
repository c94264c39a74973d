import json
import shutil
from pathlib import Path

import pytest

from released.record import set_file_times

RELEASE = Path(__file__).with_name("0.1.0")


@pytest.fixture(scope="session")
def promised():
    names = "commands", "flags", "names"
    return {name: json.loads((RELEASE / f"{name}.json").read_bytes()) for name in names}


@pytest.fixture
def project(tmp_path, monkeypatch, server):
    """The release's project as the working folder. It has moved since it was written."""
    set_file_times(folder := shutil.copytree(RELEASE / "project", tmp_path / "project"))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("VIDSIFT_CACHE", "cache")
    monkeypatch.setenv("http_proxy", server.url)
    return folder


@pytest.fixture
def rerun(cli, project, promised):
    def call(name, *options):
        return cli(*promised["commands"][name]["arguments"], "--json", *options)

    return call
