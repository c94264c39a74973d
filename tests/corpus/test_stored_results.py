"""No stored result is lost, listed twice or mixed with others."""

import errno
import json
import pickle
import shutil
from pathlib import Path

import pytest
import stamped
from processes import kinds, results_in

from vidsift import UsageError
from vidsift.cli.batch import Batch
from vidsift.corpus.claim import claim_folder, stored_settings
from vidsift.corpus.engine import Engine, run_here
from vidsift.corpus.lock import locked
from vidsift.corpus.output import save_video, stem_of
from vidsift.corpus.task import VideoTask
from vidsift.datasets.reader import read_dataset
from vidsift.errors import AnswerError, OutputError, VideoError
from vidsift.storage import Folder, check_version

QUICK = "--selector", "uniform", "-k"


@pytest.fixture
def no_workers(monkeypatch):
    monkeypatch.setattr(Engine, "run", lambda _, task, items: run_here(task, items))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_overwrite_keeps_everything_until_a_video_succeeds(cli, videos, tmp_path):
    out = tmp_path / "out"
    cli("select", videos / "a.mp4", *QUICK, 2, "-o", out, "--format", "csv")
    before = contents(out)
    for wrong in (tmp_path / "videoss", videos / "broken.mp4"):
        result = cli("select", wrong, *QUICK, 1, "-o", out, "--overwrite", "--format", "csv")
        assert (result.status, "keeps its earlier results" in result.err) == (1, True)
        assert contents(out) == before

    inputs = videos / "broken.mp4", videos
    new = cli("select", *inputs, *QUICK, 1, "-o", out, "--overwrite", "--json", "--workers", 2)
    assert kinds(new.records) == ["not_a_video", None, None, None]
    assert results_in(out) == new.records
    pictures = {Path(record["frames"][0]["path"]) for record in new.records[1:]}
    assert set(out.rglob("*.jpg")) == pictures
    assert "0 done, 3 skipped" in cli("select", *inputs, *QUICK, 1, "-o", out).err


class Killed(BaseException):
    pass


