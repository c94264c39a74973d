import gc
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
import stamped
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

import vidsift
from vidsift.frames.candidate_times import dense_candidates, spread_candidates
from vidsift.frames.candidates import Candidates
from vidsift.frames.pickers.max_volume import pick_largest_volume
from vidsift.frames.scorers import BUILT_IN
from vidsift.models.onnx_model import choose_providers
from vidsift.times import format_time, parse_time
from vidsift.video.decoding.decoder import Run
from vidsift.video.reader import Video
from vidsift.video.span import Span

BASE = [name for name, entry in BUILT_IN.items() if not entry.download_mb]
SEEING = [name for name in BASE if name != "uniform"]


@pytest.fixture
def decoded(monkeypatch):
    """Counts the packets that reach a decoder."""
    packets, decode = [], Run._decode
    monkeypatch.setattr(
        Run, "_decode", lambda run, data: (data and packets.append(1), decode(run, data))[1]
    )
    return packets


@pytest.mark.parametrize("selector", BASE)
@pytest.mark.parametrize(
    "options", [{}, {"candidates": "all"}, {"candidates": 5}, {"pick": "topk"}]
)
def test_every_selector_gives_k_true_frames(plain, selector, options):
    selection = vidsift.select(plain, 4, selector=selector, **options)
    assert len(stamped.assert_true_frames(selection)) == 4
    assert {frame.score is None for frame in selection.frames} == {selector == "uniform"}
    expected = {None: 24, "all": 12, 5: 5}[options.get("candidates")]
    if options or BUILT_IN[selector].pick != "cover":
        assert selection.candidates == (0 if selector == "uniform" else expected)
    else:
        assert 9 <= selection.candidates < 60


@given(
    k=st.integers(1, 70),
    first=st.integers(0, 59),
    length=st.integers(1, 60),
    candidates=st.sampled_from([None, "all", 1, 7]),
    selector=st.sampled_from(["uniform", "random"]),
)
def test_k_distinct_frames_or_all_there_are(plain, k, first, length, candidates, selector):
    span = {"start": first / 10, "end": (first + length) / 10}
    selection = vidsift.select(plain, k, selector=selector, candidates=candidates, **span)
    numbers, inside = stamped.assert_true_frames(selection), range(first, min(60, first + length))
    assert len(numbers) == min(k, len(inside))
    assert set(numbers) <= set(inside)


@pytest.mark.usefixtures("either_size")
def test_uniform_is_the_exact_centre(plain):
    selection = vidsift.select(plain, 3, selector="uniform", start="0:01", end=4.3)
    assert stamped.assert_true_frames(selection) == [15, 26, 37]


@pytest.mark.parametrize("selector", BASE)
def test_a_motionless_video_and_a_black_one(tmp_path, selector):
    for picture in (stamped.draw(0), Image.new("RGB", (64, 48))):
        path = stamped.write(tmp_path / "v.mp4", picture=lambda _, same=picture: same)
        assert len(set(vidsift.select(path, 4, selector=selector).times)) == 4


@pytest.mark.parametrize("selector", SEEING)
@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: Image.new("RGB", image.size),
        lambda image: Image.new("RGB", image.size, "white"),
        lambda image: Image.new("RGB", image.size, (200, 30, 30)),
        lambda image: ImageEnhance.Brightness(image).enhance(0.15),
        lambda image: Image.blend(image, Image.new("RGB", image.size, "white"), 0.8),
    ],
    ids=["black", "white", "red", "dark", "washed"],
)
def test_blank_and_faded_frames_lose_to_a_brief_real_picture(tmp_path, selector, spoil):
    real = {3, 48}  # no first candidate falls on them
    path = stamped.write(
        tmp_path / "v.mp4",
        picture=lambda n: stamped.draw(n) if n in real else spoil(stamped.draw(n)),
    )
    selection = vidsift.select(path, 2, selector=selector, candidates=6, pick="stratified")
    assert {round(time * 10) for time in selection.times} <= real
    # To `cover`, a dim picture that lasts and is no copy is a night scene.
    if len(set(np.asarray(spoil(stamped.draw(0)).convert("L")).ravel())) == 1:
        covering = vidsift.select(path, 2, selector=selector, candidates=6, pick="cover")
        assert {round(time * 10) for time in covering.times} <= real


@pytest.mark.usefixtures("as_if_large")
def test_a_blank_bin_of_a_large_video_is_searched(tmp_path):
    black = Image.new("RGB", stamped.SIZE)
    path = stamped.write(
        tmp_path / "v.mp4", picture=lambda n: stamped.draw(n) if n in (7, 8) else black
    )
    assert stamped.assert_true_frames(vidsift.select(path, 1, candidates=3))[0] in (7, 8)


def test_a_half_faded_copy_loses_to_its_original(tmp_path):
    still = stamped.draw(0)
    path = stamped.write(
        tmp_path / "v.mp4",
        picture=lambda n: ImageEnhance.Brightness(still).enhance(0.6 if n < 50 else 1),
    )
    assert vidsift.select(path, 1, selector="central").times[0] >= 5


@pytest.mark.usefixtures("as_if_large")
def test_the_work_follows_k_and_not_the_length(tmp_path, decoded):
    def small(number):
        return stamped.draw(number).resize((80, 60))

    for count in (1000, 4000):
        path = stamped.write(tmp_path / "v.mp4", numbers=range(count), picture=small)
        decoded.clear()
        assert vidsift.select(path, 8, selector="random").candidates == 24
        assert len(decoded) == 24 + 8  # keyframes, and the winners again as none is kept here


