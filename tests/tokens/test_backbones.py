import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode
from torchvision.models.video.swin_transformer import ShiftedWindowAttention3d

import vidsift
from vidsift.classification.model_settings import ModelSettings
from vidsift.tokens.arrays import as_numpy, best_logit
from vidsift.tokens.backbones import adapt
from vidsift.tokens.backbones.swin_attention import ShiftedAttention
from vidsift.tokens.cost import counting
from vidsift.tokens.names import CLASSIFY_SCORERS
from vidsift.tokens.oracle import oracle_maps
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.scorers.learned import Learned
from vidsift.tokens.sequence import Grid
from vidsift.training.tokens.networks import TokenNetwork

PIXELS = torch.randn(2, 8, 3, 32, 32, generator=torch.Generator().manual_seed(0))
WAYS = {*CLASSIFY_SCORERS, "frames+resize+motion"} - {
    "lite",
    "grad-cam",
    "grad-norm",
    "flow",
    "tome",
    "rlt",
}
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def backbone(folder):
    return ModelSettings(str(folder), device="cpu").load().backbone


@pytest.fixture
def any_backbone(any_model):
    return ModelSettings(**any_model, device="cpu").load().backbone


def logits(model, family, pixels=PIXELS):
    if family == "swin3d":
        return model(pixels.transpose(1, 2))
    if family != "siglip":
        return model(pixel_values=pixels).logits
    texts = torch.tensor([[2, 3, 6], [2, 4, 6]])
    each = (model(pixel_values=clip, input_ids=texts).logits_per_image for clip in pixels)
    return torch.stack([frames.mean(dim=0) for frames in each])


def test_with_every_token_the_logits_are_the_untouched_models(backbone):
    own = logits(backbone.model, backbone.family)
    assert torch.allclose(logits(vidsift.wrap(backbone.model, 1), backbone.family), own, atol=1e-4)
    if backbone.family != "siglip":  # there, `wrap` hands over to the model itself
        assert torch.allclose(Pruner(backbone, "random", block=1)(PIXELS, 1), own, atol=1e-4)


def test_wrapping_changes_nothing_in_the_model(backbone):
    model = backbone.model
    before = logits(model, backbone.family)
    assert not torch.allclose(logits(vidsift.wrap(model, scorer="oracle"), backbone.family), before)
    assert torch.equal(logits(model, backbone.family), before)
    assert not any(module._forward_hooks for module in model.modules())
    assert all(weight.grad is None for weight in model.parameters())


@pytest.mark.parametrize("way", sorted(WAYS))
def test_the_work_falls_with_the_share_and_a_clip_needs_no_other(any_backbone, way):
    backbone, pixels = any_backbone, any_backbone.from_numpy(PIXELS.numpy())
    if way == "oracle" and isinstance(pixels, np.ndarray):
        pytest.skip("an oracle needs gradients")
    pruner, work = Pruner(backbone, way), []
    for keep in (1, 0.5, 0.25, 0.001):
        with counting() as counted:
            tokens = pruner.choose(pixels, keep)
            outputs = backbone.finish(tokens, pruner.block)
        work.append(counted["backbone"])
        assert abs(tokens.count / backbone.grid_of(pixels).size - keep) <= (
            0.07 if keep > 0.1 else 0.25
        )
        assert np.allclose(as_numpy(outputs[1:]), as_numpy(pruner(pixels[1:], keep)), atol=1e-4)
        assert tokens.places[:, 0].sum() == 0 or not backbone.reads_first_token
    assert work[0] > 1.1 * work[1] > 1.1**2 * work[2]


def test_a_later_block_costs_more(any_backbone):
    backbone, pixels = any_backbone, any_backbone.from_numpy(PIXELS.numpy())
    work = []
    for block in range(backbone.depth):
        with counting() as counted:
            Pruner(backbone, "random", block)(pixels, 0.5)
        work.append(counted["backbone"])
    assert work == sorted(set(work))
    with pytest.raises(vidsift.UsageError, match="block"):
        Pruner(backbone, "random", backbone.depth)


@pytest.mark.parametrize("way", sorted(WAYS - {"oracle"}))
@pytest.mark.parametrize("keep", [1, 0.4, 0.05])
def test_both_runtimes_keep_the_same_tokens_and_count_the_same_work(folders, way, keep):
    found = []
    for runtime in ("onnx", "torch"):
        backbone = (
            ModelSettings(str(folders / "siglip"), device="cpu", runtime=runtime).load().backbone
        )
        with counting() as counted:
            tokens = Pruner(backbone, way).choose(backbone.from_numpy(PIXELS.numpy()), keep)
            found.append((as_numpy(backbone.finish(tokens, 0)), tokens.places.tolist(), counted))
    assert found[0][0] == pytest.approx(found[1][0], abs=0.01)
    assert found[0][2] == found[1][2]
    assert found[0][1] == found[1][1]


def test_a_wrapped_model_passes_gradients_to_its_weights_and_its_input(backbone):
    pixels = PIXELS.clone().requires_grad_()
    with torch.enable_grad():
        wrapped = vidsift.wrap(backbone.model, scorer="frames+resize+motion")
        loss = logits(wrapped, backbone.family, pixels).sum()
        gradients = torch.autograd.grad(loss, [pixels, backbone.telling_weights()[0]])
    assert all(gradient.abs().sum() > 0 for gradient in gradients)


