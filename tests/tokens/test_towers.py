"""The adapters against transformers' own forward pass.

To show transformers a pruned picture, the dropped groups' pixels become NaN, and attention is
told to ignore every NaN key. Positions, windows and the prompt stay as they were.
"""

import numpy as np
import pytest
import torch
from PIL import Image

from vidsift.captions.answer import Question
from vidsift.captions.local.likelihood import likelihood, token_values
from vidsift.captions.local.model import LocalModel
from vidsift.captions.local.prompts import cut_prompt
from vidsift.captions.local.torch_batch import as_batch
from vidsift.captions.presets import choose_preset
from vidsift.captions.pruning import Pruning
from vidsift.tokens.pruner import Pruner

SMOL, QWEN25, QWEN35 = "SmolVLM2-2.2B-Instruct", "Qwen2.5-VL-3B-Instruct", "Qwen3.5-4B"
EVERY = SMOL, "SmolVLM-256M-Instruct", QWEN25, QWEN35


def noise(count, size=(290, 200), seed=0):
    pixels = np.random.default_rng(seed).integers(256, size=(count, *size[::-1], 3), dtype=np.uint8)
    return list(map(Image.fromarray, pixels))


@pytest.fixture
def load(checkpoints, monkeypatch):
    monkeypatch.setattr("vidsift.captions.local.torch_network.fast_dtype", lambda _: torch.float32)
    with torch.no_grad():
        yield lambda name: Loaded(checkpoints / name)


class Loaded:
    def __init__(self, folder):
        self.preset = choose_preset(folder.name)
        self.model = LocalModel(str(folder), self.preset, "cpu", "torch")
        self.tower = self.model.network.tower

    def inputs_for_tower(self, images):
        return self.model.network.inputs([Question(images)], self.preset)


def prompt_of(loaded, images, scorer="frames", keep=1):
    question, pruner = Question(images, Pruning(keep)), Pruner(loaded.tower, scorer)
    return loaded.model.prompt(question, loaded.preset, pruner=pruner)[0]


def written(tower, inputs, steps=8):
    options = {"do_sample": False, "use_cache": True, "max_new_tokens": steps}
    out = tower.model.generate(
        **inputs, **options, output_logits=True, return_dict_in_generate=True
    )
    return out.sequences[:, -steps:], torch.stack(out.logits, dim=1)


def assert_same_answer(ours, theirs):
    assert ours[0].tolist() == theirs[0].tolist()
    torch.testing.assert_close(ours[1], theirs[1], atol=2e-3, rtol=1e-3)


def attention_without_nan(query, key, value, attn_mask=None, is_causal=False, scale=None, **_):
    scores = query @ key.transpose(-1, -2) * (scale or query.shape[-1] ** -0.5)
    visible = ~key.isnan().any(dim=-1)[..., None, :].expand_as(scores)
    visible = visible.tril() if is_causal else visible
    visible = visible if attn_mask is None else visible & attn_mask
    return scores.masked_fill(~visible, -torch.inf).softmax(dim=-1) @ value.nan_to_num()


def with_holes(tower, inputs, mask):
    """`mask` is (tiles, frames, rows, columns)."""
    pixels, by_picture = inputs["pixel_values"].clone(), mask.transpose(0, 1).flatten(0, 1)
    if pixels.ndim == 2:
        pixels[~by_picture.flatten().repeat_interleave(4)] = torch.nan
    else:
        side = tower.cell[1]
        holes = ~by_picture.repeat_interleave(side, 1).repeat_interleave(side, 2)
        pixels.masked_fill_(holes[:, None], torch.nan)
    return dict(inputs) | {"pixel_values": pixels}


@pytest.mark.parametrize("name", EVERY)
def test_with_every_group_the_adapter_writes_what_transformers_writes(load, name):
    loaded, images = load(name), noise(3)
    tower = loaded.tower
    ours = written(tower, as_batch(tower, [prompt_of(loaded, images)], 0))
    assert_same_answer(ours, written(tower, loaded.inputs_for_tower(images)))


@pytest.mark.parametrize("name", [SMOL, QWEN25, "Qwen3.5-without-recurrence"])
@pytest.mark.parametrize(("seed", "share"), [(0, 0.5), (1, 0.15), (2, 0.9)])
def test_kept_groups_keep_their_positions_and_windows(load, name, seed, share, monkeypatch):
    loaded = load(name)
    tower, inputs = loaded.tower, loaded.inputs_for_tower(noise(2, seed=seed))
    whole = tower.embed(tower.pixels_in(inputs, 2))
    scores = torch.rand(whole.places.shape, generator=torch.Generator().manual_seed(seed))
    scores[0, [1, -2]] = 2  # neither frame leaves the prompt
    kept = whole.best(scores.numpy(), max(2, round(share * whole.count)))
    prompt = cut_prompt(tower, inputs["input_ids"][0].numpy(), whole.grid, tower.run(kept, 0, 1))
    assert len(prompt.ids) == inputs["input_ids"].numel() - int((~kept.mask()).sum())
    ours = written(tower, as_batch(tower, [prompt], 0))

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attention_without_nan)
    assert_same_answer(
        ours, written(tower, with_holes(tower, inputs, torch.from_numpy(kept.mask())))
    )