def test_no_kill_during_overwrite_mixes_settings(cli, videos, tmp_path, monkeypatch, no_workers):
    call = "select", videos / "sub", *QUICK
    cli(*call, 2, "-o", tmp_path / "whole")
    left = [0]

    def dying(change):
        def changing(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:  # A killed process cannot tidy up either.
                raise Killed
            return change(*arguments, **options)

        return changing

    seen = set()
    for steps in range(100):
        out, left[0] = shutil.copytree(tmp_path / "whole", tmp_path / str(steps)), steps
        with monkeypatch.context() as patch:
            for name in ("write", "remove"):
                patch.setattr(Folder, name, dying(getattr(Folder, name)))
            try:
                cli(*call, 1, "-o", out, "--overwrite")
                break
            except Killed:
                pass
        seen.add(k := stored_settings(out)["k"])
        assert all(("03.000s" in path.name) == (k == 1) for path in out.rglob("*.jpg"))
        assert cli(*call, k, "-o", out).status == 0
        assert [len(record["frames"]) for record in results_in(out)] == [k, k]
        assert len(list(out.rglob("*.jpg"))) == 2 * k
    assert (seen, steps < 99) == ({1, 2}, True)


def test_a_whole_result_replaces_the_earlier_one_only_when_it_is_stored(tmp_path):
    old, new = {"command": "count", "k": 1}, {"command": "count", "k": 2}
    with claim_folder(tmp_path, old, ["a.png", "b.png", "c.json"]) as claim:
        claim.store({"a.png": b"1", "b.png": b"1", "c.json": b"1"})
    before = contents(tmp_path)
    with claim_folder(tmp_path, new, ["a.png", "c.json", "d.png"], overwrite=True):
        assert stored_settings(tmp_path) == old
    assert contents(tmp_path) == before
    with claim_folder(tmp_path, new, ["a.png", "c.json"], overwrite=True) as claim:
        claim.store({"a.png": b"2", "c.json": b"2"})
    assert {path.name for path in contents(tmp_path)} == {"a.png", "c.json", "vidsift.json"}
    assert (stored_settings(tmp_path), (tmp_path / "c.json").read_text()) == (new, "2")
    with claim_folder(tmp_path, {"command": "judge"}, ["e.json"], overwrite=True) as claim:
        claim.store({"e.json": b"3"})
    assert (tmp_path / "c.json").read_text() == "2"


def test_a_moved_project_resumes(cli, videos, plain, tmp_path, no_workers):
    def run(project):
        inputs = project / "in", project / "list.csv"
        return cli("select", *inputs, *QUICK, 1, "-o", project / "out", "--json")

    (first := tmp_path / "first").mkdir()
    videos.rename(first / "in")
    (first / "list.csv").write_text("video,start,end\nin/a.mp4,0,2\ngone.mp4,,\n")
    run(first)
    second = first.rename(tmp_path / "second")
    folders = set((second / "out").iterdir())
    (second / "in/sub/b.MOV").unlink()
    stamped.write(second / "in/sub/a.mp4", numbers=range(20))
    result = run(second)
    assert "1 done, 2 skipped, 2 failed" in result.err
    assert (results_in(second / "out"), set((second / "out").iterdir())) == (
        result.records,
        folders,
    )

    # Another video where a moved one used to be is not taken for it.
    (first / "in").mkdir(parents=True)
    shutil.copy2(second / "in/a.mp4", first / "in/a.mp4")
    cli("select", first / "in/a.mp4", *QUICK, 1, "-o", second / "out")
    assert results_in(second / "out")[:-1] == result.records


@pytest.mark.parametrize("pattern", ["", "**/*.mp4"])
def test_a_moved_data_set_has_the_same_rows(videos, pattern):
    before = read_dataset(videos / pattern).digest
    moved = Path(shutil.move(videos, videos.with_name("moved") / videos.name))
    assert read_dataset(moved / pattern).digest == before
    (moved / "sub/a.mp4").unlink()
    assert read_dataset(moved / pattern).digest != before


def test_an_output_folder_that_moves_alone_resumes(cli, videos, tmp_path, no_workers):
    cli("select", videos, *QUICK, 1, "-o", tmp_path / "out")
    out = (tmp_path / "out").rename(videos / ".out")
    assert "0 done, 3 skipped" in cli("select", videos, *QUICK, 1, "-o", out).err
    assert len(results_in(out)) == 4


@pytest.mark.parametrize("way", ["overwritten", "deleted", "replaced"])
def test_a_name_stops_being_ours_when_our_file_is_gone(cli, plain, tmp_path, way):
    call, table = ("select", plain, *QUICK, 1, "-o", tmp_path), tmp_path / "results.csv"
    cli(*call, "--format", "csv")
    mine = "mine" if way == "replaced" else table.read_text() + "a row of mine"
    if way == "deleted":
        table.unlink()
    if way != "replaced":
        cli(*call, *["--overwrite"] * (way == "overwritten"))
    table.write_text(mine)
    assert (cli(*call).status, cli(*call, "--overwrite").status) == (0, 0)
    assert (cli(*call, "--format", "csv").status, table.read_text()) == (2, mine)


def test_only_a_later_version_is_called_newer(cli, plain, tmp_path):
    assert [check_version({"version": n}, 2, "file", OutputError) for n in (1, 2)] == [1, 2]
    for version, cause in ((3, "newer"), (0, "damaged"), ("1", "damaged"), (None, "damaged")):
        with pytest.raises(OutputError, match=cause):
            check_version({"version": version}, 2, "file", OutputError)
    (tmp_path / "vidsift.json").write_text('{"format": "vidsift-results", "version": 3}')
    with pytest.raises(UsageError, match="newer"):
        stored_settings(tmp_path)


@pytest.mark.parametrize(
    ("name", "stem"),
    [("CON.mp4", "CON_"), ("nul.2.mp4", "nul_.2"), ("com1.avi", "com1_"), ("cone.mp4", "cone")],
)
def test_no_subfolder_has_the_name_of_a_windows_device(name, stem):
    assert stem_of(name) == stem


@pytest.mark.parametrize("has_locks", [True, False])
def test_the_lock_admits_one_run_and_leaves_no_file(tmp_path, monkeypatch, has_locks):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    if not has_locks:
        monkeypatch.setattr("fcntl.flock", no_locks)
    folder = Folder(str(tmp_path))
    with locked(folder), pytest.raises(UsageError, match="another run"):
        locked(folder).__enter__()
    with locked(folder):
        pass
    assert list(tmp_path.iterdir()) == []


class ThreeWindows(VideoTask):
    """Captions three windows, except those that it is told to refuse."""

    settings = {"command": "caption"}  # noqa: RUF012

    def __init__(self, folder, refused=(), error=None):
        self.folder, self.refused, self.error, self.asked = folder, refused, error, []

    def run(self, item, progress):
        self.item = item
        if self.error:
            raise self.error
        windows = list(item.earlier.record["windows"]) if item.earlier else []
        kept = [Path(window["path"]).name for window in windows]
        self.asked = sorted({0, 1, 2} - {window["start"] for window in windows})
        new = [{"start": n, "caption": "", "path": f"{n}.jpg"} for n in self.asked]
        new = [window for window in new if window["start"] not in self.refused]
        record = {"source": item.source, "windows": windows + new}
        if self.refused:
            error = {"kind": "rejected", "message": "too large"}
            record["missing_windows"] = [
                {"start": n, "end": n + 1, "error": error} for n in self.refused
            ]
        files = {window["path"]: b"picture" for window in new}
        curve = [[n, 0.5] for n in range(1000)]
        return save_video(self.folder, item, record, files, curve, kept=kept)


@pytest.fixture
def attempt(plain, tmp_path, capsys):
    video, out = shutil.copy(plain, tmp_path / "v.mp4"), Folder(str(tmp_path / "out"))

    def run(**options):
        task, shown = ThreeWindows(out, **options), []
        batch = Batch((str(video),), False, (), False, False, None, None, out, Engine())
        task.status = batch.run(task, shown.append)
        task.shown, task.err = shown, capsys.readouterr().err
        return task

    return run


def test_a_rerun_asks_only_for_the_missing_windows(cli, attempt, tmp_path):
    out = tmp_path / "out"
    first = attempt(refused=[1, 2])
    assert (first.status, first.shown) == (1, results_in(out))
    assert [line.endswith("too large") for line in first.err.splitlines()] == [True, True]
    assert "too large" in Path(cli("report", out).out.strip()).read_text()
    (out / "v/0.jpg").write_bytes(b"not written again")

    failed = attempt(error=AnswerError("no way", "rejected"))
    assert (failed.status, failed.err.count("no way")) == (1, 2)
    assert results_in(out)[0]["windows"] == first.shown[0]["windows"]

    second = attempt()
    earlier = pickle.loads(pickle.dumps(second.item)).earlier
    assert (earlier.record["windows"][0]["path"], len(earlier.curve)) == ("v/0.jpg", 1000)
    assert (second.status, second.asked, second.shown) == (0, [1, 2], results_in(out))
    assert Path(second.shown[0]["windows"][0]["path"]).read_bytes() == b"not written again"
    assert json.loads((out / "v/selection.json").read_text())["files"] == [
        f"{n}.jpg" for n in range(3)
    ]
    assert attempt().asked == []


@pytest.mark.parametrize("changed", ["v.mp4", "out/v/0.jpg"])
def test_earlier_windows_count_only_while_their_video_and_files_stand(attempt, tmp_path, changed):
    attempt(refused=[1])
    (tmp_path / changed).unlink()
    if changed == "v.mp4":
        (tmp_path / changed).write_text("another video")
    assert attempt().asked == [0, 1, 2]


@pytest.mark.parametrize(
    ("error", "passes"),
    [
        (AnswerError("", "server_error"), True),
        (AnswerError("", "timeout"), True),
        (AnswerError("", "unreachable"), True),
        (AnswerError("", "rejected"), False),
        (VideoError("", "timeout"), False),
        (VideoError("", "missing_extra"), True),
    ],
)
def test_a_rerun_tries_only_the_failures_that_may_pass(attempt, error, passes):
    assert attempt(error=error).status == 1
    assert attempt().status == (0 if passes else 1)
