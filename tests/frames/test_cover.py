from itertools import pairwise

import numpy as np
import pytest
import scenery
import stamped
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont
from scenery import RATE, SIZE, page, photo

import vidsift
from vidsift.captions.windows import scene_windows
from vidsift.frames.scorers.base import Scorer
from vidsift.video.reader import Video
from vidsift.video.span import Span

SLIDES = 0, 1, 2, 3, 1, 4, 5  # the second one comes back
SECONDS = 40, 5, 21, 4, 8, 33, 6


@pytest.fixture(scope="module")
def lecture(tmp_path_factory):
    path = tmp_path_factory.mktemp("lecture") / "lecture.mp4"
    slides = [page(10 * n, 10 * n + 1, 10 * n + 2) for n in SLIDES]
    place_at = scenery.show(path, slides, SECONDS, change=scenery.with_speaker)
    return path, lambda selection: [SLIDES[place_at(time)] for time in selection.times]


def assert_spans_tile(selection):
    spans = sorted(span for frame in selection.frames for span in frame.spans)
    assert (spans[0][0], spans[-1][1]) == pytest.approx((selection.start, selection.end))
    assert all(before[1] == after[0] for before, after in pairwise(spans))
    for frame in selection.frames:
        assert any(start - 1e-6 <= frame.time <= end for start, end in frame.spans)


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("k", [6, "auto"])
def test_each_slide_once_whatever_the_speaker_and_the_pointer_do(lecture, k):
    path, slides_of = lecture
    selection = vidsift.select(path, k)
    assert sorted(slides_of(selection)) == [0, 1, 2, 3, 4, 5]
    twice = selection.frames[slides_of(selection).index(1)]
    np.testing.assert_allclose(twice.spans, [(40, 45), (70, 78)], atol=1 if k == "auto" else 5)
    assert_spans_tile(selection)


def test_a_speaker_who_comes_and_goes_beside_the_slides_makes_no_scene(tmp_path):
    def walk(image, number):
        is_there, image = number // 35 % 2, image.copy()
        if is_there:
            image.paste(photo(3).rotate(number).resize((80, 150)), (235, 25))
        return image

    slides = [page(10 * n, 10 * n + 1, 10 * n + 2) for n in range(6)]
    place_at = scenery.show(path := tmp_path / "v.mp4", slides, [17] * 6, change=walk)
    assert list(map(place_at, vidsift.select(path, "auto").times)) == [0, 1, 2, 3, 4, 5]


def test_no_slide_is_repeated_while_one_is_missing(lecture):
    path, slides_of = lecture
    assert [len(set(slides_of(vidsift.select(path, k)))) for k in (2, 4, 9)] == [2, 4, 6]


def test_auto_warns_at_its_cap(lecture):
    selection = vidsift.select(lecture[0], "auto", max_frames=4)
    assert len(selection.frames) == 4
    assert selection.warnings == ("6 scenes were found, and 4 are shown: raise --max-frames",)
    assert vidsift.select(lecture[0], "auto", max_frames=6).warnings == ()


def test_scenes_are_cut_at_the_very_frame(lecture):
    with Video(lecture[0]) as video:
        stretches = scene_windows(video, Span(0, video.duration))
    assert [end for _, end in stretches] == pytest.approx(np.cumsum(SECONDS))


@pytest.mark.parametrize("keyframe_gap", [10, 9999])
def test_a_scene_is_its_finished_page_and_each_line_is_a_stage(tmp_path, keyframe_gap):
    states = [page(*range(first, last + 1)) for first in (0, 7) for last in range(first, first + 3)]
    place_at = scenery.show(
        path := tmp_path / "v.mp4", states, [30, 6, 5, 12, 20, 5], keyframe_gap=keyframe_gap
    )
    assert list(map(place_at, vidsift.select(path, "auto", stages=True).times)) == [
        0,
        1,
        2,
        3,
        4,
        5,
    ]
    assert list(map(place_at, vidsift.select(path, 6).times)) == [0, 1, 2, 3, 4, 5]
    for k in (2, "auto"):
        selection = vidsift.select(path, k)
        assert list(map(place_at, selection.times)) == [2, 5]
        np.testing.assert_allclose(
            [f.spans for f in selection.frames], [[(0, 41)], [(41, 78)]], atol=1
        )


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
def test_a_brief_scene_amid_a_long_one_is_found_by_its_packets(tmp_path, name):
    place_at = scenery.show(path := tmp_path / name, [photo(0), photo(1), photo(0)], [161, 3, 136])
    selection = vidsift.select(path, 2)
    assert sorted(place_at(time) % 2 for time in selection.times) == [0, 1]
    assert selection.candidates < 30