@pytest.mark.parametrize("name", EVERY)
def test_neither_the_tower_nor_the_language_model_runs_on_dropped_groups(load, name):
    loaded, rows = load(name), {}
    tower = loaded.tower
    for path, module in tower.model.named_modules():
        if path.endswith(("layers.0.mlp", "blocks.0.mlp")):
            part = "tower" if "vis" in path else "language"
            module.register_forward_hook(
                lambda _, x, __, part=part: rows.setdefault(part, []).append(x[0][..., 0].numel())
            )

    def work(scorer, keep):
        rows.clear()
        prompt = prompt_of(loaded, noise(2), scorer, keep)
        written(tower, as_batch(tower, [prompt], 0), steps=1)
        return sum(rows["tower"]), sum(rows["language"]), len(prompt.image_values)

    patches, length, groups = work("random", 1)
    assert work("random", 0.75) == (patches * 0.75, length - groups / 4, groups * 0.75)
    assert work("evs", 0.75) == (patches, length - groups / 4, groups * 0.75)


@pytest.mark.parametrize("name", EVERY)
def test_a_frame_that_is_dropped_whole_is_as_if_never_picked(load, name):
    loaded, images = load(name), noise(4)
    for scorer, keep, left in (("frames", 0.5, images[1::2]), ("evs", 0.1, images[:1])):
        torch.testing.assert_close(prompt_of(loaded, images, scorer, keep), prompt_of(loaded, left))


@pytest.mark.parametrize("name", [QWEN25, QWEN35])
def test_qwen_gets_a_smaller_picture_as_its_processor_would_give_it(load, name):
    loaded = load(name)
    side = loaded.tower.cell[1]
    large, small = ([Image.new("RGB", (3 * n * side, 2 * n * side), "teal")] * 2 for n in (4, 2))
    ours = prompt_of(loaded, large, "resize", 0.25)
    torch.testing.assert_close(ours, prompt_of(loaded, small), atol=1e-4, rtol=1e-4)


def test_smolvlm_spreads_a_smaller_picture_over_the_whole_ones_positions(load):
    loaded = load("SmolVLM-256M-Instruct")
    whole, small = (prompt_of(loaded, noise(1), "resize", keep) for keep in (1, 0.25))
    places = [p.positions[0, p.ids == loaded.tower.image_token] for p in (whole, small)]
    assert places[1].tolist() == places[0][[5, 7, 13, 15]].tolist()
    assert small.positions[0, -1] == whole.positions[0, -1]


@pytest.mark.parametrize("name", EVERY)
def test_prompts_of_unequal_length_share_a_batch(load, name):
    loaded = load(name)
    tower = loaded.tower
    prompts = [prompt_of(loaded, noise(2), "random", keep) for keep in (0.3, 1, 0.6)]
    alone = zip(*(written(tower, as_batch(tower, [each], 6)) for each in prompts), strict=True)
    assert_same_answer(written(tower, as_batch(tower, prompts, 6)), list(map(torch.cat, alone)))


@pytest.mark.parametrize("name", EVERY)
def test_the_likelihood_is_transformers_loss_and_the_oracle_its_slope(load, name):
    loaded, images = load(name), noise(2)
    tower, inputs = loaded.tower, loaded.inputs_for_tower(images)
    answers = [torch.tensor(ids) for ids in ([20, 31, 12], [40], [15, 15, 33, 9])]
    losses = []
    for answer in answers:
        longer = {"input_ids": answer, "attention_mask": 1, "mm_token_type_ids": 0}
        given = dict(inputs) | {
            key: torch.cat([inputs[key], (answer * 0 + more)[None]], dim=1)
            for key, more in longer.items()
            if key in inputs
        }
        labels = torch.cat([torch.full_like(inputs["input_ids"], -100), answer[None]], dim=1)
        losses.append(tower.model(**given, labels=labels).loss * len(answer))
    prompt = prompt_of(loaded, images)
    assert likelihood(tower, prompt, answers).log_probability == pytest.approx(
        -float(sum(losses)) / 8, 1e-3
    )

    values = token_values(tower, prompt, answers)
    best, step = values["grad-cam"].abs().argmax(), torch.zeros_like(prompt.image_values)
    step[best] = 0.001 * (prompt.image_values[best] - prompt.image_values.mean(dim=0))
    up, down = (
        likelihood(tower, prompt._replace(image_values=prompt.image_values + s), answers)[0]
        for s in (step, -step)
    )
    assert values["grad-cam"][best] == pytest.approx(float(up - down) / 0.002, 0.05)
    assert (values["grad-norm"] >= values["grad-cam"].abs()).all()
