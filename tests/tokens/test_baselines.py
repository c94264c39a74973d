"""ToMe and RLT."""

import numpy as np
import pytest
import torch

from vidsift.classification.model_settings import ModelSettings
from vidsift.tokens.arrays import as_numpy
from vidsift.tokens.cost import counting
from vidsift.tokens.pruner import Pruner

pytestmark = pytest.mark.slow
PIXELS = np.random.default_rng(0).standard_normal((2, 8, 3, 32, 32), np.float32)


@pytest.fixture
def backbone(any_model):
    with torch.no_grad():
        yield ModelSettings(**any_model, device="cpu").load().backbone


def test_tome_changes_nothing_with_every_token_and_saves_with_fewer(backbone):
    pixels, tome, work = backbone.from_numpy(PIXELS), Pruner(backbone, "tome"), []
    whole = as_numpy(Pruner(backbone, "frames")(pixels, 1))
    assert as_numpy(tome(pixels, 1)) == pytest.approx(whole, abs=1e-4)
    for keep in (1, 0.5, 0.25, 0.001):
        with counting() as counted:
            outputs = as_numpy(tome(pixels, keep))
        work.append(counted["backbone"])
        assert outputs[1:] == pytest.approx(as_numpy(tome(pixels[1:], keep)), abs=1e-3)
    assert work[0] > 1.1 * work[1] > 1.1**2 * work[2]


def test_tome_merges_equal_tokens_first(folders, monkeypatch):
    backbone = ModelSettings(str(folders / "videomae"), device="cpu").load().backbone
    with torch.no_grad():
        tokens = backbone.embed(torch.from_numpy(PIXELS[:1]))
    tokens.values[0, 1:32:2] = tokens.values[0, 0:32:2]
    monkeypatch.setattr(backbone, "embed", lambda _: tokens)
    monkeypatch.setattr(backbone, "depth", 1)
    left = Pruner(backbone, "tome").choose(tokens.pixels, 0.75)
    assert left.places.tolist() == [[*range(0, 32, 2), *range(32, 64)]]
    assert torch.allclose(left.values, tokens.values[:, left.places[0]], atol=1e-6)


def test_rlt_keeps_the_first_step_and_then_what_changes(backbone):
    pixels = np.repeat(PIXELS[:1, :1], 8, axis=1)
    pixels[:, 6:, :, :8, :8] += 1
    grid, (frames, side, _) = backbone.grid_of(pixels), backbone.cell
    changed = (8 // side) ** 2
    keep = (grid.area + changed) / grid.size
    mask = Pruner(backbone, "rlt").choose(backbone.from_numpy(pixels), keep).mask()[0]
    assert mask[0].all()
    assert mask[6 // frames, : 8 // side, : 8 // side].sum() == mask[1:].sum() == changed
