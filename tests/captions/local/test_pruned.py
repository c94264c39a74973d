"""`caption --keep`, as a user meets it."""

import json
import pickle
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image

import vidsift
from vidsift.captions.pruning import Pruning
from vidsift.tokens.names import CAPTION_SCORERS
from vidsift.tokens.picture import draw_kept
from vidsift.tokens.plans import whole_frames_first
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.scorers.learned import Learned
from vidsift.tokens.sequence import Grid
from vidsift.training.tokens.networks import TokenNetwork

pytestmark = pytest.mark.slow

SMALL, QWEN25, QWEN35 = "SmolVLM2-small", "Qwen2.5-VL-3B-Instruct", "Qwen3.5-4B"
FAMILIES = "SmolVLM-256M-Instruct", "SmolVLM2-2.2B-Instruct", QWEN25, QWEN35


@pytest.fixture
def small(checkpoints, runtime):
    """It has 16 tokens a frame."""
    return "--model", checkpoints / SMALL, "--max-tokens", 3, "--runtime", runtime


@pytest.fixture(params=[(SMALL, "onnx"), *((name, "torch") for name in FAMILIES)], ids="-".join)
def family(request, checkpoints):
    """Makes a captioner of each family, on each runtime that it has."""
    name, runtime = request.param
    return partial(vidsift.Captioner, checkpoints / name, runtime=runtime)


def scene(seed):
    blocks = np.random.default_rng(seed).integers(256, size=(16, 16, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize((256, 256), Image.Resampling.NEAREST)


def test_every_scorer_keeps_about_its_share_on_every_family(family):
    captioner = family(max_tokens=2)
    for scorer in {*CAPTION_SCORERS, "frames+random", "resize+motion"} - {"fill"}:
        seen = captioner.pruned(Pruning(0.5, scorer)).describe(list(map(scene, range(4)))).seen
        assert seen.tokens_kept / seen.tokens == pytest.approx(0.5, abs=0.07), scorer


def test_keeping_all_is_the_unpruned_command(cli, small, plain):
    whole, kept = (
        cli("caption", plain, *small, "--json", *more).records[0] | {"timings": None}
        for more in ((), ("--keep", 1, "--scorer", "random"))
    )
    assert whole == kept
    assert "tokens_kept" not in whole


def test_a_folder_resumes_gains_the_picture_and_refuses_another_share(cli, small, plain, tmp_path):
    call = "caption", plain, *small, "-o", tmp_path / "out", "--json"
    half = "--keep", 0.5, "--scorer", "random"
    (first,) = cli(*call, *half).records
    assert (first["tokens_kept"], first["tokens"], first["scorer"]) == (16, 32, "random")
    assert cli(*call, *half).records[0]["caption"] == first["caption"]

    (shown,) = cli(*call, *half, "--show").records
    with Image.open(shown["picture"]) as picture:
        assert picture.width > picture.height
    for other in ((), ("--keep", 0.25, "--scorer", "random"), ("--keep", 0.5)):
        refused = cli(*call, *other)
        assert (refused.status, "--overwrite" in refused.err) == (2, True)
    assert cli(*call, "--overwrite").status == 0
    assert not list((tmp_path / "out").rglob("tokens.png"))
    assert cli(*call, *half).status == 2
    assert "keep" not in json.loads((tmp_path / "out/vidsift.json").read_text())["settings"]


def test_windows_add_up_their_tokens(cli, small, plain):
    half = "--keep", 0.5, "--scorer", "random"
    (record,) = cli("caption", plain, *small, "--every", 2, *half, "--json").records
    assert (len(record["windows"]), record["tokens_kept"], record["tokens"]) == (3, 48, 96)


def test_a_worker_gets_the_pruning_too(checkpoints):
    captioner = vidsift.Captioner(checkpoints / SMALL, keep=0.3, scorer="random", seed=4)
    assert pickle.loads(pickle.dumps(captioner)).pruning == Pruning(0.3, "random", 4)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("--keep", 0), 2, "above 0"),
        (("--keep", 1.5), 2, "at most 1"),
        (("--keep", "nan"), 2, "above 0"),
        (("--scorer", "random"), 2, "needs --keep"),
        (("--keep", 0.5, "--scorer", "oracle"), 2, "unknown scorer"),
        (("--keep", 0.5, "--scorer", "random+fill"), 2, "only a frame rule"),
        (("--keep", 0.5, "--scorer", "random+motion"), 2, "one token scorer"),
        (("--keep", 0.5, "--scorer", "fil"), 2, "did you mean fill?"),
        (("--every", "scenes"), 2, "did you mean scene?"),
        (("--show",), 2, "needs --keep"),
        (("--keep", 0.5, "--show"), 2, "-o"),
    ],
)
def test_a_wrong_call_is_one_line(cli, small, plain, arguments, status, cause):
    result = cli("caption", plain, *small, *arguments)
    assert (result.status, result.out, len(result.err.splitlines())) == (status, "", 1)
    assert cause in result.err


@pytest.mark.parametrize("command", ["caption", "evaluate captions"])
def test_what_cannot_be_pruned_is_refused_before_any_work(
    cli, server, plain, dataset, tmp_path, command
):
    (tmp_path / "config.json").write_text('{"model_type": "llava"}')  # and no weights
    call = *command.split(), plain if command == "caption" else dataset, "--keep", 0.5
    for model, cause in ((("--model", tmp_path), "a llava model"), (server.options, "a local")):
        result = cli(*call, *model)
        assert result.status
        assert cause in result.err.splitlines()[-1]
    assert not server.requests


