import csv
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import stamped
from processes import COMMAND, kinds, results_in, started, wait_for, workers_reading

from vidsift.corpus.engine import Engine
from vidsift.corpus.items import list_items
from vidsift.corpus.task import Task

QUICK = "-k", 1, "--selector", "uniform"
linux = pytest.mark.skipif(sys.platform != "linux", reason="finds workers in /proc")


def files_in(folder):
    """Return every file but the journal, whose parts are numbered by what happened."""
    paths = (p for p in folder.rglob("*") if p.is_file() and p.parent.name != ".vidsift")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_a_folder_gives_one_record_an_input_in_order(cli, videos, tmp_path):
    result = cli("select", videos, videos / "sub", *QUICK, "-o", tmp_path / "out", "--json")
    names = [str(Path(record["source"]).relative_to(videos)) for record in result.records]
    assert names == ["a.mp4", "broken.mp4", "sub/a.mp4", "sub/b.MOV"]
    assert (result.status, results_in(tmp_path / "out")) == (1, result.records)
    assert len({r["frames"][0]["path"] for r in result.records if "frames" in r}) == 3
    assert "3 done, 0 skipped, 1 failed (1 not_a_video)" in result.err


def test_globs_and_names_that_look_like_them(cli, videos, plain):
    shutil.copy(plain, odd := videos / "x[1].mp4")
    result = cli("select", videos / "**/a.*", odd, videos / "*.webm", *QUICK, "--json")
    assert kinds(result.records) == [None, None, None, "not_found"]


@linux
@pytest.mark.parametrize("pattern", ["", "s*"])
def test_a_folder_that_cannot_be_read_is_a_failure(videos, pattern):
    without_privilege = ["/usr/bin/setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    command = [*without_privilege * (os.geteuid() == 0), *COMMAND]
    (videos / "sub").chmod(0)
    with started("select", videos / pattern, *QUICK, "--json", command=command) as process:
        out, err = process.communicate()
    (videos / "sub").chmod(0o755)
    if err.startswith("setpriv"):
        pytest.skip("root may read every folder here")
    last = json.loads(out.splitlines()[-1])
    assert (process.returncode, last["source"]) == (1, str(videos / "sub"))
    assert "Permission denied" in last["error"]["message"]


def test_a_data_set_gives_its_segments_and_its_bad_rows(cli, videos, tmp_path):
    rows = "video,start,end\na.mp4,0,2\ngone.mp4,,\na.mp4,4,6\na.mp4,3,1\n"
    (videos / "list.csv").write_text(rows, encoding="utf-8-sig", newline="\r\n")
    cli("select", videos / "list.csv", *QUICK, "-o", tmp_path / "out")
    first, gone, second, _ = records = results_in(tmp_path / "out")
    assert kinds(records) == [None, "not_found", None, "bad_segment"]
    assert [(r["start"], r["frames"][0]["time"]) for r in (first, second)] == [(0, 1), (4, 5)]
    assert gone["source"] == "gone.mp4"


def test_only_what_changed_or_went_missing_is_done_again(cli, videos, tmp_path):
    call = "select", videos, *QUICK, "-o", tmp_path / "out", "--json"
    first = cli(*call)
    again = cli(*call)
    assert (again.records, again.status) == (first.records, 1)
    assert "0 done, 3 skipped, 1 failed" in again.err
    assert "(stored;" in again.err
    assert "(stored;" not in cli(*call, "--retry-failed").err

    stamped.write(videos / "a.mp4", numbers=range(20))
    os.remove(first.records[3]["frames"][0]["path"])
    changed = cli(*call)
    assert "2 done, 1 skipped" in changed.err
    assert changed.records[0]["duration"] == 2
    assert "3 done, 0 skipped" in cli(*call, "--overwrite").err


def test_a_video_that_is_away_for_a_run_keeps_its_result(cli, videos, tmp_path, plain):
    out, video = tmp_path / "out", videos / "a.mp4"
    cli("select", plain, *QUICK, "-o", out)
    (videos / "broken.mp4").unlink()
    cli("select", videos, *QUICK, "-o", out)
    whole = results_in(out)
    video.rename(tmp_path / "away")
    cli("select", videos, *QUICK, "-o", out)
    assert results_in(out) == [whole[0], *whole[2:]]
    assert cli("select", video, *QUICK, "-o", out).status == 1
    (tmp_path / "away").rename(video)
    assert "0 done, 3 skipped" in cli("select", videos, *QUICK, "-o", out).err
    assert results_in(out) == whole


def test_a_run_resumes_from_another_working_folder(cli, videos, tmp_path, monkeypatch):
    cli("select", videos, *QUICK, "-o", tmp_path / "out")
    monkeypatch.chdir(videos)
    result = cli("select", ".", *QUICK, "-o", "../out", "--json")
    assert "0 done, 3 skipped" in result.err
    assert (result.records[0]["source"], result.records[0]["frames"][0]["path"]) == (
        "a.mp4",
        "../out/a/a_00h00m03.000s.jpg",
    )


def test_however_a_run_is_stopped_its_end_is_that_of_an_unbroken_one(plain, tmp_path):
    for number in range(40):
        (tmp_path / f"in/{number % 4}").mkdir(parents=True, exist_ok=True)
        shutil.copy(plain, tmp_path / f"in/{number % 4}/{number // 4}.mp4")
    call = "select", "../in", *QUICK, "-o", "out", "--json", "--format", "csv"
    (whole := tmp_path / "whole").mkdir()
    (broken := tmp_path / "broken").mkdir()
    with started(*call, cwd=whole) as run:
        assert (len(run.communicate()[0].splitlines()), run.returncode) == (40, 0)

    generator, printed = random.Random(0), 0
    for way in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL):
        printed += generator.randint(2, 6)
        with started(*call, cwd=broken) as run:
            for _ in range(printed):
                assert run.stdout.readline()
            run.send_signal(way)
            assert "Traceback" not in run.communicate()[1]
    with started(*call, cwd=broken) as run:
        assert int(run.communicate()[1].split()[2]) >= printed  # skipped
    assert files_in(broken / "out") == files_in(whole / "out")


