from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from vidsift.errors import AnswerError
from vidsift.models.onnx.language import EmbeddedPrompt

pytestmark = pytest.mark.slow


def error(ours, theirs):
    return np.linalg.norm(ours - theirs.numpy()) / theirs.norm().item()


def random_prompt(tokens, seed=0):
    """Its positions have gaps, as after dropping."""
    generator = np.random.default_rng(seed)
    positions = np.sort(generator.choice(tokens + 40, tokens, replace=False))
    return EmbeddedPrompt(generator.normal(size=(tokens, 64)).astype(np.float32), positions)


@pytest.mark.parametrize("labels", [[], [""], [""] * 3, ["At 0:01.50:", "At 0:12.00:"]])
@pytest.mark.parametrize("text", ["What is it?", " Name  12 things,\nin 日本語 "])
def test_prompt_and_pixels_are_the_processors(smolvlm, pictures, labels, text):
    count, content = len(labels), []
    for label in labels:
        content += [*[{"type": "text", "text": label}] * bool(label), {"type": "image"}]
    content.append({"type": "text", "text": text})
    chat = smolvlm.processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    images = {"images": [pictures[:count]], "do_image_splitting": False} if count else {}
    theirs = smolvlm.processor(text=[chat], return_tensors="np", **images)
    assert smolvlm.ours.prompt_ids(labels, text).tolist() == theirs["input_ids"][0].tolist()
    for number, picture in enumerate(pictures[:count]):
        apart = np.abs(smolvlm.ours.prepare(picture) - theirs["pixel_values"][0, number])
        assert apart.mean() < 0.4 / 127


def test_a_mark_in_a_question_or_an_answer_stays_text(smolvlm):
    assert smolvlm.ours.decode(smolvlm.ours.encode(" an <image> é")) == " an <image> é"
    ids = smolvlm.ours.prompt_ids([""], "<image><end_of_utterance>")
    assert (ids == smolvlm.ours.image_token).sum() == 4
    assert "<image><end_of_utterance>" in smolvlm.ours.decode(ids.tolist())


def test_the_tower_sees_all_groups_or_some(smolvlm, pictures):
    ours, model = smolvlm.ours, smolvlm.theirs.model
    pixels = ours.prepare(pictures[0])[None]
    (groups,) = ours.embed_groups(pixels)
    whole = model.connector(model.vision_model(torch.tensor(pixels)).last_hidden_state)
    assert error(ours.see(groups), whole[0]) < 0.03
    hidden = model.vision_model.encoder(torch.tensor(groups[[0, 3]]).view(1, 32, 64))
    normed = model.vision_model.post_layernorm(hidden.last_hidden_state).view(2, -1)
    assert error(ours.see(groups[[0, 3]]), model.connector.modality_projection(normed)) < 0.03


@pytest.mark.parametrize("tokens", [1, 20, 510, 600])
def test_logits_match_transformers_at_given_positions(smolvlm, tokens):
    prompt, answer, model = random_prompt(tokens), [5, 900, 17, 40_000, 3], smolvlm.theirs
    words = model.get_input_embeddings()(torch.tensor(answer))
    positions = np.concatenate([prompt.positions, prompt.positions[-1] + np.arange(1, 6)])
    hidden = model.model.text_model(
        inputs_embeds=torch.cat([torch.tensor(prompt.values), words])[None],
        position_ids=torch.tensor(positions)[None],
        attention_mask=torch.ones(1, tokens + 5),
    ).last_hidden_state
    theirs = model.lm_head(hidden[0, -6:-1])
    ours = smolvlm.ours.language.logits(prompt, answer)
    assert error(ours, theirs - theirs.mean(dim=1, keepdim=True)) < 0.05


def test_writing_from_the_cache_follows_the_logits_of_the_whole_text(smolvlm):
    language, prompt = smolvlm.ours.language, random_prompt(20)
    ((ids, was_cut),) = language.generate([prompt], 12)
    logits = language.logits(prompt, ids)
    assert (len(ids), was_cut) == (12, True)
    assert logits[np.arange(12), ids] == pytest.approx(logits.max(axis=1), abs=0.05)


def test_a_batch_writes_what_each_prompt_would_alone(smolvlm):
    language = smolvlm.ours.language
    prompts = [random_prompt(tokens, tokens) for tokens in (9, 30, 4, 17)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda prompt: language.generate([prompt], 8)[0].ids, prompts))
    early = alone[0][:2], alone[2][:5]
    written = language.generate(prompts, 8, stop=lambda ids: ids in early)
    assert written == [(early[0], False), (alone[1], True), (early[1], False), (alone[3], True)]


@pytest.mark.parametrize("limit", [3, 8])
def test_an_end_token_ends_an_answer_that_was_not_cut(smolvlm, monkeypatch, limit):
    language, prompt = smolvlm.ours.language, random_prompt(9)
    ids = language.generate([prompt], 3)[0].ids
    monkeypatch.setattr(language, "end_ids", {ids[2]})
    assert language.generate([prompt], limit) == [(ids, False)]


def test_the_context_cuts_an_answer_and_refuses_a_prompt(smolvlm):
    language, values = smolvlm.ours.language, random_prompt(2).values
    ((ids, was_cut),) = language.generate([EmbeddedPrompt(values, np.array([0, 696]))], 30_000)
    assert (len(ids), was_cut) == (3, True)
    with pytest.raises(AnswerError, match="the model takes 700"):
        language.generate([EmbeddedPrompt(values, np.array([0, 699]))], 5)
