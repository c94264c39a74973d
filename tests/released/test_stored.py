"""What users stored with a release opens whole, and is not made again."""

import json
import os
import shutil
from pathlib import Path

import pytest
from file_server import file_server
from processes import results_in

import vidsift
from released.record import json_fields
from vidsift.cache import Cache
from vidsift.datasets.reader import read_dataset
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.teacher import Teacher

SECRET = "made-up-secret"


@pytest.fixture
def no_work(monkeypatch):
    def run(engine, task, items):
        assert [item.source for item in items] == []
        yield from ()

    monkeypatch.setattr("vidsift.corpus.engine.Engine.run", run)
    monkeypatch.setattr("vidsift.corpus.task.Task.attempt", lambda *_: pytest.fail("done again"))


def subfolders(folder):
    return {path: path.read_bytes() for path in Path(folder).glob("[!.]*/*")}


@pytest.mark.parametrize(
    "name", ["select", "select-trained", "caption", "caption-windows", "classify"]
)
def test_an_output_folder_resumes(cli, rerun, project, promised, no_work, monkeypatch, name):
    results, files = results_in(Path(name)), subfolders(name)
    for _ in ("as the release left it", "upgraded, and moved once more"):
        result = rerun(name)
        assert result.status == promised["commands"][name]["status"], result.err
        assert result.records == results_in(Path(name)) == results
        assert subfolders(name) == files
        monkeypatch.chdir(project := project.rename(f"{project}-moved"))
    assert results[0]["source"] in Path(cli("report", name).out.strip()).read_text()


def test_a_moved_folder_resumes_under_another_spelling(cli, project, no_work):
    call = project / "in", project / "segments.csv", "-k", 2, "-o", project / "select"
    assert "0 done, 6 skipped, 3 failed" in cli("select", *call).err
    results = results_in(project / "select")
    assert len(results) == 9
    by_source = {r["source"]: Path(r["frames"][0]["path"]) for r in results if "frames" in r}
    assert by_source[str(project / "in/0.mp4")].parent.name == "0"
    assert by_source[str(project / "in/sub/0.mp4")].parent.name.startswith("0-")


def test_a_copy_that_lost_its_times_is_done_again_but_listed_once(rerun, project):
    before = [record["source"] for record in results_in(project / "select")]
    folders = set(os.listdir("select"))
    os.utime("in/sub/0.mp4")
    assert "1 done, 5 skipped" in rerun("select").err
    assert [record["source"] for record in results_in(project / "select")] == before
    assert set(os.listdir("select")) == folders


@pytest.mark.parametrize("token", [SECRET, "renewed"])
def test_a_stored_secret_is_removed(cli, project, monkeypatch, token):
    def holders():
        files = (path for path in Path("select-url").rglob("*") if path.is_file())
        return {path.name for path in files if SECRET.encode() in path.read_bytes()}

    assert {"results.jsonl", "results.csv", "report.html", "selection.json"} < holders()
    public = "http://videos.invalid/a.mp4?id=7"
    (before,) = results_in(project / "select-url")
    call = "select", f"{public}&token={token}", "-k", 1, "-o", "select-url"
    with file_server(Path("in/0.mp4").read_bytes()) as server:
        monkeypatch.setenv("http_proxy", server.url)
        assert "0 done, 1 skipped" in cli(*call).err
        assert results_in(project / "select-url") == [before | {"source": public}]
        assert holders() == set()
        assert public in Path("select-url/report.html").read_text()
        server.headers["ETag"] = '"2"'  # The folder has now learnt the first one.
        assert "skipped" not in cli(*call).err
    assert len(results_in(project / "select-url")) == 1


@pytest.mark.parametrize(
    ("kind", "message", "is_tried"),
    [
        ("server_error", "the server answered 503", True),
        ("timeout", "http://host/v1 gave no answer: timed out", True),
        ("timeout", "it was not done in 5 s: see --timeout", False),
        ("download_failed", "cannot download the video: HTTP 502 Bad Gateway", True),
        ("download_failed", "cannot download the video: the connection closed early", True),
        ("download_failed", "cannot download the video: HTTP 404 Not Found", False),
    ],
)
def test_a_stored_failure_that_may_pass_is_tried_again(rerun, project, kind, message, is_tried):
    (part,) = Path("select-trained/.vidsift").iterdir()
    header, entry = map(json.loads, part.read_text().splitlines())
    entry["record"] = {"source": "in/0.mp4", "error": {"kind": kind, "message": message}}
    part.write_text(f"{json.dumps(header)}\n{json.dumps(entry)}\n")
    assert rerun("select-trained").status == (0 if is_tried else 1)


