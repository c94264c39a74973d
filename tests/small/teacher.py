"""Small random-weight models of the real classes, and a small data set."""

import json

import numpy as np
import pytest
import stamped
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = "<pad>", "<unk>", "a", "red", "green", "blue", "wall"


@pytest.fixture(scope="session")
def teacher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher")
    tower = {
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.SiglipConfig(
        text_config=tower | {"vocab_size": len(WORDS), "bos_token_id": None, "eos_token_id": None},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
    )
    torch.manual_seed(0)
    transformers.SiglipModel(config).save_pretrained(folder)
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    images = transformers.SiglipImageProcessor(size={"height": 32, "width": 32})
    transformers.SiglipProcessor(images, tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Every video shows the same six pictures in another order, so their ranking can be learnt."""
    folder, generator = tmp_path_factory.mktemp("dataset"), np.random.default_rng(0)
    shots = [
        Image.fromarray(generator.integers(256, size=(3, 4, 3), dtype=np.uint8)).resize((64, 48), 0)
        for _ in range(6)
    ]
    rows = []
    for number in range(8):
        order = generator.permutation(6)
        stamped.write(
            folder / f"{number}.mp4", picture=lambda n, order=order: shots[order[n // 10]]
        )
        rows.append({"video": f"{number}.mp4", "captions": ["A RED wall", "a green wall"]})
    rows += [
        {"video": "0.mp4", "start": 1, "end": 5, "captions": ["a red wall"]},
        {"video": "gone.mp4"},
    ]
    (folder / "clips.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "clips.jsonl"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Cut off the hub, and return a function that makes a model's folder in its cache."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def snapshot(name):
        root, commit = tmp_path / "hub" / f"models--{name.replace('/', '--')}", "0" * 40
        (root / "refs").mkdir(parents=True)
        (root / "refs/main").write_text(commit)
        (root / "snapshots" / commit).mkdir(parents=True)
        return root / "snapshots" / commit

    return snapshot
