"""A power cut at any moment must not cost a result that was stored before."""

import os
import shutil
import sys
from pathlib import Path

import pytest
import stamped

from vidsift.corpus.claim import claim_folder
from vidsift.system import is_partial

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names descriptors through /proc")


class Disk:
    """Notes each stored file that is replaced or removed while the newest could still be lost."""

    def __init__(self, patch):
        self.synced, self.unsynced_folders, self.lost, self.faults = set(), set(), [], []
        self.newest = None
        self._fsync, self._replace, self._unlink = os.fsync, os.replace, os.unlink
        for name in ("fsync", "replace", "unlink"):
            patch.setattr(os, name, getattr(self, name))

    def fsync(self, descriptor):
        self._fsync(descriptor)
        self.synced.add(path := Path(os.readlink(f"/proc/self/fd/{descriptor}")))
        self.unsynced_folders.discard(path)

    def replace(self, source, target):
        self.newest = Path(target)
        if Path(source) in self.synced:
            self.synced.add(self.newest)
        else:
            self.synced.discard(self.newest)
            if self.newest.exists():
                self.faults.append(f"{target} was replaced by what is not on the disk")
        self.unsynced_folders.add(Path(target).parent)
        self._replace(source, target)

    def unlink(self, path, **options):
        name = Path(path).name
        if not is_partial(name) and name not in (".vidsift.lock", "overwrite-pending"):
            self.lost.append(name)
            if self.newest not in self.synced or self.newest.parent in self.unsynced_folders:
                self.faults.append(f"{path} went before {self.newest} was on the disk")
        self._unlink(path, **options)


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_a_result_goes_only_when_its_replacement_is_on_the_disk(
    cli, plain, tmp_path, monkeypatch, options
):
    video = shutil.copy(plain, tmp_path / "a.mp4")
    call = "select", video, "--selector", "uniform", "-k", 1, "-o", tmp_path / "out"
    cli(*call)
    stamped.write(video, numbers=range(20))
    disk = Disk(monkeypatch)
    assert cli(*call, *options).status == 0
    assert {"0000000000.jsonl", "a_00h00m03.000s.jpg"} <= set(disk.lost)
    assert disk.faults == []


def test_a_rerun_leaves_a_finished_journal_alone(cli, plain, tmp_path, monkeypatch):
    call = "select", plain, "--selector", "uniform", "-o", tmp_path
    cli(*call)
    disk = Disk(monkeypatch)
    assert "1 skipped" in cli(*call).err
    assert (disk.lost, disk.faults) == ([], [])


def test_an_evaluation_goes_only_when_the_next_is_on_the_disk(tmp_path, monkeypatch):
    def store(k):
        with claim_folder(tmp_path, {"command": "count", "k": k}, files, overwrite=True) as claim:
            claim.store(dict.fromkeys(files, b"%d" % k))

    files = "a.png", "b.json"
    store(1)
    disk = Disk(monkeypatch)
    store(2)
    assert ("b.json" in disk.lost, disk.faults, disk.unsynced_folders) == (True, [], set())
