"""Random weights have no huge activations, so only the real ones show whether 8 bits are enough."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageDraw

from vidsift.models import SHIPPED_TOKENS, SIGLIP_BASE, SMOLVLM_SMALL
from vidsift.models.hub import fetch_transformers_model
from vidsift.models.onnx.siglip import OnnxSiglip
from vidsift.models.onnx.smolvlm import OnnxSmolVlm

pytestmark = pytest.mark.slow


@pytest.fixture
def circle():
    image = Image.new("RGB", (320, 320), "white")
    ImageDraw.Draw(image).ellipse((60, 60, 260, 260), "red")
    return image


def shipped_signature():
    manifest = json.loads((SHIPPED_TOKENS / "selector.json").read_bytes())
    return manifest["backbone"]["signature"]


def test_siglip_stays_close_to_float32(circle):
    folder = fetch_transformers_model(SIGLIP_BASE)
    ours, theirs = OnnxSiglip(folder), transformers.AutoModel.from_pretrained(folder)
    with Image.open(Path(__file__).parents[3] / "docs/tokens.jpg") as footage:
        pixels = np.stack([ours.prepare(circle), ours.prepare(footage)])
    texts = ["a red circle", "A Cat  in 東京 🙂\0"]
    with torch.inference_mode():
        exact = theirs(torch.tensor(ours.tokenize(texts)), torch.tensor(pixels))
    image, words = ours.embed_pixels(pixels), ours.embed_texts(texts)
    flat, filmed = np.vecdot(image, exact.image_embeds.numpy())
    assert filmed > 0.99
    assert flat > 0.98  # Large areas of one colour lose the most in 8 bits.
    assert np.vecdot(words, exact.text_embeds.numpy()).min() > 0.995
    assert image[0] @ words[0] > image[0] @ words[1] + 0.05
    assert ours.signature == shipped_signature()


def test_smolvlm_names_what_it_sees(circle):
    model = OnnxSmolVlm(fetch_transformers_model(SMOLVLM_SMALL))
    seen = model.see(model.embed_groups(model.prepare(circle)[None])[0])
    prompt = model.embed_prompt(model.prompt_ids([""], "What colour is the circle?"), seen)
    (written,) = model.language.generate([prompt], 20)
    assert "red" in model.decode(written.ids).lower()
    assert written.ids[-1] in model.language.end_ids
