"""What users stored with a release opens whole, and is not made again."""

import json
import os
import shutil
from pathlib import Path

import pytest
from file_server import file_server
from processes import results_in

import vidsift
from released.record import json_fields, promised
from vidsift.corpus.claim import stored_settings

SECRET = "made-up-secret"
FOLDERS = [
    *(("0.1.0", name) for name in ("select", "select-trained", "caption", "caption-windows")),
    *(("0.2.0", name) for name in ("select", "select-scenes", "caption", "caption-windows")),
    *(("0.3.0", name) for name in ("select", "select-scenes", "caption", "notes", "transcribe")),
    pytest.param("0.1.0", "classify", marks=pytest.mark.slow),
    *(
        pytest.param("0.2.0", name, marks=pytest.mark.slow)
        for name in ("select-query", "caption-default", "classify", "classify-default")
    ),
]
first_release = pytest.mark.parametrize("release", ["0.1.0"])
each_release = pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])


@pytest.fixture
def release():
    """The last one whose folders did not name their version, unless a test names another."""
    return "0.2.0"


@pytest.fixture
def no_work(monkeypatch):
    def run(engine, task, items):
        assert [item.source for item in items] == []
        yield from ()

    monkeypatch.setattr("vidsift.corpus.engine.Engine.run", run)
    monkeypatch.setattr("vidsift.corpus.task.Task.attempt", lambda *_: pytest.fail("done again"))


def subfolders(folder):
    return {path: path.read_bytes() for path in Path(folder).glob("[!.]*/*")}


@pytest.mark.parametrize(("release", "name"), FOLDERS)
def test_an_output_folder_resumes(cli, rerun, project, no_work, monkeypatch, release, name):
    results, files = results_in(Path(name)), subfolders(name)
    for _ in ("as the release left it", "upgraded, and moved once more"):
        result = rerun(name)
        assert result.status == promised(release, "commands")[name]["status"], result.err
        assert result.records == results_in(Path(name)) == results
        assert subfolders(name) == files
        monkeypatch.chdir(project := project.rename(f"{project}-moved"))
    assert results[0]["source"] in Path(cli("report", name).out.strip()).read_text()


@each_release
@pytest.mark.parametrize("name", ["select", "caption"])
def test_a_new_video_gets_todays_methods_beside_the_old_results(cli, project, release, name):
    before, files = results_in(Path(name)), subfolders(name)
    shutil.copy("in/3.mp4", "new.mp4")
    call = name, "new.mp4", *promised(release, "commands")[name]["arguments"][3:-2], "-o"
    assert (cli(*call, name).status, cli(*call, "fresh").status) == (0, 0)
    *old, new = results_in(Path(name))
    assert (old, files.items() <= subfolders(name).items()) == (before, True)
    assert (
        json.loads(json.dumps(new).replace(f"{name}/new", "fresh/new"))
        == results_in(Path("fresh"))[0]
    )
    assert new["vidsift_version"] == vidsift.__version__
    assert stored_settings(Path(name)) == stored_settings(Path("fresh"))


@pytest.mark.parametrize(
    ("stored", "options", "refusal"),
    [
        ({}, ["-k", 3], "k was 2, now 3"),
        ({}, ["--prompt", "Count the dogs."], "prompt was"),
        ({}, ["--pick", "topk"], "pick was cover"),
        ({}, ["--selector", "uniform"], "selector was default"),
        ({"prompt": "Count the dogs."}, [], "prompt was Count the dogs."),
        ({"k": 5}, [], "k was 5"),
        ({"keep": 0.5}, [], "keep was 0.5"),
        ({"pick": "stratified", "model_id": "0", "max_tokens": 30}, [], None),
        ({"pick": "stratified"}, ["--selector", "default"], None),
    ],
)
def test_only_a_users_choice_keeps_a_run_out_of_an_old_folder(rerun, stored, options, refusal):
    marker = json.loads((path := Path("caption/vidsift.json")).read_bytes())
    path.write_text(json.dumps(marker | {"settings": marker["settings"] | stored}))
    result = rerun("caption", *options)
    assert (result.status, (refusal or "2 skipped") in result.err) == (2 if refusal else 0, True)


@pytest.mark.parametrize("release", ["0.3.0"])
@pytest.mark.parametrize("name", ["transcribe", "notes"])
def test_a_folder_of_the_former_speech_model_takes_new_videos(cli, project, name):
    before, files = results_in(Path(name)), subfolders(name)
    for suffix in ("mp4", "srt"):
        shutil.copy(f"talks/subtitled.{suffix}", f"talks/new.{suffix}")
    for choice in ("--model", "small"), ("--track", 2), ("--language", "de"), ("--end", 1):
        assert "other settings" in cli(name, "talks", "-o", name, *choice).err
    assert "1 done, 2 skipped" in cli(name, "talks", "-o", name).err
    assert results_in(Path(name))[::2] == before
    assert files.items() <= subfolders(name).items()
    assert not list(Path(name).glob("*.edited.*"))


