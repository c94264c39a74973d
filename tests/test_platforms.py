"""What differs on other systems, as far as this one can play their part."""

import fcntl
import os
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from vidsift.errors import UsageError, needs_extra
from vidsift.system import write_atomically

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_is_asked_to_sync_the_drive_itself(tmp_path, monkeypatch, is_supported):
    calls = []

    def control(_, command):
        if not is_supported:
            raise OSError
        calls.append(command)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
        patch.setattr(fcntl, "fcntl", control)
        patch.setattr(os, "fsync", lambda _: calls.append("plain"))
        write_atomically(tmp_path / "a", b"a", durable=True)
    assert calls == ["full" if is_supported else "plain"] * 2  # the file and its folder


@pytest.mark.parametrize(
    ("name", "machine"),
    [("darwin", "x86_64"), ("darwin", "arm64"), ("win32", "ARM64"), ("linux", "aarch64")],
)
def test_no_extra_is_advised_for_what_it_leaves_out(monkeypatch, name, machine):
    monkeypatch.setattr(sys, "platform", name)
    monkeypatch.setattr("platform.machine", lambda: machine)
    for extra in ("words", "search"):
        for needed in map(Requirement, PROJECT["optional-dependencies"][extra]):
            here = {"sys_platform": name, "platform_machine": machine}
            with pytest.raises(UsageError) as refusal, needs_extra(extra, "this"):
                raise ModuleNotFoundError(name=needed.name)
            is_installed = not needed.marker or needed.marker.evaluate(here)
            assert ("pip install" in refusal.value.message) == is_installed