@pytest.mark.parametrize("name", ["float32", "bfloat16", "half"])
def test_the_environment_may_name_the_precision(checkpoints, monkeypatch, name):
    monkeypatch.setenv("VIDSIFT_DTYPE", name)
    captioner = vidsift.Captioner(checkpoints / QWEN25, max_tokens=2, keep=0.5, scorer="random")
    if name == "half":
        with pytest.raises(vidsift.UsageError, match="float32 or bfloat16"):
            captioner.load()
    else:
        assert captioner.describe([scene(0), scene(1)]).text
        assert captioner.model.network.tower.model.dtype == getattr(torch, name)


def frames_kept(captioner, seeds, **options):
    mask = captioner.describe(list(map(scene, seeds)), **options).seen.mask
    return mask.mean(axis=(1, 2)).tolist()


def test_on_qwen_the_default_shrinks_pictures_to_keep_a_second_frame_unless_it_repeats(checkpoints):
    half = vidsift.Captioner(checkpoints / QWEN35, max_tokens=4, keep=0.5)
    new, still = (half.describe([scene(0), scene(n)], ranking=(1, 0)).seen for n in (1, 0))
    assert new.mask.all()
    assert still.mask.mean(axis=(1, 2)).tolist() == [0, 1]
    assert still.tokens_kept == still.tokens // 2
    assert still.mask[1].size > 1.5 * new.mask[1].size
    quarter = half.pruned(Pruning(0.25))
    assert frames_kept(quarter, [0, 1, 2, 3], ranking=(3, 0, 1, 2)) == [1, 0, 0, 1]


def test_any_default_plan_stays_near_its_share_and_keeps_its_pictures_large():
    random = np.random.default_rng(0)
    for _ in range(2000):
        grid = Grid(*random.integers((1, 8, 8), (9, 20, 20)).tolist())
        keep, (scores, differ) = random.uniform(0.1, 1), random.random(2) < 0.5
        plan = whole_frames_first(
            grid, keep, partial(bool, differ and grid.steps > 1), scores=scores
        )
        assert plan.tokens <= plan.grid.size <= grid.size
        assert 0.66 < plan.tokens / (keep * grid.size) < 1.15
        assert plan.grid.area / grid.area > {1: 0, 2: 0.45}.get(plan.grid.steps, 0.7)


def test_best_keeps_the_best_frames_and_pays_for_no_repeat(family):
    captioner = family(max_tokens=1, keep=0.5, scorer="best")
    assert frames_kept(captioner, [0, 1, 2, 3], ranking=(3, 0, 1, 2)) == [1, 0, 0, 1]
    assert frames_kept(captioner, [0, 1, 2, 0], ranking=(3, 0, 1, 2)) == [0, 1, 0, 1]
    assert frames_kept(captioner, [0, 0, 0, 0], ranking=(3, 0, 1, 2)) == [1, 0, 0, 1]
    assert frames_kept(captioner, [0, 1, 2, 3]) == [0, 1, 0, 1]
    with pytest.raises(vidsift.UsageError, match="indices of the 2 pictures"):
        frames_kept(captioner, [0, 1], ranking=(2, 0))


@pytest.mark.parametrize("keep", [0.25, 0.4, 0.5, 0.8])
def test_the_default_meets_the_share(checkpoints, keep):
    captioner = vidsift.Captioner(checkpoints / QWEN25, max_tokens=4, keep=keep)
    seen = captioner.describe([scene(0), scene(1)]).seen
    assert seen.tokens_kept / seen.tokens == pytest.approx(keep, abs=0.04)


def test_the_selectors_scores_decide_which_frame_stays(checkpoints, dataset, runtime):
    captioner = vidsift.Captioner(checkpoints / SMALL, runtime=runtime, max_tokens=1, keep=0.25)
    results = [
        captioner.caption(
            dataset.with_name("0.mp4"), selector=vidsift.Selector("random", seed=seed)
        )
        for seed in range(6)
    ]
    best = [np.argmax([frame.score for frame in each.frames]) for each in results]
    assert [each.seen.mask.sum(axis=(1, 2)).argmax() for each in results] == best
    assert set(best) == {0, 1}


def test_the_picture_whitens_the_dropped_tokens():
    kept = np.array([[[True, False]], [[False, False]]])
    picture = np.asarray(draw_kept([Image.new("RGB", (336, 100), "red")] * 2, kept, ""))
    red = (picture == (255, 0, 0)).all(axis=2)
    assert red.sum() == red[:, :180].sum() == 168 * 100


def test_a_trained_scorer_pays_only_for_what_is_new_in_a_later_frame(checkpoints):
    captioner, later = vidsift.Captioner(checkpoints / SMALL, runtime="onnx"), scene(0)
    later.paste(scene(1).crop((0, 0, 128, 128)))
    network = captioner.model.network
    pixels = network.pixels([scene(0), later], captioner.preset)
    width = network.tower.features(network.tower.embed(pixels)).shape[-1]
    scorer = Learned(network.tower, TokenNetwork("mlp", width).state_dict(), 0, "")
    mask = Pruner(network.tower, scorer).choose(pixels, 20 / 32).mask()[0]
    assert mask[1].sum() == mask[1, :2, :2].sum() == 4