def test_a_full_disk_stops_the_run_and_spoils_nothing(cli, videos, tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))  # enough for vidsift.json alone

    call = "select", videos / "sub", *QUICK, "-o", tmp_path / "out"
    run = subprocess.run([*COMMAND, *map(str, call)], preexec_fn=no_room, capture_output=True)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert b"cannot write" in run.stderr
    assert "2 done, 0 skipped, 0 failed" in cli(*call).err
    assert len(files_in(tmp_path / "out")) == 6


def test_a_video_that_hangs_costs_only_itself(cli, videos, stuck):
    result = cli("select", videos, *QUICK, "--timeout", 1.5, "--json")
    assert kinds(result.records) == [None, "not_a_video", "timeout", None, None]
    assert "2 attempts" in result.records[2]["error"]["message"]


@linux
def test_a_video_that_crashes_costs_only_itself_and_a_second_run_is_refused(
    cli, videos, stuck, tmp_path
):
    call = "select", videos, *QUICK, "-o", tmp_path / "out"
    with started(*call) as run:
        (first,) = wait_for(lambda: workers_reading(stuck))
        second_run = cli(*call, "--overwrite")
        assert (second_run.status, "another run" in second_run.err) == (2, True)
        os.kill(first, signal.SIGSEGV)
        os.kill(wait_for(lambda: set(workers_reading(stuck)) - {first}).pop(), signal.SIGSEGV)
        assert "1 crashed" in run.communicate()[1]
    assert kinds(results_in(tmp_path / "out")) == [None, "not_a_video", "crashed", None, None]


@linux
def test_no_worker_outlives_a_killed_run(videos, stuck):
    with started("select", videos, *QUICK) as run:
        wait_for(lambda: workers_reading(stuck))
        run.kill()
        assert wait_for(lambda: not workers_reading(stuck), 20)