def test_every_oracle_tells_tokens_apart(backbone):
    tokens, flow = backbone.embed(PIXELS), backbone.has_flow_oracle
    maps, _ = oracle_maps(backbone, tokens, best_logit, with_flow=flow)
    apart = [len(values[0].unique()) > 0.9 * tokens.count for values in maps.values()]
    assert apart == [True] * (2 + flow)


def test_dropping_equals_videomaes_own_masking(folders):
    backbone = ModelSettings(str(folders / "videomae"), device="cpu").load().backbone
    tokens = (pruner := Pruner(backbone, "random")).choose(PIXELS, 0.3)
    masked = backbone.model(
        PIXELS, bool_masked_pos=~torch.from_numpy(tokens.mask()).flatten(1)
    ).logits
    assert torch.allclose(backbone.finish(tokens, pruner.block), masked, atol=1e-5)


def test_siglips_frames_stay_apart_when_their_counts_differ(folders):
    backbone = ModelSettings(str(folders / "siglip"), device="cpu").load().backbone
    tokens, tower = Pruner(backbone, "random").choose(PIXELS[:1], 0.4), backbone.model.vision_model
    expected = 0
    for frame, mask in zip(PIXELS[0], torch.from_numpy(tokens.mask()[0]).flatten(1), strict=True):
        last = tower.encoder(tower.embeddings(frame[None])[:, mask]).last_hidden_state
        pooled = torch.nn.functional.normalize(tower.head(tower.post_layernorm(last)))
        expected += pooled * mask.sum() / tokens.count
    assert torch.allclose(backbone.finish(tokens, 0), expected, atol=1e-5)


@given(st.tuples(*[st.integers(1, 9)] * 3), st.integers(0, 1), st.integers(0, 99))
def test_sparse_windows_equal_torchvisions_with_the_dropped_keys_silenced(sides, shifted, seed):
    torch.manual_seed(seed)
    attention = ShiftedWindowAttention3d(4, [2, 4, 4], [shifted, 2 * shifted, 2 * shifted], 1)
    attention.relative_position_bias_table.data.normal_()
    kept = torch.rand(2, *sides) < 0.6
    kept[:, 0, 0, 0] = True
    # The last channel marks a dropped token, and gives it a key that no query attends to.
    values = torch.cat([torch.randn(2, *sides, 3), ~kept[..., None]], dim=-1)
    attention.qkv.weight.data[3] = 0
    attention.qkv.bias.data[3], attention.qkv.weight.data[7, 3] = 1, -60
    ours = ShiftedAttention(kept.nonzero(), Grid(*sides), attention).attend(values[kept], attention)
    assert torch.allclose(ours, attention(values)[kept], atol=1e-4)


def test_the_count_is_pytorchs_own(backbone):
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH), torch.enable_grad():
        with counting() as ours:
            Pruner(backbone, "motion")(PIXELS, 0.5)
        with FlopCounterMode(display=False) as theirs:
            Pruner(backbone, "motion")(PIXELS, 0.5)
    assert 2 * ours.total() == theirs.get_total_flops()


@pytest.fixture(scope="module")
def videomae_base():
    with torch.device("meta"):
        return adapt(transformers.VideoMAEForVideoClassification(transformers.VideoMAEConfig()))


@pytest.mark.parametrize(
    ("architecture", "block", "keep", "selector", "total"),
    [
        ("mlp", 0, 1.0, 0, 181),
        ("mlp", 0, 0.7, 0.5, 118),
        ("mlp", 0, 0.5, 0.5, 80.34),
        ("mlp", 2, 0.5, 0.5, 97),
        ("mlp", 5, 0.5, 0.5, 122),
        ("mlp", 8, 0.5, 0.5, 147),
        ("mlp5", 0, 0.5, 0.6, 80),
        ("transformer", 0, 0.5, 14.9, 95),
    ],
)
def test_videomae_base_costs_what_the_supplement_says(
    videomae_base, monkeypatch, architecture, block, keep, selector, total
):
    # Tensors on the meta device hold no values, so the scorer gets zeros of their shape.
    monkeypatch.setattr(videomae_base, "features", lambda t: np.zeros(t.values.shape, np.float32))
    scorer = Learned(videomae_base, TokenNetwork(architecture, 768).state_dict(), block, "")
    with torch.device("meta"), counting() as counted:
        Pruner(videomae_base, scorer)(torch.empty(1, 16, 3, 224, 224), keep)
    assert counted.total() / 1e9 == pytest.approx(total, rel=0.01)
    assert counted["selector"] / 1e9 == pytest.approx(selector, rel=0.01)


def test_motion_keeps_what_moves(any_backbone):
    backbone = any_backbone
    pixels = PIXELS[:1, :1].repeat(1, 8, 1, 1, 1)
    pixels[..., 8:16, 16:24] = PIXELS[:1, ..., :8, :8]
    mask = Pruner(backbone, "motion").choose(backbone.from_numpy(pixels.numpy()), 1 / 16).mask()[0]
    rows, columns = (
        slice(a // backbone.cell[1], b // backbone.cell[1]) for a, b in ((8, 16), (16, 24))
    )
    assert mask[:, rows, columns].sum() == mask.sum() - int(backbone.reads_first_token)


@pytest.mark.parametrize("keep", [0, -1, 1.01, float("nan"), True, "half"])
def test_a_wrong_share_is_refused(keep):
    with pytest.raises(vidsift.UsageError, match="keep must be"):
        vidsift.wrap(torch.nn.Linear(1, 1), keep)


def test_an_unknown_architecture_is_refused():
    with pytest.raises(vidsift.ModelError, match="cannot be dropped from Linear"):
        vidsift.wrap(torch.nn.Linear(1, 1))
