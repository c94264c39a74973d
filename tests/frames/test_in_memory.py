import numpy as np
import pytest
import stamped
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import vidsift

PICTURES = [stamped.draw(number).resize((80, 60)) for number in range(30)]
ARRAY = np.stack(PICTURES)
FORMS = {
    "array": ARRAY,
    "channels first": ARRAY.transpose(0, 3, 1, 2),
    "floats": ARRAY / 255,
    "wide integers": ARRAY.astype(np.int64),
    "opaque": np.stack([picture.convert("RGBA") for picture in PICTURES]),
    "images": PICTURES,
    "arrays": list(ARRAY),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_callers_own_pixels(form):
    selection = vidsift.select(FORMS[form], 3, fps=2, candidates=6)
    assert (selection.duration, selection.rate, len(selection.frames)) == (15, 2, 3)
    for frame in selection.frames:
        assert frame.time == frame.index / 2
        np.testing.assert_array_equal(frame.image, ARRAY[frame.index])


def test_a_short_scene_is_found_among_frames():
    pictures = np.random.default_rng(0).integers(256, size=(3, 3, 4, 3), dtype=np.uint8)
    scenes = [Image.fromarray(each).resize((96, 72), 0) for each in pictures]
    order = [0] * 40 + [1] * 4 + [2] * 40 + [0] * 20
    selection = vidsift.select([scenes[n] for n in order], "auto", fps=2)
    assert sorted(order[frame.index] for frame in selection.frames) == [0, 1, 2]


@settings(max_examples=25)
@given(
    st.lists(st.floats(0.001, 500), min_size=1, max_size=8),
    st.integers(1, 9),
    st.sampled_from(["uniform", "random", "default"]),
    st.randoms(),
)
def test_any_times_give_k_distinct_frames_or_all(steps, k, selector, random):
    times = random.sample(list(np.cumsum(steps)), len(steps))
    frames = vidsift.select(ARRAY[: len(times)], k, times=times, selector=selector).frames
    assert len({frame.index for frame in frames}) == min(k, len(times))
    assert [f.time for f in frames] == pytest.approx([times[f.index] for f in frames], abs=1e-6)
    assert all((np.asarray(frame.image) == ARRAY[frame.index]).all() for frame in frames)


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        (ARRAY, {}, "fps or times"),
        (ARRAY, {"fps": 2, "times": range(30)}, "fps or times"),
        (ARRAY, {"fps": float("nan")}, "fps must"),
        (ARRAY, {"times": [0, 1]}, "30 frames and 2 times"),
        (ARRAY[:2], {"times": [1, 1]}, "no two the same"),
        (ARRAY[0], {"fps": 1}, r"\(60, 80, 3\)"),
        (ARRAY / 127.5 - 1, {"fps": 1}, "from -1 to 1"),
        ([], {"fps": 1}, "no frames"),
        (["a.mp4", "b.mp4"], {"fps": 1}, "not str"),
        (ARRAY[:2], {"times": [5, 6], "end": 2}, "before the first frame"),
        (b"a file", {"fps": 1}, "its own times"),
        ({"bytes": None, "path": None}, {}, '"bytes" or "path"'),
    ],
)
def test_a_wrong_call_names_its_cause(frames, options, cause):
    with pytest.raises(vidsift.VidsiftError, match=cause):
        vidsift.select(frames, 2, **options)


def test_embeddings_agree_whichever_selector_chose():
    scored, blind = (
        vidsift.select(ARRAY[::9], 4, fps=1, selector=s) for s in ("central", "uniform")
    )
    assert scored.embeddings.shape == (4, 1536)
    np.testing.assert_allclose(np.linalg.norm(scored.embeddings, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(blind.embeddings, scored.embeddings, atol=1e-5)


def test_padding_gives_every_video_one_shape_undistorted():
    selection = vidsift.select(np.full((2, 30, 60, 3), 200, np.uint8), 5, fps=1)
    assert selection.to_array(size=(20, 32)).shape == (2, 20, 32, 3)
    assert selection.to_array(size=(20, 32)).min() == 200
    padded = selection.to_array(size=32, pad=True)
    assert padded.shape == (5, 32, 32, 3)
    assert padded[4, :, 16, 0].tolist() == [0] * 8 + [200] * 16 + [0] * 8
    with pytest.raises(vidsift.UsageError, match="size"):
        selection.to_array(size=(0, 3))


@settings(max_examples=20)
@given(st.integers(1, 12), st.integers(8, 700), st.integers(8, 700), st.integers(64, 1600))
def test_a_grid_keeps_within_its_side(count, width, height, side):
    frames = [Image.new("RGB", (width, height), "red")] * count
    assert max(vidsift.select(frames, count, fps=1, selector="uniform").to_grid(side).size) <= side


def test_the_command_saves_a_grid_in_reading_order(cli, plain, tmp_path):
    record = cli("select", plain, "--grid", "-o", tmp_path, "--json").records[0]
    grid = Image.open(record["grid"])
    assert grid.width == 2 * 320 + 4
    bottoms = grid.height // 2 - 2, grid.height
    cells = [(left, bottom - 240, left + 320, bottom) for bottom in bottoms for left in (0, 324)]
    numbers = [stamped.number_of(grid.crop(cell)) for cell in cells]
    assert numbers == [frame["index"] for frame in record["frames"]]
    labels = {
        grid.crop((left, top - 25, right, top - 2)).tobytes() for left, top, right, _ in cells
    }
    assert len(labels) == 4
    assert cli("select", plain, "--grid").status == 2
