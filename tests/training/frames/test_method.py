"""The paper's parts, against the authors' outputs and the supplement's formulas."""

import itertools
import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from vidsift.evaluation.frames.ranking import min_max, ndcg_at, recall_at, spearman
from vidsift.evaluation.intervals import Bootstrap
from vidsift.models.onnx_model import OnnxModel
from vidsift.models.peek_transformer import PeekTransformer
from vidsift.training.export import to_onnx
from vidsift.training.frames.augment import augment
from vidsift.training.frames.descent import rate_share
from vidsift.training.frames.losses import list_mle, mse_pairwise
from vidsift.training.frames.recipe import PRESETS
from vidsift.training.frames.relative_scorer import RelativeScorer

VECTORS = json.loads((Path(__file__).parents[2] / "peek-vectors.json").read_text())


def padded(rows, filler=0.0, extra=0):
    tensors = [torch.as_tensor(row, dtype=torch.float32) for row in rows]
    values = torch.nn.functional.pad(pad_sequence(tensors, True, filler), (0, extra), value=filler)
    return values, torch.arange(values.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]


def test_the_transformer_matches_the_release_in_pytorch_and_onnx():
    weights = {}
    for key, shape in VECTORS["shapes"].items():
        values = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape) * 0.05
        weights[key] = torch.tensor(values + ("norm" in key and key.endswith("weight"))).float()
    model = PeekTransformer().eval()
    model.load_state_dict(weights)
    assert sum(parameter.numel() for parameter in model.parameters()) == 1_712_129
    exported = OnnxModel(to_onnx(model, [np.zeros((1, 9, 512), np.float32)], any_length=True))
    for case in VECTORS["scorer"]:
        count = case["frames"]
        embeddings = (
            np.random.RandomState(count).standard_normal((1, count, 512)).astype(np.float32)
        )
        for scores in (model(torch.tensor(embeddings)).detach(), exported.run(embeddings)):
            np.testing.assert_allclose(scores[0], case["scores"], atol=1e-4)


@pytest.mark.parametrize("case", VECTORS["listmle"])
def test_listmle_matches_the_release(case):
    (scores, valid), (targets, _) = padded(case["predictions"]), padded(case["targets"])
    assert list_mle(scores, targets, valid).item() == pytest.approx(case["loss"], abs=1e-4)


def test_mse_pairwise_follows_the_supplement():
    logits, targets = (
        [[0.3, -0.2, 0.25, 1.0], [0.5, 0.1], [2.0, 0.0]],
        [[0, 1, 0.5, 0.5], [0, 0], [0, 1]],
    )
    squares, hinges = [], []
    for row, wanted in zip(logits, targets, strict=True):
        y = 1 / (1 + np.exp(-np.array(row)))
        squares += list((y - wanted) ** 2)
        pairs = [
            (i, j) for i, j in itertools.permutations(range(len(y)), 2) if wanted[i] > wanted[j]
        ]
        hinges += [np.mean([max(0, 0.05 - (y[i] - y[j])) for i, j in pairs])] if pairs else []
    loss = mse_pairwise(padded(logits)[0], *padded(targets))
    assert loss.item() == pytest.approx(0.3 * np.mean(squares) + 0.7 * np.mean(hinges), abs=1e-6)


@pytest.mark.parametrize(("frames", "sampled"), [(11, False), (12, True)])
def test_pairs_are_sampled_past_64(frames, sampled):
    torch.manual_seed(0)
    logits, (targets, valid) = torch.randn(1, frames), padded([np.linspace(0, 1, frames)])
    losses = [mse_pairwise(logits, targets, valid).item() for _ in range(8)]
    assert (np.ptp(losses) > 1e-5) == sampled


@pytest.mark.parametrize("loss", [list_mle, mse_pairwise])
@given(
    st.lists(st.integers(1, 20), min_size=1, max_size=4), st.sampled_from([-1e9, 0.5, float("nan")])
)
def test_padding_changes_no_loss_or_gradient(loss, lengths, filler):
    generator = np.random.default_rng(lengths)
    rows, targets = ([generator.random(n) for n in lengths] for _ in range(2))
    results = []
    for padding in ((0.0, 0), (filler, 5)):
        torch.manual_seed(0)
        scores, valid = padded(rows, *padding)
        value = loss(scores.requires_grad_(), padded(targets, *padding)[0], valid)
        value.backward()
        assert not scores.grad[~valid].any()
        results.append([value.item(), *scores.grad[valid].tolist()])
    np.testing.assert_allclose(*results, atol=1e-5)


@pytest.mark.parametrize("scorer", [PeekTransformer, RelativeScorer])
def test_padding_changes_no_score(scorer):
    torch.manual_seed(0)
    model, embeddings = scorer(16).eval(), torch.randn(1, 9, 16)
    for parameter in model.parameters():
        parameter.data.normal_(std=0.1)
    masked = model(embeddings, torch.arange(9)[None] < 5)[:, :5]
    torch.testing.assert_close(masked, model(embeddings[:, :5]))


@given(st.integers(1, 200), st.integers(0, 1000))
def test_augmentation_keeps_6_to_32_frames_in_order(count, seed):
    kept = augment(count, np.random.default_rng(seed)).tolist()
    assert kept == sorted(set(kept) & set(range(count)))
    assert min(count, 6) <= len(kept) <= 32


def test_augmentation_keeps_the_expected_share():
    generator = np.random.default_rng(0)
    share = np.mean([len(augment(30, generator)) for _ in range(2000)]) / 30
    assert share == pytest.approx(0.85 * 0.85, abs=0.01)  # the mean crop, less the mean drop


def test_the_rate_warms_up_and_falls_to_5_percent():
    shares = [rate_share(step, 10, PRESETS["paper"]) for step in (0, 9, 19, 135, 250)]
    assert shares == pytest.approx([0.05, 0.5, 1, 0.525, 0.05])


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=20))
def test_spearman_matches_scipy_with_ties(pairs):
    ours, theirs = zip(*pairs, (0, 1), (1, 0), strict=True)
    assert spearman(ours, theirs) == pytest.approx(scipy.stats.spearmanr(ours, theirs).statistic)


def test_recall_and_ndcg():
    predicted, teacher = [3, 2, 1], [0.2, 0.1, 0.3]
    assert (recall_at(predicted, teacher, 1), recall_at(predicted, teacher, 2)) == (0, 0.5)
    assert ndcg_at(predicted, teacher, 2) == pytest.approx(0.5 / (1 + 0.5 / np.log2(3)))
    assert min_max([2, 2]).tolist() == [0, 0]


def test_intervals_count_videos_not_clips():
    values = np.random.default_rng(0).normal(size=200)
    once = Bootstrap([str(n) for n in range(200)]).mean(values)
    repeated = Bootstrap([str(n) for n in range(200)] * 5).mean(np.tile(values, 5))
    assert once.high - once.low == pytest.approx(2 * 1.96 * scipy.stats.sem(values), rel=0.1)
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high), abs=1e-5)
