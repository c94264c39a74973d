from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given, strategies
from torch.nn import functional

from vidsift.errors import UsageError
from vidsift.models.onnx.pictures import shrink
from vidsift.models.onnx.siglip import OnnxSiglip

pytestmark = pytest.mark.slow


def error(ours, theirs):
    return np.linalg.norm(ours - theirs.numpy()) / theirs.norm().item()


@pytest.fixture
def pixels(siglip, pictures):
    return np.stack([siglip.ours.prepare(picture) for picture in pictures])


def test_pictures_are_prepared_as_by_the_processor(siglip, pictures, pixels):
    theirs = siglip.processor(images=pictures, return_tensors="np")["pixel_values"]
    assert np.abs(pixels - theirs).max() < 2.1 / 127


def test_logits_match_transformers(siglip, pixels):
    ours, texts = siglip.ours, ["a red wall", "all are green"]
    theirs = siglip.theirs(torch.tensor(ours.tokenize(texts)), torch.tensor(pixels))
    images, words = ours.embed_pixels(pixels), ours.embed_texts(texts)
    assert error(images, theirs.image_embeds) < 0.02
    assert error(words, theirs.text_embeds) < 0.02
    logits = images @ words.T * ours.logit_scale + ours.logit_bias
    assert logits == pytest.approx(theirs.logits_per_image.numpy(), abs=0.01)


@pytest.mark.parametrize("size", [(40, 40), (24, 32), (8, 8), (19, 27)])
def test_a_smaller_picture_gets_stretched_positions(siglip, pixels, size):
    small = functional.interpolate(torch.tensor(pixels), size, mode="bilinear", antialias=True)
    embeddings = siglip.theirs.vision_model.embeddings
    theirs = embeddings(small, interpolate_pos_encoding=True)
    assert error(siglip.ours.embed_patches(shrink(pixels, *size)), theirs) < 1e-5


@pytest.mark.parametrize(("first", "stop"), [(0, 3), (0, 1), (1, 2), (2, 3), (2, 2)])
def test_any_blocks_run_on_any_tokens(siglip, pixels, first, stop):
    values, tower = siglip.ours.embed_patches(pixels), siglip.theirs.vision_model
    frames = [values[0, ::2], values[1, 3:4], values[2]]
    for frame, ours in zip(frames, siglip.ours.run_blocks(frames, first, stop), strict=True):
        theirs = torch.tensor(frame)[None]
        for layer in tower.encoder.layers[first:stop]:
            theirs = layer(theirs, None)
        assert error(ours, theirs[0]) < 0.02
        pooled = functional.normalize(tower.head(tower.post_layernorm(torch.tensor(ours)[None])))
        assert error(siglip.ours.pool([ours]), pooled) < 1e-5


@pytest.mark.parametrize("threads", ["1", "6"])
def test_a_result_depends_on_neither_batch_nor_threads(siglip, pixels, monkeypatch, threads):
    monkeypatch.setenv("VIDSIFT_THREADS", threads)
    model, texts = OnnxSiglip(siglip.folder), ["a wall", "red"]
    images = np.concatenate([siglip.ours.embed_pixels([each]) for each in pixels])
    words = np.concatenate([siglip.ours.embed_texts([each]) for each in texts])
    with ThreadPoolExecutor(4) as pool:
        calls = pool.map(lambda _: (model.embed_pixels(pixels), model.embed_texts(texts)), range(8))
        for found in calls:
            assert found[0] == pytest.approx(images, abs=1e-6)
            assert found[1] == pytest.approx(words, abs=1e-6)


PARTS = strategies.sampled_from([*"aredwlgb é🙂\n\0", "all", " wall", "<eos>", "redder"])


@given(strategies.lists(strategies.lists(PARTS, max_size=30).map("".join), min_size=1, max_size=3))
def test_the_small_tokenizer_gives_the_tokens_of_the_whole_one(siglip, texts):
    options = {"padding": "max_length", "max_length": 16, "truncation": True}
    theirs = siglip.processor.tokenizer(texts, **options)["input_ids"]
    assert siglip.ours.tokenize(texts).tolist() == theirs


def test_wrong_calls_are_named(siglip, pixels):
    with pytest.raises(UsageError, match="blocks 1 to 4 of 3"):
        siglip.ours.run_blocks(siglip.ours.embed_patches(pixels), 1, 4)
    with pytest.raises(UsageError, match="at least 8 pixels"):
        siglip.ours.embed_patches(pixels[:, :, :7])
    with pytest.raises(UsageError, match="Unicode"):
        siglip.ours.embed_texts(["a \udcff"])
    assert siglip.ours.embed_texts([]).shape == siglip.ours.embed_pixels([]).shape == (0, 64)
