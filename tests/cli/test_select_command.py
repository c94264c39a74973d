import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import stamped
from PIL import Image

from vidsift.frames.scorers import BUILT_IN

COMMAND = [sys.executable, "-m", "vidsift"]
QUICK = "--selector", "uniform", "--json"


def pictures(folder):
    return sorted(path.name for path in Path(folder).rglob("*") if path.suffix in (".jpg", ".png"))


def test_files_are_named_by_video_and_time(cli, plain, tmp_path):
    result = cli("select", plain, "-k", 2, "-o", tmp_path, "--sheet", "--max-side", 200, *QUICK)
    assert pictures(tmp_path) == ["plain_00h00m01.500s.jpg", "plain_00h00m04.500s.jpg", "sheet.png"]
    (record,) = result.records
    assert (record["source"], record["duration"], record["warnings"]) == (str(plain), 6, [])
    with Image.open(record["frames"][1]["path"]) as image:
        assert (stamped.number_of(image), image.size, image.format) == (45, (200, 150), "JPEG")


def test_nothing_is_written_without_a_folder(cli, plain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (record,) = cli("select", plain, "--json", "--pick", "stratified").records
    assert [frame["path"] for frame in record["frames"]] == [None] * 4
    assert (record["candidates"], list(tmp_path.iterdir())) == (24, [])
    assert "24 candidates scored" in cli("select", plain, "--pick", "topk").out


def test_a_bad_input_costs_one_line_and_the_rest_go_on(cli, plain, tmp_path):
    result = cli("select", tmp_path / "no\nsuch\x1b.mp4", plain, *QUICK)
    assert (result.status, len(result.err.splitlines()), "\x1b" in result.err) == (1, 1, False)
    assert result.records[0]["error"] == {"kind": "not_found", "message": "no such file"}
    assert len(result.records[1]["frames"]) == 4


@pytest.mark.parametrize(
    "options",
    [["-k", "0"], ["-k", "x"], ["--start", "1:75"], ["--selector", "x"], ["--sheet"], ["--what"]],
)
def test_a_wrong_call_is_one_line(cli, plain, options):
    result = cli("select", plain, *options)
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)


def test_other_settings_need_overwrite_which_spares_other_files(cli, plain, tmp_path):
    call = "select", plain, "-o", tmp_path, *QUICK
    assert cli(*call, "-k", 2).records == cli(*call, "-k", 2).records
    (tmp_path / "plain/mine.jpg").write_text("mine")
    refused = cli(*call, "-k", 1)
    assert (refused.status, "--overwrite" in refused.err, len(pictures(tmp_path))) == (2, True, 3)
    assert cli(*call, "-k", 1, "--format", "png", "--overwrite").status == 0
    assert pictures(tmp_path) == ["mine.jpg", "plain_00h00m03.000s.png"]


def test_no_file_of_the_users_is_replaced(cli, plain, tmp_path):
    call = "select", plain, "-k", 1, "-o", tmp_path, *QUICK
    (tmp_path / "plain").mkdir()
    (theirs := tmp_path / "plain/plain_00h00m03.000s.jpg").write_text("mine")
    ours = Path(cli(*call).records[0]["frames"][0]["path"])
    (sheet := ours.with_name("sheet.png")).write_text("mine")
    assert Path(cli(*call, "--sheet").records[0]["sheet"]).name == "sheet.new.png"
    (marker := tmp_path / "vidsift.json").write_text("mine")
    assert cli(*call, "--overwrite").status == 2
    assert {path.read_text() for path in (theirs, sheet, marker)} == {"mine"}


def test_videos_of_one_name_do_not_collide(cli, plain, tmp_path):
    copies = []
    for name in ("a/v.mp4", "b/v.mp4", "b/v.mov", "c/...mp4", f"d/{'é' * 120}.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        copies.append(shutil.copy(plain, tmp_path / name))
    records = cli("select", *copies, "-o", tmp_path / "out", *QUICK).records
    folders = {Path(record["frames"][0]["path"]).parent for record in records}
    assert [folder.parent for folder in folders] == [tmp_path / "out"] * 5


def test_a_changed_video_leaves_no_stale_frames(cli, tmp_path):
    for count in (60, 20):
        video = stamped.write(tmp_path / "v.mp4", numbers=range(count))
        cli("select", video, "-k", 1, "-o", tmp_path / "out", *QUICK)
    assert pictures(tmp_path / "out") == ["v_00h00m01.000s.jpg"]


def test_standard_input(plain):
    arguments = [*COMMAND, "select", "-", "--json"]
    run = subprocess.run(arguments, input=plain.read_bytes(), stdout=subprocess.PIPE)
    assert len(json.loads(run.stdout)["frames"]) == 4


def imported_by(*arguments):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.split("|")[-1].strip() for line in run.stderr.splitlines()}


def test_only_what_is_needed_is_imported(plain):
    for arguments in (["--help"], ["--version"], ["select", "--help"], ["models"]):
        modules = imported_by(*arguments)
        assert "click" in modules
        assert not modules & {"numpy", "av", "PIL", "onnxruntime"}
    assert "onnxruntime" not in imported_by("select", plain, *QUICK)
    assert not imported_by("select", plain) & {"torch", "huggingface_hub", "urllib.request"}


def test_a_selection_leaves_nothing_in_the_home_folder(plain, tmp_path):
    environment = {"HOME": str(tmp_path)}
    subprocess.run([*COMMAND, "select", plain], env=environment, check=True, capture_output=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("call", ["select --query dog", "caption", "classify --labels a,b"])
def test_a_missing_extra_names_the_install_command(plain, call):
    script = "import sys; sys.modules['torch'] = None; from vidsift import *; "
    script += "from vidsift.cli.main import main; main()"
    arguments = [sys.executable, "-c", script, *call.split(), "--runtime", "torch", plain]
    run = subprocess.run(arguments, capture_output=True, text=True)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)
    assert 'pip install ".[torch]"' in run.stderr


def test_models_lists_size_and_licence(cli):
    records = {record["name"]: record for record in cli("models", "--json").records}
    assert list(records) == list(BUILT_IN)
    assert 1 < records["default"]["size_mb"] < 15
    assert "non-commercial" in records["peek"]["licence"]


@pytest.mark.parametrize("name", ["slides.pdf", "slides.MD"])
def test_a_document_as_the_output_points_to_notes(cli, plain, tmp_path, name):
    result = cli("select", plain, "-o", tmp_path / name)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "vidsift notes" in result.err
    assert not (tmp_path / name).exists()
