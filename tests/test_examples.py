import gc
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import scenery
from chat import says
from pypdf import PdfReader

from vidsift.datasets.reader import read_dataset

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(monkeypatch, capsys, request):
    """Run the script that the test is named after, and return its lines."""

    def run(*arguments):
        script = EXAMPLES / f"{request.node.name.removeprefix('test_')}.py"
        monkeypatch.setattr(sys, "argv", list(map(str, [script, *arguments])))
        runpy.run_path(str(script), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_every_example_has_a_test():
    assert {f"test_{script.stem}" for script in EXAMPLES.glob("*.py")} <= globals().keys()


@pytest.mark.slow
def test_talk_to_notes(example, tmp_path):
    slides = [scenery.page(n, n + 9) for n in (0, 1, 0, 2)]
    scenery.show(lecture := tmp_path / "lecture.mp4", slides, [10, 6, 10, 6])
    assert len(example(lecture, pdf := tmp_path / "slides.pdf")) == 3
    assert len(PdfReader(pdf).pages) == 3


@pytest.mark.slow
def test_folder_to_captions(example, plain, tmp_path):
    shutil.copy(plain, tmp_path)
    (tmp_path / "broken.mp4").write_text("some text")
    example(tmp_path, output := tmp_path / "captions.jsonl")
    (clip,) = read_dataset(output).clips
    assert len(clip.captions[0].split()) > 2


@pytest.mark.slow
def test_data_loader(example, plain):
    gc.collect()  # A forked worker that frees other tests' codecs waits for threads that it lacks.
    assert example(plain, plain, plain) == ["(2, 8, 224, 224, 3)", "(1, 8, 224, 224, 3)"]


def test_served_model(example, server, plain):
    server.then = says("It counts. Nothing else happens.")
    assert example(server.url, "some-model", plain, "What?") == ["It counts. Nothing else happens."]
    parts = server.requests[0][0]["messages"][0]["content"]
    assert [part["type"] for part in parts].count("image_url") == 8


@pytest.mark.slow
def test_search(example, tmp_path):
    pictures = [scenery.photo(0), scenery.page(1, 2), scenery.photo(3)]
    scenery.show(video := tmp_path / "mixed.mp4", pictures, [9, 4, 9])
    best, *_ = example(tmp_path / "index", "a white slide with text", video)
    assert 9 <= float(re.match(r"[\d.]+", best)[0]) < 13
