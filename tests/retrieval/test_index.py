import json
import os
import shutil
import sys
import threading

import numpy as np
import pytest
from coloured import colour_of, film
from processes import free_port, is_listening, results_in, started, wait_for
from small.colours import write_colour_model

import vidsift
from vidsift.frames.moments import Moment
from vidsift.retrieval.catalogue import Catalogue
from vidsift.retrieval.migrations import AnyCatalogue, upgrade_tables
from vidsift.retrieval.moment_table import MomentTable
from vidsift.retrieval.passage_table import PassageTable
from vidsift.retrieval.tables import Database
from vidsift.storage import Folder, remote_path


def best(cli, colour, index="index"):
    hit = cli("search", colour, index, "--in", "seen", "--json").records[0]
    return None if hit["weak"] else hit["source"]


@pytest.mark.usefixtures("here")
def test_a_rerun_adds_redoes_and_drops(cli, flags, library):
    (library / "bad.mp4").write_text("no video")
    first = cli("index", "videos", "-o", "index", *flags)
    assert (first.status, "3 done, 0 skipped, 1 failed" in first.err) == (1, True)
    assert [best(cli, c) for c in ("green", "yellow")] == ["videos/green.mp4", None]

    film(library / "green.mp4", "yellow", 2)
    film(library / "bad.mp4", "green", 3)
    (library / "blue.mp4").write_text("broken now")
    (library / "red.mp4").rename("red.mp4")
    assert "2 done, 0 skipped, 1 failed" in cli("index", "videos", "-o", "index").err
    found = [best(cli, colour) for colour in ("yellow", "green", "blue", "red")]
    assert found == ["videos/green.mp4", "videos/bad.mp4", None, "videos/red.mp4"]
    assert "(away)" in cli("search", "red", "index").out

    assert "dropped: videos/red.mp4" in cli("index", "videos", "-o", "index", "--prune").err
    assert best(cli, "red") is None
    os.rename("red.mp4", library / "red.mp4")
    assert "1 done, 2 skipped" in cli("index", "videos", "-o", "index").err
    assert best(cli, "red") == "videos/red.mp4"


@pytest.mark.usefixtures("here")
def test_python_adds_searches_and_removes(library, model, story, tmp_path):
    index = vidsift.Index(tmp_path / "in #1 100%?", **model)
    assert (index.search("red"), index.videos) == ([], [])
    assert index.add(story).new == index.add(story).skipped == [str(story)]
    for ours, plain in zip(
        index.search("green"), vidsift.search("green", story, **model), strict=True
    ):
        assert ours.score == pytest.approx(plain.score, abs=2e-3)
    assert index.search("red")[0].spans == vidsift.search("red", story, **model)[0].spans
    with pytest.raises(vidsift.VideoError, match="no such file"):
        index.add("gone.mp4")
    added = index.add([library, "gone.mp4"])
    assert (len(added.new), added.failed) == (3, {"gone.mp4": "no such file"})
    assert index.remove(story) == [str(story)]
    (library / "red.mp4").unlink()
    assert index.prune() == [str(library / "red.mp4")]
    assert len(index.videos) == len(index.search("red")) == 2
    assert sum("error" not in record for record in results_in(tmp_path / "in #1 100%?")) == 2
    with pytest.raises(vidsift.UsageError, match="path or URL"):
        index.add(story.read_bytes())


@pytest.mark.usefixtures("here")
def test_names_and_queries_stay_text(library, model):
    names = ["it's' OR '1'='1.mp4", '"a" [1] 100%41.mp4', "é\\.mp4"]
    names += [os.fsdecode(b"\xff.mp4")] * (sys.platform == "linux")
    for seconds, name in enumerate(names, 1):
        os.rename(film(library / "new.mp4", "red", seconds), name)
    index = vidsift.Index("index", **model)
    index.add(names)
    for name in names:
        (hit,) = index.search("red'; DROP TABLE moments; --", only=name)
        assert (hit.source, colour_of(hit.image())) == (name, "red")
    assert (len(index.search("red", only="*1.mp4")), index.search("red", only="x")) == (2, [])
    index.remove(names[0])
    assert index.videos == sorted(names[1:])


@pytest.mark.usefixtures("here")
def test_videos_are_found_after_a_move(cli, flags, library, tmp_path, monkeypatch):
    cli("index", "videos", "-o", "index", *flags)
    monkeypatch.chdir(tmp_path)
    assert best(cli, "red", "home/index") == str(library / "red.mp4")
    os.rename("home", "moved")
    assert best(cli, "red", "moved/index") == str(tmp_path / "moved/videos/red.mp4")
    assert "0 done, 3 skipped" in cli("index", "moved/videos", "-o", "moved/index", "--prune").err
    os.rename("moved/index", "index")
    assert "0 done, 3 skipped" in cli("index", "moved/videos", "-o", "index", "--prune").err
    assert best(cli, "red") == "moved/videos/red.mp4"