class CountsItsLoads(Task):
    loads = 0

    def prepare(self):
        self.loads += 1

    def run(self, item, progress):
        return os.getpid(), self.loads, os.environ["OMP_NUM_THREADS"]


def test_workers_load_once_and_share_the_cores(monkeypatch):
    monkeypatch.setenv("VIDSIFT_THREADS", "7")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    from test_collections import CountsItsLoads as Importable

    outcomes = dict(Engine(workers=2).run(Importable(), range(30)))
    assert sorted(outcomes) == list(range(30))
    assert len({pid for pid, _, _ in outcomes.values()}) <= 2
    assert {each[1:] for each in outcomes.values()} == {(1, "3")}


def test_a_table_keeps_names_as_text_and_stays_up_to_date(cli, plain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [shutil.copy(plain, name) for name in ('=1+1,"x".mp4', os.fsdecode(b"\xff\n.mp4"))]
    cli("select", names[0], *QUICK, "-o", "out", "--format", "csv", "--format", "png")
    cli("select", *names, *QUICK, "-o", "out", "--format", "png")
    with open("out/results.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["source"] for row in rows] == ['\'=1+1,"x".mp4', "\\udcff\n.mp4"]
    assert json.loads(rows[0]["frames"])[0]["path"].endswith(".png")


@pytest.mark.parametrize("name", ["results.jsonl", "results.csv"])
def test_a_results_file_of_the_users_is_not_replaced(cli, plain, tmp_path, name):
    (tmp_path / name).write_text("mine")
    result = cli("select", plain, *QUICK, "-o", tmp_path, "--format", "csv", "--overwrite")
    assert (result.status, files_in(tmp_path)) == (2, {name: b"mine"})


def test_a_folder_from_before_the_journal_opens_whole(cli, plain, tmp_path):
    settings = {"command": "select", "selector": "uniform", "scorer": "", "k": 1, "start": 0.0}
    settings |= {"end": None, "candidates": None, "pick": "stratified", "max_side": None}
    marker = {"format": "vidsift-results", "version": 1, "files": []}
    marker["settings"] = settings | {"format": "jpeg"}
    frame = {"time": 3.0, "score": None, "path": str(tmp_path / "old/old_00h00m03.000s.jpg")}
    old = {"source": "old.mp4", "duration": 6.0, "frames": [frame], "warnings": []}
    record = {"format": "vidsift-selection", "version": 1, "video": "0" * 32, "curve": []}
    record |= {"files": ["old_00h00m03.000s.jpg"], "result": old}
    (tmp_path / "old").mkdir()
    (tmp_path / "old/selection.json").write_text(json.dumps(record))
    (tmp_path / "vidsift.json").write_text(json.dumps(marker))
    assert "old.mp4" in Path(cli("report", tmp_path).out.strip()).read_text()
    new = cli("select", plain, *QUICK, "-o", tmp_path, "--json").records
    assert results_in(tmp_path) == [old, *new]


def test_the_journal_is_packed_and_survives_a_spoiled_part(cli, videos, tmp_path, monkeypatch):
    monkeypatch.setattr("vidsift.corpus.journal._LOOSE_PARTS", 2)
    call = "select", videos, *QUICK, "-o", tmp_path / "out", "--json"
    records = cli(*call).records
    (part,) = (tmp_path / "out/.vidsift").iterdir()
    part.write_bytes(part.read_bytes()[:-20])
    again = cli(*call)
    assert (again.records, "1 done, 2 skipped" in again.err) == (records, True)


def test_sound_files_are_listed_only_for_a_task_that_takes_them(tmp_path):
    for name in ("talk.m4a", "talk.mp4", "interview.MP3", "cover.jpg"):
        (tmp_path / name).touch()
    for given in (str(tmp_path), f"{tmp_path}/*"):
        assert [item.source for item in list_items([given])] == [str(tmp_path / "talk.mp4")]
        assert len(list_items([given], sound=True)) == 3
    # The video comes first, so that the subfolder `talk` is the video's.
    assert list_items([str(tmp_path)], sound=True)[0].source.endswith("talk.mp4")
