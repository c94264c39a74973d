"""Filling in the patches that a captioner's tower did not run."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vidsift
from vidsift.captions.answer import Question
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.tokens.arrays import as_numpy
from vidsift.tokens.towers.filling import choose_stand_ins

pytestmark = pytest.mark.slow
RUNTIMES = ("onnx", "torch")


def scene(seed):
    blocks = np.random.default_rng(seed).integers(256, size=(16, 16, 3), dtype=np.uint8)
    return Image.fromarray(blocks).resize((256, 256), Image.Resampling.NEAREST)


@pytest.fixture(scope="module")
def prompt_of(checkpoints):
    made = {r: vidsift.Captioner(checkpoints / "SmolVLM2-small", runtime=r) for r in RUNTIMES}

    def prompt(runtime, pruning, seeds=(0, 1)):
        model, question = made[runtime].model, Question(list(map(scene, seeds)), pruning)
        with model.network.running():
            return model.prompt(question, made[runtime].preset)

    return prompt


@given(st.integers(1, 6), st.integers(1, 6), st.integers(1, 36), st.booleans())
def test_every_patch_has_a_stand_in_that_runs(rows, columns, count, is_flat):
    patches = np.random.default_rng(count).random((rows, columns, 3), np.float32) * (not is_flat)
    stand_ins = choose_stand_ins(patches, count := min(count, rows * columns))
    assert len(set(stand_ins)) == count
    assert np.array_equal(stand_ins[stand_ins], stand_ins)


def test_detail_draws_the_patches_that_run():
    patches = np.zeros((8, 8, 4), np.float32)
    patches[:, 4:] = np.random.default_rng(0).standard_normal((8, 4, 4))
    assert (np.unique(choose_stand_ins(patches, 32)) % 8 >= 4).sum() > 20


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_with_every_patch_nothing_changes(prompt_of, runtime):
    (whole, _), (filled, _) = (
        prompt_of(runtime, each) for each in (UNPRUNED, Pruning(0.999, "fill"))
    )
    assert as_numpy(filled.image_values) == pytest.approx(as_numpy(whole.image_values), abs=0.02)


@pytest.mark.parametrize("way", ["default", "fill"])
def test_the_language_model_sees_every_token_and_the_runtimes_agree(prompt_of, way):
    whole, _ = prompt_of("torch", UNPRUNED)
    (rounded, ran), (exact, kept) = (prompt_of(each, Pruning(0.5, way)) for each in RUNTIMES)
    assert np.array_equal(exact.ids, whole.ids)
    assert np.array_equal(exact.positions, whole.positions)
    assert ran.tokens_kept == kept.tokens_kept == pytest.approx(kept.tokens / 2, rel=0.15)
    ours, theirs = as_numpy(rounded.image_values).ravel(), as_numpy(exact.image_values).ravel()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9


def test_the_default_spends_nothing_on_a_repeat(prompt_of):
    _, kept = prompt_of("onnx", Pruning(0.5), seeds=(0, 0))
    assert sorted(kept.mask.mean(axis=(1, 2))) == [0, 1]


def test_a_tower_that_cannot_be_filled_is_one_line(checkpoints):
    with pytest.raises(vidsift.UsageError, match="only SmolVLM"):
        vidsift.Captioner(checkpoints / "Qwen3.5-4B", keep=0.5, scorer="fill").load()
