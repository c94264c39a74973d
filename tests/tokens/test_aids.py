import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from vidsift.classification.model_settings import ModelSettings
from vidsift.tokens.aids import Aids
from vidsift.tokens.arrays import as_numpy, cosine
from vidsift.tokens.attention_flow import AttentionFlow
from vidsift.tokens.backbones.siglip import nearest_places
from vidsift.tokens.pruner import Pruner
from vidsift.training.tokens.aids import find_registers, with_stretch
from vidsift.training.tokens.cleaning import oracle_targets

pytestmark = pytest.mark.slow
PIXELS = np.random.default_rng(0).standard_normal((1, 8, 3, 32, 32), np.float32)


def test_a_register_is_a_place_that_matters_whatever_it_shows():
    random = np.random.default_rng(0)
    worth = random.uniform(0.5, 1.5, (200, 64)).astype(np.float32)
    worth[range(200), random.integers(64, size=200)] *= 8  # each picture's own subject
    assert find_registers(worth) == ()
    worth[:, [5, 40]] *= 4
    assert find_registers(worth) == (5, 40)
    assert find_registers(worth[:4]) == ()


def test_worth_flows_back_to_the_token_that_all_others_read():
    query, key = torch.ones(1, 2, 5, 4), torch.zeros(1, 2, 5, 4)
    key[:, :, 3] = 50
    with AttentionFlow() as flow:
        functional.scaled_dot_product_attention(query, key, query)
    worth = flow.carried_back(torch.ones(1, 5))
    assert worth[0].tolist() == pytest.approx([0.8, 0.8, 0.8, 1.8, 0.8])


@pytest.mark.parametrize("way", ["random", "motion", "frames+random", "tome"])
def test_every_baseline_keeps_the_registers_of_the_steps_that_it_keeps(any_model, way):
    backbone = ModelSettings(**any_model, device="cpu").load().backbone
    with torch.no_grad():
        tokens = Pruner(backbone, way, aids=Aids((1, 6))).choose(backbone.from_numpy(PIXELS), 0.4)
    mask = tokens.mask()[0].reshape(tokens.grid.steps, -1)
    assert mask[mask.any(axis=1)][:, [1, 6]].all()


@given(st.integers(2, 13), st.integers(2, 13), st.sets(st.integers(0, 195), max_size=8))
def test_a_smaller_picture_has_each_register_once(rows, columns, registers):
    places = nearest_places((14, 14), (rows, columns), sorted(registers)).tolist()
    found = sorted(place for place in places if place in registers)
    assert (len(places), found) == (rows * columns, sorted(registers)[: len(places) // 2])


def test_the_stretch_undoes_a_shrinking_and_leaves_whole_frames_alone():
    whole = np.random.default_rng(0).standard_normal((40, 8), np.float32) + 3
    pruned = 3 + 0.8 * (whole - 3)
    aids = with_stretch(Aids(), np.full(8, 3, np.float32), whole, pruned)
    assert aids.restored(pruned, 0.5) == pytest.approx(whole, abs=1e-4)
    assert aids.restored(whole, 1) is whole
    assert not with_stretch(Aids(), whole[0], whole[:3], pruned[:3])


def test_a_register_does_not_flatten_the_other_targets():
    values = torch.tensor([[[1.0, 2], [4, 400]]])
    assert oracle_targets(values, "grad-cam", registers=[3]).flatten()[:3].tolist() == [
        0.25,
        0.5,
        1,
    ]


def test_the_real_siglip_needs_its_registers():
    backbone = ModelSettings(runtime="onnx").load().backbone
    rows, columns = np.mgrid[:224, :224] - 112
    disc = np.where(
        rows**2 + columns**2 < 70**2, *np.float32([[1, -1, -1], [-1, 0, 1]])[..., None, None]
    )
    pixels = disc[None, None]
    whole = as_numpy(Pruner(backbone, "frames")(pixels, 1))
    for way in ("random", "resize"):
        aided, bare = Pruner(backbone, way), Pruner(backbone, way, aids=Aids())
        assert ({1, 13, 55} <= set(aided.aids.registers), bare.aids) == (True, Aids())
        assert cosine(aided(pixels, 0.25), whole) > cosine(bare(pixels, 0.25), whole)
