"""A file that the user has edited is theirs, and the new result is stored all the same."""

import re
import shutil
from pathlib import Path

import pytest
import stamped
from processes import results_in

from vidsift.corpus.claim import claim_folder
from vidsift.storage import Folder

REMARK = b"\nMy own remark\n"


def edit(path):
    path.write_bytes(edited := path.read_bytes() + REMARK)
    return edited


def names(folder):
    return {path.name for path in folder.iterdir()} - {"selection.json"}


def say(talk, text):
    talk.with_suffix(".srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n")


@pytest.fixture
def talk(plain, tmp_path):
    say(talk := Path(shutil.copy(plain, tmp_path / "talk.mp4")), "The harbor opens.")
    return talk


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_a_corrected_transcript_stays_until_the_user_removes_it(cli, talk, tmp_path, options):
    def run(text):
        say(talk, text)
        result = cli("transcribe", talk, "-o", tmp_path / "out", *options)
        assert result.status == 0
        return result.err

    run("First.")
    mine = edit(file := tmp_path / "out/talk/talk.srt")
    for text in "Second one.", "The third one.":
        assert "talk.new.srt" in run(text)
        assert names(file.parent) == {"talk.srt", "talk.new.srt", "talk.vtt", "talk.txt"}
        assert file.read_bytes() == mine
        [result] = results_in(tmp_path / "out")
        assert all(text in Path(each["path"]).read_text() for each in result["subtitles"])
    edit(file.with_name("talk.new.srt"))
    assert "talk.new2.srt" in run("Fourth.")
    file.unlink()
    run("The fifth.")
    assert names(file.parent) == {"talk.srt", "talk.new.srt", "talk.vtt", "talk.txt"}
    assert REMARK in file.with_name("talk.new.srt").read_bytes()


@pytest.mark.parametrize("options", [[], ["--overwrite"], ["--overwrite", "-k", 3]])
def test_edited_notes_keep_their_pictures_and_new_notes_get_their_own(cli, talk, tmp_path, options):
    def pictures(notes):
        links = re.findall(r"\]\((\S+\.jpg)\)", notes.read_text())
        return [notes.with_name(link).read_bytes() for link in links]

    call = "notes", talk, "--no-text", "-k", 2, "-o"
    cli(*call, tmp_path / "out")
    mine = edit(notes := tmp_path / "out/talk/talk.md")
    before = pictures(notes)
    stamped.write(talk, picture=lambda number: stamped.draw(number).rotate(180))
    assert cli(*call, tmp_path / "out", *options).status == 0
    cli(*call, tmp_path / "fresh", *options)
    assert (notes.read_bytes(), pictures(notes)) == (mine, before)
    assert pictures(notes.with_name("talk.new.md")) == pictures(tmp_path / "fresh/talk/talk.md")
    assert before != pictures(tmp_path / "fresh/talk/talk.md") != []


def test_a_retouched_frame_outlasts_other_settings(cli, talk, tmp_path):
    call = "select", talk, "--selector", "uniform", "-o", tmp_path / "out", "--overwrite"
    cli(*call, "-k", 2)
    first, second = sorted((tmp_path / "out/talk").glob("*.jpg"))
    mine = edit(first)
    cli(*call, "-k", 1)
    assert (first.read_bytes(), second.exists(), len(names(first.parent))) == (mine, False, 2)


@pytest.mark.parametrize("name", ["results.jsonl", "results.csv"])
def test_edited_results_are_set_aside_once_there_are_new_ones(cli, talk, tmp_path, name):
    call = "transcribe", talk, "--format", "csv", "-o", tmp_path / "out"
    cli(*call)
    mine = edit(file := tmp_path / "out" / name)
    cli(*call)
    assert file.read_bytes() == mine
    say(talk, "It opens at dawn.")
    assert "results.edited" in cli(*call).err
    assert file.with_stem("results.edited").read_bytes() == mine
    assert "at dawn" in file.read_text()


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("writes_by_itself", [False, True])
def test_an_edited_model_card_is_set_aside(tmp_path, overwrite, writes_by_itself):
    files = {"README.md": b"A card", "selector.json": b"{}"}
    with claim_folder(tmp_path, {"command": "train"}, files) as claim:
        if writes_by_itself:
            for name, data in files.items():
                (tmp_path / name).write_bytes(data)
        else:
            claim.store(files)
    mine = edit(tmp_path / "README.md")
    with claim_folder(tmp_path, {"command": "train"}, files, overwrite=overwrite) as claim:
        claim.store(dict.fromkeys(files, b"new"))
    assert names(tmp_path) == {*files, "README.edited.md", "vidsift.json"}
    assert (tmp_path / "README.edited.md").read_bytes() == mine


def test_no_stop_makes_our_own_file_look_edited(cli, talk, tmp_path, monkeypatch):
    call, write = ("transcribe", talk, "-o", tmp_path / "out"), Folder.write
    cli(*call)
    for stop_at in range(12):
        steps = iter(range(stop_at))

        def write_or_stop(*arguments, steps=steps, **options):
            if next(steps, None) is None:
                raise KeyboardInterrupt
            write(*arguments, **options)

        say(talk, "Stopped" + "!" * stop_at)
        with monkeypatch.context() as patch:
            patch.setattr(Folder, "write", write_or_stop)
            status = cli(*call).status
        say(talk, "Finished" + "." * stop_at)
        assert cli(*call).status == 0
        assert [path for path in tmp_path.rglob("*.*.*") if path.name != ".vidsift.lock"] == []
    assert status == 0  # so every step was a place to stop