def test_a_motionless_video_is_one_scene_and_spare_frames_spread_out(tmp_path):
    scenery.show(path := tmp_path / "v.mp4", [photo(0)], [40])
    (only,) = vidsift.select(path, "auto").frames
    assert only.spans == ((0, 40),)
    assert np.diff(vidsift.select(path, 3).times).min() > 8


def test_spare_frames_go_where_the_picture_varies(tmp_path):
    def drift(image, number):
        return image.rotate((number - 100) / 4, fillcolor="grey") if number >= 100 else image

    scenery.show(path := tmp_path / "v.mp4", [photo(3), photo(0)], [20, 20], change=drift)
    assert [time >= 20 for time in vidsift.select(path, 4).times] == [False, True, True, True]


def wipe(first, second, share):
    wiped = first.copy()
    wiped.paste(second.crop((0, 0, round(share * SIZE[0]), SIZE[1])))
    return wiped


def fade(first, second, share):
    return ImageEnhance.Brightness(first if share < 0.5 else second).enhance(abs(1 - 2 * share))


def blur(first, second, share):
    radius = 12 * (1 - abs(1 - 2 * share))
    return (first if share < 0.5 else second).filter(ImageFilter.GaussianBlur(radius))


@pytest.mark.parametrize("transition", [Image.blend, wipe, fade, blur])
def test_a_frame_in_a_transition_loses(tmp_path, transition):
    def picture(number):
        scene, seconds = divmod(number / RATE, 6)
        here = photo(int(scene))
        return transition(here, photo(int(scene) + 1), (seconds - 4) / 2) if seconds > 4 else here

    path = stamped.write(tmp_path / "v.mp4", numbers=range(22 * RATE), picture=picture, rate=RATE)
    for k in (4, "auto"):
        times = vidsift.select(path, k).times
        assert ([time // 6 for time in times], max(t % 6 for t in times) <= 4) == (
            [0, 1, 2, 3],
            True,
        )


def test_a_title_that_fades_in_after_its_keyframe_is_found(tmp_path):
    title = Image.new("RGB", SIZE)
    ImageDraw.Draw(title).text((130, 80), "Part two", "white", ImageFont.load_default(14))

    def fade_in(image, number):
        return ImageEnhance.Brightness(image).enhance(min(1, abs(number - 500) / RATE))

    pictures, path = [photo(0), title, photo(1)], tmp_path / "v.mp4"
    scenery.show(path, pictures, [100, 5, 95], keyframe_gap=50, change=fade_in)
    assert 101 <= vidsift.select(path, 3).times[1] < 105


class Prefers(Scorer):
    """Scores a frame by its brightness, through an encoder of its own."""

    def __init__(self, sign, is_query=False):
        self.encoder, self.sign, self.is_query, self.seen = self, sign, is_query, 0

    def embed(self, picture):
        self.seen += 1
        return np.asarray(picture.squeezed(8, 8), np.float32).mean(keepdims=True).ravel()

    def score(self, field):
        return self.sign * field.embeddings[:, 0]


def selector_with(scorer):
    selector = vidsift.Selector()
    selector.scorer = scorer
    return selector


@pytest.mark.parametrize("pick", ["topk", "cover"])
@pytest.mark.parametrize("k", [1, 2])
def test_a_night_scene_is_not_a_fade(tmp_path, pick, k):
    night = ImageEnhance.Brightness(photo(1)).enhance(0.25)
    scenery.show(path := tmp_path / "v.mp4", [photo(0), night], [3, 3])
    assert selector_with(Prefers(-1, pick == "cover")).select(path, k, pick=pick).times[-1] >= 3


def test_a_query_takes_unlike_matches_wherever_they_lie(tmp_path):
    bright = [Image.blend(photo(n), Image.new("RGB", SIZE, "white"), 0.6) for n in (0, 1, 2)]
    dark = [ImageEnhance.Brightness(photo(n)).enhance(0.5) for n in (3, 4)]
    place_at = scenery.show(path := tmp_path / "v.mp4", bright + dark, [20, 4, 4, 60, 60])
    for k in (3, "auto"):
        scorer = Prefers(1, is_query=True)
        assert list(map(place_at, selector_with(scorer).select(path, k).times)) == [0, 1, 2]
        assert scorer.seen <= 24


def test_the_score_chooses_within_a_scene(tmp_path):
    def flicker(image, number):
        return Image.eval(image, lambda level: level * 0.9 + 4 * (number % 100 >= 50))

    scenery.show(path := tmp_path / "v.mp4", [photo(0), photo(1)], [20, 20], change=flicker)
    for sign in (1, -1):
        times = selector_with(Prefers(sign)).select(path, 2).times
        assert [time % 20 >= 10 for time in times] == [sign > 0] * 2


def test_scores_compare_across_a_long_video(tmp_path):
    scenery.show(path := tmp_path / "v.mp4", [photo(0), photo(1), photo(2), photo(1)], [30] * 4)
    curve = np.array(vidsift.select(path, 4).curve)
    means = [curve[curve[:, 0] // 30 == part, 1].mean() for part in range(4)]
    assert np.ptp(means) > np.ptp(curve[curve[:, 0] // 30 == 1, 1])


def test_one_frame_of_a_short_clip_is_the_best_scored(plain):
    assert vidsift.select(plain, 1) == vidsift.select(plain, 1, pick="stratified")


@pytest.mark.usefixtures("as_if_large")
def test_the_search_does_not_grow_with_the_length(tmp_path):
    counts = []
    for seconds in (100, 400):
        small = [photo(n).resize((80, 46)) for n in (0, 1)]
        scenery.show(path := tmp_path / "v.mp4", small, [seconds] * 2)
        counts.append(vidsift.select(path, 4).candidates)
    assert counts[1] < 2 * counts[0] < 44


@settings(max_examples=25)
@given(
    k=st.integers(1, 70) | st.just("auto"),
    first=st.integers(0, 59),
    length=st.integers(1, 60),
    candidates=st.sampled_from([None, None, "all", 1, 7]),
    pick=st.sampled_from(["cover", "cover", "stratified", "topk"]),
)
def test_true_frames_whose_spans_tile_the_stretch(plain, k, first, length, candidates, pick):
    asked = {"start": first / 10, "end": (first + length) / 10, "candidates": candidates}
    selection = vidsift.select(plain, k, pick=None if k == "auto" else pick, **asked)
    numbers, inside = stamped.assert_true_frames(selection), range(first, min(60, first + length))
    assert set(numbers) <= set(inside)
    assert len(numbers) >= 1 if k == "auto" else len(numbers) == min(k, len(inside))
    assert_spans_tile(selection)


@pytest.mark.parametrize(
    "options",
    [
        {"k": "auto", "pick": "stratified"}, {"k": "auto", "selector": "uniform"}, {"k": "many"},
        {"k": 4, "max_frames": 9}, {"k": "auto", "max_frames": 0}, {"k": 4, "stages": True},
    ],
)  # fmt: skip
def test_a_wrong_call_for_auto_is_refused_before_the_file_is_opened(options):
    with pytest.raises(vidsift.UsageError):
        vidsift.select("missing.mp4", **options)


@settings(max_examples=8)
@given(st.lists(st.integers(4, 11), min_size=3, max_size=4))
def test_a_slide_that_turns_between_two_close_candidates_is_no_moving_face(
    tmp_path_factory, seconds
):
    path = tmp_path_factory.mktemp("short") / "slides.mp4"
    place_at = scenery.show(path, [page(n, n + 9) for n in range(len(seconds))], seconds)
    assert list(map(place_at, vidsift.select(path, "auto").times)) == list(range(len(seconds)))