@pytest.mark.parametrize("what", ["frames", "captions", "tokens"])
def test_an_evaluation_resumes_with_every_field(rerun, promised, monkeypatch, what):
    monkeypatch.setattr("shutil.which", _without_java(shutil.which))
    name = f"evaluate-{what}"
    result = rerun(name)
    assert result.status == 0, result.err
    fields = {f for f in promised["commands"][name]["fields"] if "meteor" not in f}
    assert fields - json_fields(result.records) == set()
    assert json.loads(Path(name, f"{what}.json").read_bytes()) == result.records[0]


def _without_java(which):
    """METEOR needs Java, which takes long to start."""
    return lambda name, *more, **options: None if name == "java" else which(name, *more, **options)


@pytest.mark.parametrize("name", ["train-frames", "train-tokens", "train-adaptive"])
def test_a_training_resumes_with_every_field(rerun, promised, monkeypatch, name):
    # Exporting is slow, and has tests of its own.
    encoder = Path("train-frames/encoder.onnx").read_bytes()
    for module in ("train", "encoders"):
        monkeypatch.setattr(f"vidsift.training.frames.{module}.to_onnx", lambda *_, **__: encoder)
    result = rerun(name)
    assert result.status == 0, result.err
    assert set(promised["commands"][name]["fields"]) - json_fields(result.records) == set()


@pytest.mark.parametrize(
    "name", ["train-frames", "train-tokens", "train-adaptive", "evaluate-frames"]
)
def test_an_overwrite_that_is_stopped_leaves_the_folder_as_it_was(rerun, monkeypatch, name):
    def stop(*_, **__):
        raise KeyboardInterrupt

    def contents():
        files = {path.name: path.read_bytes() for path in Path(name).iterdir()}
        return files | {"vidsift.json": json.loads(files["vidsift.json"])["settings"]}

    monkeypatch.setattr("vidsift.evaluation.passes.Passes.over", stop)
    before = contents()
    assert rerun(name, "--seed", 1, "--overwrite").status == 130
    assert contents() == before


def test_a_frame_selector_gives_the_scores_that_it_gave(project):
    ((frame,),) = (record["frames"] for record in results_in(project / "select-trained"))
    selection = vidsift.select("in/0.mp4", 1, selector="train-frames", pick="stratified")
    assert selection.frames[0].score == pytest.approx(frame["score"], abs=0.01)


def test_a_token_selector_and_a_calibration_give_the_answer_that_they_gave(project):
    (then,) = results_in(project / "classify")
    options = {"scorer": "train-tokens", "adaptive": True, "calibration": "train-adaptive"}
    now = vidsift.classify("in/0.mp4", "red,blue", model="siglip", frames=2, **options)
    assert (now.tokens_kept, list(now.warnings)) == (then["tokens_kept"], then["warnings"])
    scores = {each["label"]: each["score"] for each in then["labels"]}
    assert {each.label: each.score for each in now.labels} == pytest.approx(scores, abs=0.01)


def test_the_cache_spares_the_teacher_and_the_decoder(project, monkeypatch):
    clip = read_dataset("clips.jsonl").clips[0]
    monkeypatch.setattr(Teacher, "_model", None)
    monkeypatch.setattr(Footage, "video", None)
    with Cache() as cache, Footage(clip, cache) as footage:
        scores = Teacher("siglip", cache).scores(footage, footage.grid_times(4))
    picks = json.loads(Path("evaluate-frames/frames.json").read_bytes())["picks"][0]["picks"]
    (best,) = (pick["teacher_score"] for pick in picks if pick["selector"] == "oracle")
    assert scores.max() == pytest.approx(best, abs=1e-4)
