"""The index follows its files."""

import io
import os
import shutil
from functools import partial
from pathlib import Path

import pytest
from coloured import colour_of, film
from PIL import Image
from released.record import HERE, set_file_times

import vidsift
from vidsift.errors import DiskFullError
from vidsift.retrieval.index_task import IndexTask
from vidsift.retrieval.indexing import RESERVE


@pytest.fixture
def index(library, model, here, embedded):
    made = vidsift.Index("index", **model)
    made.add("videos")
    embedded.clear()
    return made


def places(index, colour):
    return [hit.places for hit in index.search(colour, kinds="seen") if not hit.is_weak]


def test_moves_swaps_and_copies_embed_nothing(index, embedded):
    os.rename("videos", "films")
    os.rename("films/red.mp4", "films/spare.mp4")
    os.rename("films/blue.mp4", "films/red.mp4")
    shutil.copy("films/green.mp4", "films/lawn.mp4")
    assert (index.add("films").new, embedded) == ([], [])
    assert [places(index, colour) for colour in ("red", "blue", "green")] == [
        [("films/spare.mp4",)],
        [("films/red.mp4",)],
        [("films/green.mp4", "films/lawn.mp4")],
    ]
    os.rename("films/spare.mp4", "films/x")
    os.rename("films/red.mp4", "films/spare.mp4")
    os.rename("films/x", "films/red.mp4")
    os.remove("films/green.mp4")
    assert (index.add("films").new, index.prune(), embedded) == ([], [], [])
    assert (places(index, "red"), places(index, "green")) == (
        [("films/red.mp4",)],
        [("films/lawn.mp4",)],
    )


def test_a_replaced_video_is_stale_until_it_is_indexed_again(cli, index):
    os.utime("videos/green.mp4", (0, 0))
    film(Path("videos/red.mp4"), "yellow", 1)
    hit = index.search("red")[0]
    assert (hit.is_stale, index.search("green")[0].is_stale) == (True, False)
    with pytest.raises(vidsift.VideoError, match="changed since"):
        hit.image()
    assert "(stale)" in cli("search", "red", "index", "-o", "hits").out
    assert colour_of(Image.open("hits/hit-01.jpg")) == "red"
    assert index.add("videos").new == ["videos/red.mp4"]
    assert (places(index, "red"), places(index, "yellow")) == ([], [("videos/red.mp4",)])


def test_a_video_that_is_away_has_its_thumbnails(index):
    os.rename("videos", "elsewhere")
    hit = index.search("blue")[0]
    assert (hit.is_away, colour_of(Image.open(io.BytesIO(hit.thumbnail)))) == (True, "blue")
    assert index.thumbnail(hit.video_id, 0.99) == index.thumbnails(hit.video_id)[hit.time]
    assert (index.video(hit.video_id).path, index.video("' OR 1=1")) == (None, None)