def test_winners_are_decoded_once(tmp_path, decoded, monkeypatch):
    monkeypatch.setattr("vidsift.video.reader.CHEAP_PIXELS", 0)
    path = stamped.write(tmp_path / "v.mp4", ("libx264", {**stamped.X264[1], "g": "1"}))
    assert vidsift.select(path, 8, selector="random").candidates == len(decoded) == 24


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("keyframe_gap", [7, 50, 999])
def test_every_bin_has_several_candidates(tmp_path, keyframe_gap):
    codec = "libx264", {**stamped.X264_B[1], "g": str(keyframe_gap)}
    path = stamped.write(tmp_path / "v.mp4", codec, range(160))
    with Video(path) as video:
        video.pixels = 3840 * 2160  # so that each further frame looks dear
        times = video.map(spread_candidates(video, Span(0, 16), 8, None).times, lambda p: p.time)
    assert np.bincount(np.array(times).astype(int) // 2).tolist() == [3] * 8


@given(st.integers(1, 300), st.integers(1, 40))
def test_dense_bins_are_peeks(count, k):
    k = min(k, count)
    wanted = dense_candidates(Span(0, count / 2), k)
    shown = [np.floor(time * 30) / 30 for time in wanted.times]
    for j, (start, end) in enumerate(wanted.bins):
        inside = [i for i, time in enumerate(shown) if start <= time < end]
        assert inside == list(range(j * count // k, (j + 1) * count // k))


@pytest.mark.parametrize("options", [{"k": 2}, {"k": "auto"}, {"k": 2, "pick": "stratified"}])
def test_no_decoder_or_decoded_frame_outlives_a_selection(plain, options):
    def alive():
        kinds = (av.VideoFrame, av.VideoCodecContext)
        return [each for each in gc.get_objects() if type(each) in kinds]

    gc.collect()
    gc.disable()
    try:
        of_other_tests = alive()
        vidsift.select(plain, **options)
        assert len(alive()) == len(of_other_tests)
    finally:
        gc.enable()


def test_threads_share_a_selector_and_agree(plain):
    selector = vidsift.Selector()
    with ThreadPoolExecutor(3) as threads:
        assert len(set(threads.map(lambda _: selector.select(plain).curve, range(3)))) == 1


def test_random_follows_its_seed(plain):
    picks = [vidsift.Selector("random", seed=seed).select(plain).times for seed in (1, 1, 2)]
    assert picks[0] == picks[1] != picks[2]


def test_central_takes_the_typical_shot_and_maxinfo_the_odd_one(tmp_path):
    noise = Image.fromarray(
        np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    )
    odd = noise.resize(stamped.SIZE)
    path = stamped.write(tmp_path / "v.mp4", picture=lambda n: odd if n < 10 else stamped.draw(1))
    assert vidsift.select(path, 1, selector="central").times[0] >= 1
    assert [t < 1 for t in vidsift.select(path, 2, selector="maxinfo").times] == [True, False]


def test_no_single_swap_enlarges_maxinfos_volume():
    embeddings = np.random.default_rng(0).normal(size=(12, 20)).astype(np.float32)
    field = Candidates(np.arange(12.0), embeddings, np.arange(12) // 4, np.ones(12, bool), 3)
    chosen = np.array(pick_largest_volume(field)[0])
    rows = np.linalg.svd(embeddings)[0][:, :3]
    assert (chosen // 4).tolist() == [0, 1, 2]
    for other in range(12):
        swapped = np.where(np.arange(3) == other // 4, other, chosen)
        assert abs(np.linalg.det(rows[swapped])) <= abs(np.linalg.det(rows[chosen])) * 1.001


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0}, {"k": 1025}, {"k": 2.5}, {"k": True}, {"start": -1}, {"start": "soon"},
        {"end": float("nan")}, {"start": 3, "end": 2}, {"end": 0}, {"candidates": "many"},
        {"candidates": 0}, {"pick": "best"}, {"max_side": 0}, {"selector": "nonesuch"},
        {"selector": "query"}, {"query": " "}, {"selector": "uniform", "query": "a dog"},
    ],
)  # fmt: skip
def test_a_wrong_call_is_refused_before_the_file_is_opened(options):
    with pytest.raises(vidsift.UsageError):
        vidsift.select("missing.mp4", **options)


def test_a_start_past_the_end(plain):
    with pytest.raises(vidsift.VideoError, match="past the video's end"):
        vidsift.select(plain, start=6)


@given(st.integers(0, 10**7))
def test_times_read_back(hundredths):
    assert parse_time(format_time(hundredths / 100)) == pytest.approx(hundredths / 100)


def test_a_gpu_is_used_where_installed():
    cpu, cuda = "CPUExecutionProvider", "CUDAExecutionProvider"
    assert choose_providers(["AzureExecutionProvider", cuda, cpu], "auto") == [cuda, cpu]
    assert choose_providers([cuda, cpu], "cpu") == choose_providers([cpu], "auto") == [cpu]
    with pytest.raises(vidsift.ModelError, match="onnxruntime-gpu"):
        choose_providers([cpu], "cuda")
