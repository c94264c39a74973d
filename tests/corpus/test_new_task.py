"""A task needs only its settings and its work to get resuming, tables and versions."""

import csv
import json
import shutil
from pathlib import Path

import pyarrow.parquet
from processes import results_in

import vidsift
from vidsift.cli.batch import Batch
from vidsift.corpus.engine import Engine
from vidsift.corpus.output import save_video
from vidsift.corpus.task import VideoTask
from vidsift.storage import Folder


class CopyWords(VideoTask):
    settings = {"command": "copy"}  # noqa: RUF012

    def __init__(self, folder):
        self.folder, self.runs = folder, 0

    def side_files(self, item):
        return [str(path) for path in Path(item.source).parent.glob("*.words")]

    def run(self, item, progress):
        self.runs += 1
        words = [Path(path).read_text() for path in self.side_files(item)]
        record = {"source": item.source, "words": words, "count": len(words), "path": "a.jpg"}
        return save_video(self.folder, item, record, {"a.jpg": b"picture"})


def runs(project, formats=()):
    task = CopyWords(out := Folder(str(project / "out")))
    batch = Batch(
        (str(project / "v.mp4"),), False, formats, False, False, None, None, out, Engine()
    )
    assert batch.run(task, lambda _: None) == 0
    return task.runs


def test_a_side_file_that_comes_changes_or_goes_puts_a_result_out_of_date(plain, tmp_path):
    (first := tmp_path / "first").mkdir()
    shutil.copy(plain, first / "v.mp4")
    assert (runs(first), runs(first)) == (1, 0)
    for text in ("one", "another"):
        (first / "v.words").write_text(text)
        assert (runs(first), runs(first), results_in(first / "out")[0]["words"]) == (1, 0, [text])
    moved = first.rename(tmp_path / "moved")
    assert runs(moved) == 0
    (moved / "v.words").unlink()
    assert (runs(moved), results_in(moved / "out")[0]["words"]) == (1, [])


def test_a_file_that_a_power_cut_left_empty_is_made_again(plain, tmp_path):
    shutil.copy(plain, tmp_path / "v.mp4")
    runs(tmp_path)
    (picture := tmp_path / "out/v/a.jpg").write_bytes(b"")
    assert (runs(tmp_path), picture.read_bytes()) == (1, b"picture")


def test_its_tables_have_its_own_fields(plain, tmp_path):
    shutil.copy(plain, tmp_path / "v.mp4")
    (tmp_path / "v.words").write_text("café")
    runs(tmp_path, ("csv", "parquet"))
    with open(tmp_path / "out/results.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    rows += pyarrow.parquet.read_table(tmp_path / "out/results.parquet").to_pylist()
    found = [(json.loads(row["words"]), row["count"], row["vidsift_version"]) for row in rows]
    assert found == [(["café"], "1", vidsift.__version__)] * 2