def test_videos_stay_when_the_index_moves_after_them(index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.rename("home", "moved")
    vidsift.Index("moved/index").add("moved/videos")
    os.rename("moved/index", "alone")
    os.remove("moved/videos/blue.mp4")
    assert (alone := vidsift.Index("alone")).prune() == ["moved/videos/blue.mp4"]
    assert [video.state for video in alone.list_videos()] == ["ok", "ok"]


@pytest.mark.parametrize("leaves_its_folder", [False, True])
def test_an_unplugged_drive_is_kept_until_it_is_removed(cli, index, leaves_its_folder):
    index.add(film(Path("drive/v/yellow.mp4"), "yellow", 1))
    shutil.rmtree("drive")
    if leaves_its_folder:
        os.makedirs("drive/v")
    result = cli("index", "videos", "-o", "index", "--prune")
    assert (result.status, len(index.videos)) == (0, 4)
    advice = result.err.partition("To drop them: vidsift ")[2].splitlines()[0]
    assert "dropped: drive/v/yellow.mp4" in cli(*advice.split()).err
    assert len(index.videos) == 3


def test_pruning_comes_before_a_full_disk_stops_the_run(cli, index, monkeypatch):
    def fill(*_):
        assert not os.path.exists(f"index/{RESERVE}")
        raise DiskFullError("No space left on device")

    assert os.path.exists(f"index/{RESERVE}")
    os.remove("videos/red.mp4")
    film(Path("videos/yellow.mp4"), "yellow", 1)
    monkeypatch.setattr(IndexTask, "run", fill)
    result = cli("index", "videos", "-o", "index", "--prune")
    assert ("dropped: videos/red.mp4" in result.err, "No space" in result.err) == (True, True)
    assert index.videos == ["videos/blue.mp4", "videos/green.mp4"]


def test_a_folder_that_lance_cannot_use_is_refused_first(
    cli, flags, library, embedded, monkeypatch
):
    for scheme, cause in (("abfs", "az://"), ("hdfs", "cannot store")):
        result = cli("index", "videos", "-o", f"{scheme}://127.0.0.1/index", *flags)
        assert (result.status, cause in result.err) == (2, True)

    def refuse(*_):
        raise OSError("Operation not permitted (os error 1)")

    monkeypatch.setattr("lancedb.db.LanceDBConnection.create_table", refuse)
    result = cli("index", "videos/red.mp4", "-o", "index", *flags)
    assert (result.status, "hard links" in result.err, embedded) == (2, True, [])


@pytest.mark.slow
def test_an_index_of_the_release_gains_words_and_follows_a_rename(
    tmp_path, monkeypatch, here, embedded
):
    set_file_times(project := shutil.copytree(HERE / "0.2.0/project", tmp_path / "project"))
    monkeypatch.chdir(project)
    index = vidsift.Index("index", model="siglip")
    before = [(hit.time, hit.score) for hit in index.search("red")]
    os.rename("in/1.mp4", "in/talk.mp4")
    Path("in/talk.srt").write_text("1\n00:00:00,100 --> 00:00:00,900\nWe begin here.\n")
    os.utime("in/sub/0.mp4")  # as a plain copy of the whole project would
    index.add([shutil.copy("in/0.mp4", "copy.mp4"), "in/0.mp4", "in/talk.mp4", "in/sub"])
    assert (embedded, index.videos) == ([], ["copy.mp4", "in/0.mp4", "in/sub/0.mp4", "in/talk.mp4"])
    assert [(hit.time, hit.score) for hit in index.search("red")] == before
    (hit,) = index.search('"we begin"')
    assert (hit.source, hit.thumbnail[:2]) == ("in/talk.mp4", b"\xff\xd8")


@pytest.mark.slow
@pytest.mark.parametrize("read_whole", [4 << 20, 0])
def test_an_index_with_words_keeps_them_and_says_how_to_hear_again(
    cli, tmp_path, monkeypatch, here, embedded, words_extra, read_whole
):
    def found(text):
        return [(hit.source, hit.match) for hit in vidsift.Index("index").search(f'"{text}"')]

    def refuse(*_, **__):
        pytest.fail("it was heard again")

    monkeypatch.setattr("vidsift.retrieval.migrations._READ_WHOLE_BYTES", read_whole)
    set_file_times(project := shutil.copytree(HERE / "0.3.0/project", tmp_path / "project"))
    monkeypatch.chdir(project)
    words_extra()
    rerun = "index", "in/0.mp4", "talks", "-o", "index", "--model", "siglip"
    monkeypatch.setattr(vidsift, "Index", partial(vidsift.Index, model="siglip"))
    for _ in ("as the release left it", "after a run of today's"):
        assert found("rather selfish") == [("talks/heard.mp4", "said")]
        assert found("prudent marriage") == [("talks/heard.mp4", "written")]
        assert found("harbour") == [("talks/subtitled.mp4", "said")]
        assert {video.state for video in vidsift.Index("index").list_videos()} == {"ok"}
        with monkeypatch.context() as patch:
            patch.setattr("vidsift.words.recognition.Recognition.transcript", refuse)
            assert "the speech of 1 video, " in cli(*rerun).err
    result = cli(*rerun, "--hear-again")
    assert (result.status, "--hear-again" in result.err, embedded) == (0, False, [])
    assert found("rather selfish") == [("talks/heard.mp4", "said")]
    shutil.copy("in/3.mp4", "talks/new.mp4")
    assert "1 done" in cli(*rerun).err
