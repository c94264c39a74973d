"""A screen is dropped only where another frame shows all that it held."""

import csv
import json

import numpy as np
import pytest
import scenery
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scenery import page, photo, words

import vidsift
from vidsift.cli.main import run
from vidsift.frames.every_scene import every_scene
from vidsift.video.reader import Video
from vidsift.video.span import Span

FONT = ImageFont.load_default(14)


def screen(*lines, dialog=None, status="seagreen", pointer=None):
    draw = ImageDraw.Draw(image := Image.new("RGB", (960, 540), "white"))
    draw.rectangle((0, 0, 960, 24), "gainsboro")
    draw.text((8, 4), "File   Edit   View   Help", "black", FONT)
    draw.rectangle((700, 100, 900, 200), status)
    for row, line in enumerate(lines):
        draw.text(
            (40, 90 + 22 * row), line if isinstance(line, str) else words(line), "black", FONT
        )
    if dialog is not None:
        draw.rectangle((90, 80, 330, 170), "whitesmoke", "grey")
        draw.text((100, 100), words(dialog), "black", FONT)
    if pointer:
        x, y = pointer
        draw.polygon([(x, y), (x, y + 16), (x + 4, y + 12), (x + 11, y + 11)], "white", "black")
    return image


def kept(tmp_path, pictures, seconds=3, **asked):
    lengths = [seconds] * len(pictures) if np.isscalar(seconds) else seconds
    place_at = scenery.show(path := tmp_path / "v.mp4", pictures, lengths)
    return list(map(place_at, vidsift.select(path, **{"k": "auto"} | asked).times))


BEFORE = screen(1, 2, 3, "Accuracy: 71.2% of 300")


@pytest.mark.parametrize(
    "after",
    [
        pytest.param(screen(1, 2, 3, "Accuracy: 78.9% of 300"), id="a figure"),
        pytest.param(screen(1, 2, 3, "Accuracy: 71.2% of 300", dialog=9), id="a dialog"),
        pytest.param(screen(2, 3, "Accuracy: 71.2% of 300", 5), id="a scroll"),
        pytest.param(screen(1, 2, 3, "Accuracy: 71.2% of 300", status="red"), id="a red box"),
    ],
)
def test_both_are_kept_where_each_holds_something_of_its_own(tmp_path, after):
    assert kept(tmp_path, [BEFORE, after]) == [0, 1]


def test_a_screen_that_is_dimmed_behind_a_dialog_is_no_fade(tmp_path):
    dimmed = Image.eval(BEFORE, lambda level: level * 0.6)
    ImageDraw.Draw(dimmed).text((400, 260), "Delete all files?", "white", FONT)
    assert 1 in kept(tmp_path, [BEFORE, dimmed, BEFORE], 2)


def test_each_figure_in_small_print_is_kept(tmp_path):
    figures = "71.2", "78.9", "18.9", "83.4", "86.0"
    assert kept(tmp_path, [screen(1, 2, f"Accuracy: {each}%") for each in figures]) == [*range(5)]


def test_a_terminal_is_shown_as_it_was_before_each_clearing(tmp_path):
    steps = [
        screen(*range(first, last + 1)) for first in (0, 7) for last in range(first, first + 3)
    ]
    assert kept(tmp_path, [*steps, screen()]) == [2, 5]


def test_a_pointer_that_rests_here_and_there_makes_no_scene(tmp_path):
    places = (500, 300), (60, 95), (760, 150), (300, 480)
    assert len(kept(tmp_path, [screen(1, 2, 3, pointer=place) for place in places])) == 1


def test_a_dialog_of_a_second_is_found_in_an_idle_recording(tmp_path):
    pictures = [page(1, 2, 3), page(1, 8, 3), page(1, 2, 3)]
    assert kept(tmp_path, pictures, [131.4, 1.2, 100]) == [0, 1]


def test_an_idle_recording_gets_few_looks(tmp_path):
    scenery.show(path := tmp_path / "v.mp4", [page(1, 2), page(3, 4)], [100, 100])
    assert vidsift.select(path, "auto").candidates < 80


@settings(max_examples=6)
@given(st.lists(st.integers(0, 3), min_size=2, max_size=7))
def test_each_page_comes_once_and_from_its_first_showing(tmp_path_factory, order):
    slides = [page(10 * n, 10 * n + 1) for n in order]
    found = [order[place] for place in kept(tmp_path_factory.mktemp("order"), slides)]
    assert found == list(dict.fromkeys(order))


def test_a_step_is_not_moved_behind_a_later_one(tmp_path):
    empty_form, error, filled_form = page(1, 2), page(7, 8, 9), page(1, 2, 3)
    assert kept(tmp_path, [empty_form, error, filled_form]) == [0, 1, 2]


def test_a_slide_that_is_finished_after_a_detour_comes_once_and_in_its_place(tmp_path):
    begun, detour, finished = page(1, 2), page(7, 8, 9), page(1, 2, 3)
    assert kept(tmp_path, [begun, detour, begun, finished]) == [3, 1]
    selection = vidsift.select(tmp_path / "v.mp4", "auto")
    (video,) = selection.to_transformers()["video_metadata"]  # A video still runs forwards.
    assert np.divide(video["frames_indices"], video["fps"]) == pytest.approx(selection.times[::-1])


@pytest.mark.parametrize("in_parts", [False, True])
def test_select_gives_the_frames_of_the_outline(tmp_path, monkeypatch, in_parts):
    if in_parts:
        monkeypatch.setattr("vidsift.scenes.schedule._LOOKS_A_PART", 8)
    pictures = [page(1, 2), photo(0), page(3, 4), page(3, 4, 5), photo(1)]
    place_at = scenery.show(path := tmp_path / "v.mp4", pictures, [9, 6, 7, 8, 11])
    with Video(path) as video:
        scenes = every_scene(video, Span(0, video.duration))
    selection = vidsift.select(path, "auto")
    assert selection.times == [scene.time for scene in scenes]
    assert {0, 1, 3, 4} <= set(map(place_at, selection.times))
    capped = vidsift.select(path, "auto", max_frames=2)
    assert len(capped.frames) == 2
    assert "2 are shown" in capped.warnings[0]
    spans = [span for frame in capped.frames for span in frame.spans]
    assert sum(end - start for start, end in spans) == pytest.approx(41)


def test_explain_saves_each_boundary_with_its_measures(tmp_path, capsys):
    pictures = [page(1), page(1, 2), page(5, 6), page(1, 2)]
    scenery.show(path := tmp_path / "v.mp4", pictures, [4] * 4)
    assert run(["select", str(path), "-k", "auto", "--explain"]) == 2
    assert (
        run(["select", str(path), "-k", "auto", "--explain", "--json", "-o", str(tmp_path / "o")])
        == 0
    )
    with open(json.loads(capsys.readouterr().out)["explanation"], newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["compared"] == "step"]
    boundaries = [row for row in rows if row["decision"] != "same"]
    assert [row["decision"] for row in boundaries] == ["other stage", "new scene", "return"]
    assert [float(row["second"]) for row in boundaries] == [4, 8, 12]
    assert (
        float(boundaries[0]["first_holds_more"]) < 0.5 < float(boundaries[0]["second_holds_more"])
    )
    assert len(rows) > len(boundaries)