@pytest.mark.parametrize("release", ["0.3.0"])
@pytest.mark.parametrize(
    ("name", "file", "keeps_its_time"),
    [
        ("transcribe", "subtitled.srt", True),
        ("transcribe", "subtitled.vtt", False),
        ("notes", "subtitled.md", True),
        ("notes", "subtitled_00h00m01.000s.jpg", False),
        ("notes", None, False),
        ("transcribe", None, False),
    ],
)
def test_an_edit_is_told_without_a_hash(cli, project, name, file, keeps_its_time):
    if file:
        path = Path(name, "subtitled", file)
        mine, times = path.read_bytes().replace(b"harbour", b"port") + b"\n", path.stat()
        path.write_bytes(mine)
        if keeps_its_time:
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    Path("talks/subtitled.srt").write_text("0:00 --> 0:01\nIt shuts at dusk.")
    [result] = cli(name, "talks/subtitled.mp4", "-o", name, "--json").records
    assert (
        "at dusk" in Path(result.get("documents", result.get("subtitles"))[0]["path"]).read_text()
    )
    if file:
        assert path.read_bytes() == mine
    else:
        assert not list(Path(name).rglob("*.new.*"))


@each_release
@pytest.mark.parametrize("name", ["results.csv", "results.jsonl", None])
def test_edited_results_are_told_without_a_hash(cli, project, name):
    if name:
        path = Path("select", name)
        path.write_bytes(mine := path.read_bytes().replace(b"in/1.mp4", b"the best one", 1))
    assert cli("select", "in/0.mp4", "-k", 1, "-o", "select", "--overwrite").status == 0
    kept = {path.read_bytes() for path in Path("select").glob("*.edited.*")}
    assert mine in kept if name else not kept
    assert len(list(Path("select").rglob("*.jpg"))) == 1


def test_a_result_that_was_redone_for_a_correction_stands(rerun, no_work):
    (part,) = Path("caption/.vidsift").iterdir()
    header, *entries = map(json.loads, part.read_text().splitlines())
    marked = [entry | {"stamp": f"{entry['stamp']} +end-token"} for entry in entries]
    part.write_text("".join(f"{json.dumps(line)}\n" for line in [header, *marked]))
    assert "0 done, 2 skipped" in rerun("caption").err


@pytest.mark.slow
def test_an_index_finds_what_it_found_and_resumes(rerun, project):
    then = [json.loads(line) for line in Path("hits.jsonl").read_text().splitlines()]
    for _ in ("as the release left it", "after a run of today's"):
        result = rerun("search", "--top", 50)
        assert result.status == 0, result.err
        hits = result.records
        found = {(hit["source"], hit["time"]) for hit in hits}
        assert {(hit["source"], hit["time"]) for hit in then} <= found
        assert (hits[0]["source"], hits[0]["time"]) == (then[0]["source"], then[0]["time"])
        assert set(promised("0.2.0", "commands")["search"]["fields"]) <= json_fields(hits)
        assert rerun("index").status == 0
        assert [record["source"] for record in results_in(Path("index"))] == [
            "in/0.mp4",
            "in/1.mp4",
            "in/sub/0.mp4",
        ]


@each_release
def test_a_moved_folder_resumes_under_another_spelling(cli, project, no_work):
    call = project / "in", project / "segments.csv", "-k", 2, "-o", project / "select"
    assert "0 done, 6 skipped, 3 failed" in cli("select", *call).err
    results = results_in(project / "select")
    assert len(results) == 9
    by_source = {r["source"]: Path(r["frames"][0]["path"]) for r in results if "frames" in r}
    assert by_source[str(project / "in/0.mp4")].parent.name == "0"
    assert by_source[str(project / "in/sub/0.mp4")].parent.name.startswith("0-")


@each_release
def test_a_copy_that_lost_its_times_is_done_again_but_listed_once(rerun, project):
    before = [record["source"] for record in results_in(project / "select")]
    folders = set(os.listdir("select"))
    os.utime("in/sub/0.mp4")
    assert "1 done, 5 skipped" in rerun("select").err
    assert [record["source"] for record in results_in(project / "select")] == before
    assert set(os.listdir("select")) == folders


@first_release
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


def test_a_secret_that_only_its_shape_gives_away_is_removed(cli, project):
    secret = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
    files = list(Path("select-scenes").rglob("*.json*"))
    for path in files:
        path.write_text(path.read_text().replace("in/0.mp4", f"https://host/0.mp4?hm={secret}"))
    assert cli("select", "in/1.mp4", "-k", "auto", "-o", "select-scenes").status == 0
    assert results_in(Path("select-scenes"))[0]["source"] == "https://host/0.mp4"
    assert not any(secret in path.read_text() for path in Path("select-scenes").rglob("*.json*"))


@first_release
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


@pytest.mark.slow
@pytest.mark.parametrize("name", ["train-tokens", "train-adaptive"])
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


@first_release
def test_a_frame_selector_gives_the_scores_that_it_gave(project):
    ((frame,),) = (record["frames"] for record in results_in(project / "select-trained"))
    selection = vidsift.select("in/0.mp4", 1, selector="train-frames", pick="stratified")
    assert selection.frames[0].score == pytest.approx(frame["score"], abs=0.01)


@pytest.mark.slow
@each_release
def test_a_token_selector_and_a_calibration_still_classify(project):
    (then,) = results_in(project / "classify")
    options = {"scorer": "train-tokens", "adaptive": True, "calibration": "train-adaptive"}
    now = vidsift.classify("in/0.mp4", "red,blue", model="siglip", frames=2, **options)
    assert now.tokens_kept == then["tokens_kept"]
    scores = {each["label"]: each["score"] for each in then["labels"]}
    assert {each.label: each.score for each in now.labels} == pytest.approx(scores, abs=0.05)
