import shutil

import pytest

from released.record import HERE, LATEST, promised, set_file_times


@pytest.fixture
def release():
    return LATEST


@pytest.fixture
def project(release, tmp_path, monkeypatch, server):
    """The release's project as the working folder. It has moved since it was written."""
    set_file_times(folder := shutil.copytree(HERE / release / "project", tmp_path / "project"))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("http_proxy", server.url)
    return folder


@pytest.fixture
def rerun(cli, project, release):
    def call(name, *options):
        return cli(*promised(release, "commands")[name]["arguments"], "--json", *options)

    return call
