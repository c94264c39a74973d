"""BERT and RoBERTa, as sentence encoders."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from vidsift.models.onnx.convert.fill import fill
from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.vocabulary import write_unigram

_POOLINGS = "pooling_mode_mean_tokens", "pooling_mode_cls_token"


def convert_bert(published: Published, folder: Path) -> dict[str, Any]:
    config = published.settings("config.json")
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute"}
    if unusual := [name for name, value in usual.items() if config.get(name, value) != value]:
        raise ValueError(f"its {unusual[0]} is {config[unusual[0]]}")
    (architecture, *_) = config["architectures"]
    if not architecture.endswith("Model"):
        raise ValueError(f"it is a {architecture}, and no sentence encoder")
    sizes = {"num_heads": config["num_attention_heads"], "epsilon": config["layer_norm_eps"]}

    graph = Graph(folder, "encoder")
    inputs = graph.input("words"), *(graph.input(name, np.int64) for name in ("types", "positions"))
    weights = published.under("embeddings.")
    (values,) = fill(graph, "bert_embeddings", weights, *inputs, **sizes)
    for number in range(config["num_hidden_layers"]):
        weights = published.under(f"encoder.layer.{number}.")
        (values,) = fill(graph, "bert_layer", weights, values, has_outliers=True, **sizes)
    graph.save(values)

    first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    most_tokens = config["max_position_embeddings"] - first_position
    trained_on = published.settings("sentence_bert_config.json").get("max_seq_length")
    return {
        "table": "embeddings.word_embeddings.weight",
        "width": config["hidden_size"],
        "first_position": first_position,
        "max_tokens": min(trained_on or most_tokens, most_tokens),
        "pools_first": _pools_first_token(published),
        "tokenizer": _write_tokenizer(published, folder),
    }


def _write_tokenizer(published: Published, folder: Path) -> str:
    """Return the file's name. The multilingual models' vocabulary is too large to load whole."""
    tokenizer = published.settings("tokenizer.json")
    model = tokenizer["model"]
    is_plain = model.get("type") == "Unigram" and not model.get("byte_fallback")
    has_steps = tokenizer["normalizer"] and tokenizer["pre_tokenizer"]
    if is_plain and has_steps and all(token["special"] for token in tokenizer["added_tokens"]):
        write_unigram(folder / "vocabulary.sqlite", tokenizer)
        return "vocabulary.sqlite"
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"padding": None}))
    return "tokenizer.json"


def _pools_first_token(published: Published) -> bool:
    """Read sentence-transformers' settings. Without any, that library takes the mean."""
    if any(published.folder.glob("*_Dense")):
        raise ValueError("it has a dense layer after its pooling")
    settings = published.settings("1_Pooling/config.json")
    if not settings and (published.folder / "modules.json").exists():
        raise ValueError("it lacks 1_Pooling/config.json")
    modes = [name for name, is_on in settings.items() if name.startswith("pooling_mode_") and is_on]
    if len(modes) > 1 or not set(modes) <= set(_POOLINGS):
        raise ValueError(f"its pooling is {' and '.join(modes)}")
    return modes == [_POOLINGS[1]]
