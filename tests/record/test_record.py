"""Every job is a view of one record, and no result depends on what ran before."""

import os
import random
import shutil
import time

import numpy as np
import pytest
import stamped
from coloured import embedded, film, model  # noqa: F401
from PIL import Image, ImageDraw

import vidsift
from vidsift.captions.windows import windows_of
from vidsift.corpus.engine import Engine, run_here
from vidsift.record.frame_parts import THUMBNAIL
from vidsift.record.record import Record
from vidsift.video.sources.digest import content_id


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("vidsift.cache.cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(Engine, "run", lambda _, task, items: run_here(task, items))


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    slides = ("white", "Gradient descent"), ("khaki", "Results\nand outlook"), ("red", "Thank you")

    def slide(number):
        colour, text = slides[number // 6]
        image = Image.new("RGB", (480, 270), colour)
        ImageDraw.Draw(image).text((40, 60 + 5 * (number // 6)), text, "black", font_size=40)
        return image

    path = tmp_path_factory.mktemp("talk") / "talk.mp4"
    path.with_suffix(".srt").write_text("1\n00:00:07,000 --> 00:00:09,000\nThe outlook is good.\n")
    return stamped.write(path, stamped.X264, range(18), picture=slide, rate=1)


@pytest.fixture
def jobs(talk, model, tmp_path):  # noqa: F811
    pytest.importorskip("rapidocr")
    pytest.importorskip("lancedb")

    def search(**options):
        return [hit.to_dict() for hit in vidsift.search("outlook", talk, 9, **model, **options)]

    def index(*earlier_kinds):
        shutil.rmtree(tmp_path / "index", ignore_errors=True)
        made = vidsift.Index(tmp_path / "index", **model)
        for kinds in (*earlier_kinds, None):
            made.add(talk, kinds=kinds)
        hits = [hit.to_dict() for hit in made.search("outlook", 9)]
        return hits, made.pages(made.list_videos()[0].id)

    return {
        "search": search,
        "search in written": lambda: search(kinds="written"),
        "search in seen": lambda: search(kinds="seen"),
        "search a stretch": lambda: search(start=4, end=11),
        "notes": lambda: vidsift.notes(talk).to_dict(),
        "notes of a stretch": lambda: vidsift.notes(talk, start=4, end=11).to_dict(),
        "index": index,
        "index in two runs": lambda: index("seen"),
    }


@pytest.mark.slow
def test_jobs_in_any_order_give_what_they_give_on_a_cold_cache(jobs, tmp_path):
    def run(*names):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        return {name: jobs[name]() for name in names}

    cold = {name: run(name)[name] for name in jobs}
    assert cold["index"] == cold["index in two runs"]
    assert {hit["match"] for hit in cold["search"]} >= {"said", "written"}
    for seed in range(3):
        assert run(*random.Random(seed).sample(list(jobs), len(jobs))) == cold


@pytest.mark.slow
def test_all_jobs_agree_on_the_scenes_and_do_nothing_twice(jobs, talk, monkeypatch):
    selected = [(frame.time, frame.spans) for frame in vidsift.select(talk, "auto").frames]
    jobs["search"]()
    monkeypatch.setattr("vidsift.record.record.scenes_in", None)
    monkeypatch.setattr("vidsift.words.printed.reader.TextReader.read", None)
    assert [(page.time, page.spans) for page in vidsift.notes(talk).pages] == selected
    monkeypatch.setattr("vidsift.record.record.Record._compute", None)  # notes made their pictures
    pages = jobs["index"]()[1]
    assert [(page.time, page.spans) for page in pages] == selected
    assert pages[0].title == "Gradient descent"
    with Record(talk) as record:
        assert windows_of(record.recording.video, record.span, "scene") == [
            (0, 6),
            (6, 12),
            (12, 18),
        ]


def test_a_stopped_run_gives_what_it_has_and_goes_on_where_it_was(tmp_path, monkeypatch):
    def stop_half_way(done, total):
        if 2 * done > total:
            raise KeyboardInterrupt

    monkeypatch.setattr("vidsift.frames.every_scene._PIECE_SECONDS", 10)
    video = film(tmp_path / "a.mp4", "red", 10, "green", 10, "blue", 10, "yellow", 10, rate=1)
    with Record(video) as record, pytest.raises(KeyboardInterrupt):
        record.scenes(stop_half_way)
    with Record(video, stored_only=True) as record:
        so_far = record.scenes()
        assert (len(so_far), record.of_frames(THUMBNAIL, [0]), record.has_gaps) == (2, {}, True)
    with Record(video) as record:
        assert (record.scenes()[:2], len(record.scenes()), record.has_gaps) == (so_far, 4, False)


@pytest.mark.parametrize("seed", range(4))
def test_any_change_of_a_large_file_changes_its_id(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("vidsift.video.sources.digest._COARSEST_CLOCK_NS", 0)
    data, path = np.zeros(6 << 20, np.uint8), tmp_path / "a.mov"
    data.tofile(path)
    before, dates = content_id(path), os.stat(path)
    with monkeypatch.context() as patch:
        patch.setattr("vidsift.video.sources.digest._hash", pytest.fail)
        assert content_id(path) == before
    time.sleep(0.02)
    data[np.random.default_rng(seed).integers(len(data))] = 1
    data.tofile(path)
    os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert before != content_id(path) == content_id(data.tobytes())
