import sys

import pytest
from coloured import embedded, film, flags, model, story

from vidsift.corpus.engine import Engine, run_here


@pytest.fixture(autouse=True)
def words_extra():
    """Tests run as if without the extra, whose models are slow, until they call this."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("rapidocr", "faster_whisper"):
            patch.setitem(sys.modules, name, None)
        yield patch.undo


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    for colour in ("red", "green", "blue"):
        film(tmp_path / f"home/videos/{colour}.mp4", colour, 1)
    return tmp_path / "home/videos"


@pytest.fixture
def here(monkeypatch):
    """Run the task in this process, which saves a worker's start."""
    monkeypatch.setattr(Engine, "run", lambda _, task, items: run_here(task, items))