def test_another_model_or_a_newer_format_is_refused(cli, flags, model, story, tmp_path):
    folder, other = tmp_path / "index", write_colour_model(tmp_path / "other", width=64)
    cli("index", story, "-o", folder, *flags)
    opened = vidsift.Index(folder)
    for call in (("index", story, "-o", folder), ("search", "red", folder)):
        for change in (("--model", other), ("--runtime", "torch")):
            result = cli(*call, *change)
            assert (result.status, result.err.count("\n")) == (2, 1)
    copy = shutil.copytree(model["model"], tmp_path / "copy")
    assert "1 skipped" in cli("index", story, "-o", folder, "--model", copy).err
    assert "is an index" in cli("search", "red", story, "-o", folder, "--overwrite", *flags).err

    anew = "-o", folder, "--model", other, "--runtime", "onnx", "--overwrite"
    assert cli("index", tmp_path / "gone.mp4", *anew).status == 1
    assert len(opened.search("red")) == 3
    assert cli("index", story, *anew).status == 0
    assert len(vidsift.Index(folder).search("red")) == 3
    with pytest.raises(vidsift.UsageError, match="was made with"):
        opened.search("red")

    marker = json.loads((folder / "vidsift.json").read_text())
    marker["settings"]["version"] = 4
    (folder / "vidsift.json").write_text(json.dumps(marker))
    assert "newer vidsift" in cli("search", "red", folder).err
    (folder / "vidsift.json").unlink()
    assert "not ours" in cli("index", story, *anew).err


def test_a_stop_between_the_tables_doubles_nothing(model, story, tmp_path):
    index = vidsift.Index(tmp_path, **model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Catalogue, "put", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            index.add(story)
    assert index.search("red") == []
    rows = len(table := MomentTable(Database(Folder(str(tmp_path)))))
    assert (index.add(story).new, len(table)) == ([str(story)], rows)
    shutil.rmtree(tmp_path / "moments.lance")
    assert (index.add(story).new, len(index.search("red"))) == ([str(story)], 3)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_searching_works_during_a_run_and_a_kill_keeps_what_is_done(cli, flags, model, library):
    os.mkfifo(stuck := library / "stuck.mp4")
    writer = os.open(stuck, os.O_RDWR)
    index = vidsift.Index("index", **model)
    with started("index", "videos", "-o", "index", "--workers", 1):
        wait_for(lambda: len(index.search("red")) == 3 and len(os.listdir("index/.vidsift")) == 3)
        assert "another run" in cli("index", "videos", "-o", "index").err
    os.close(writer)
    stuck.unlink()
    assert "0 done, 3 skipped" in cli("index", "videos", "-o", "index").err


def test_a_large_table_is_searched_approximately_while_it_is_tidied(tmp_path, monkeypatch):
    monkeypatch.setattr("vidsift.retrieval.vector_table.EXACT_ROWS", 1000)
    monkeypatch.setattr("vidsift.retrieval.vector_table._PIECES", 2)
    vectors = np.random.default_rng(0).normal(size=(12, 200, 64)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
    table, reader = (MomentTable(Database(Folder(str(tmp_path)))) for _ in range(2))

    def add(number):
        moments = [Moment(n, ((n, n + 1),), row) for n, row in enumerate(vectors[number])]
        table.add(f"{number:x}", moments)

    add(0)
    writing = threading.Thread(target=lambda: [(add(n), table.tidy()) for n in range(1, 11)])
    writing.start()
    while writing.is_alive():
        assert reader.nearest(vectors[0, 7], 5)["0"][0].time == 7
        writing.join(0.02)
    add(11)
    table.remove(["3"])
    assert (len(reader), reader.has_many_unindexed(), reader.small_files() < 5) == (
        2200,
        False,
        True,
    )
    firsts = [next(iter(reader.nearest(vectors[n, 9], 5))) for n in (3, 5, 11)]
    assert firsts[1:] == ["5", "b"]
    assert firsts[0] != "3"


def test_an_index_and_its_videos_on_s3(cli, flags, library, monkeypatch, here):
    port = free_port()
    settings = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_DEFAULT_REGION": "us-east-1"}
    settings |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    for name, value in (settings | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    pytest.importorskip("moto")
    moto = [sys.executable, "-m", "moto.server"]
    with started("-H", "127.0.0.1", "-p", port, command=moto, stdout=None, stderr=None):
        wait_for(lambda: is_listening(port))
        s3, _ = remote_path("s3://films")
        type(s3).clear_instance_cache()  # Another test's server may be remembered.
        s3, _ = remote_path("s3://films")
        try:
            s3.mkdir("films")
            s3.put(str(library), "films/in", recursive=True)
            call = "index", "s3://films/in", "-o", "s3://films/index", "--prune", *flags
            assert "3 done" in cli(*call).err
            hit = vidsift.Index("s3://films/index").search("blue")[0]
            assert (hit.source, colour_of(hit.image())) == ("s3://films/in/blue.mp4", "blue")
            s3.rm("films/in/blue.mp4")
            assert "dropped: s3://films/in/blue.mp4" in cli(*call).err
            assert best(cli, "blue", "s3://films/index") is None
        finally:
            type(s3).clear_instance_cache()


def test_the_upgrade_removes_a_secret_that_version_1_stored(tmp_path):
    import lancedb

    secret = "0f1e2d3c4b5a6978" * 4
    place = {"absolute": "", "relative": "", "stamp": "url", "is_first": True, "time": 0.5}
    row = place | {"spans": [[0.0, 1.0]], "embedding": [1.0, 0.0]}
    urls = [f"http://127.0.0.1/a.mp4?hm={secret}", *(f"{n}.mp4" for n in range(20))]
    rows = [row | {"video": f"{n:x}", "source": url} for n, url in enumerate(urls)]
    lancedb.connect(tmp_path).create_table("moments", rows)

    def has_secret():
        return any(secret.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())

    catalogue = AnyCatalogue(database := Database(Folder(str(tmp_path))))
    assert has_secret()
    upgrade_tables(database.folder, catalogue, MomentTable(database), PassageTable(database))
    assert (has_secret(), len(catalogue.entries()), len(MomentTable(database))) == (False, 21, 21)
