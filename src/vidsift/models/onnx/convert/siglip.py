"""SigLIP's graphs: the patches, the vision blocks, the pooling head and the text tower."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vidsift.models.onnx.convert.encoder import Encoder, pixel_settings
from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.vocabulary import write_vocabulary

_TEXT_TOKENS = 64


def convert_siglip(published: Published, folder: Path) -> dict[str, Any]:
    config, pad = published.settings("config.json"), _write_tokenizer(published, folder)
    vision = Encoder(published, "vision_model", config.get("vision_config", {}))
    text = Encoder(published, "text_model", config.get("text_config", {}))
    _write_blocks(vision, Graph(folder, "blocks"))
    _write_head(vision, Graph(folder, "head"))
    return vision.write_patches(folder) | {
        "depth": vision.depth,
        "width": vision.width,
        "pixels": pixel_settings(published),
        "pad": pad,
        "text_tokens": _write_text(text, Graph(folder, "text")),
        "logit_scale": math.exp(published.tensor("logit_scale").item()),
        "logit_bias": published.tensor("logit_bias").item(),
        "signature": published.signature(
            "vision_model.embeddings.patch_embedding.weight",
            f"vision_model.encoder.layers.{vision.depth - 1}.mlp.fc2.weight",
            "vision_model.head.probe",
        ),
    }


def _write_tokenizer(published: Published, folder: Path) -> int:
    """Return the id of the padding."""
    tokenizer = published.settings("tokenizer.json")
    if tokenizer.get("model", {}).get("type") not in ("BPE", "WordLevel"):
        raise ValueError("it has no tokenizer.json of the kind that SigLIP 2 has")
    write_vocabulary(folder / "vocabulary.sqlite", tokenizer)
    pad = published.settings("tokenizer_config.json")["pad_token"]
    return int(tokenizer["model"]["vocab"][pad])


def _write_blocks(vision: Encoder, graph: Graph) -> None:
    """`runs` has a flag for each block, so that one graph can start and stop anywhere."""
    values, runs = graph.input("values"), graph.input("runs", np.bool_)
    for number in range(vision.depth):
        flag = graph.node("Gather", runs, graph.constant(number, np.int64))
        values = graph.only_if(flag, values, partial(vision.block, graph, number=number))
    graph.save(values)


def _write_head(vision: Encoder, graph: Graph) -> None:
    """Its one query is fixed, so tokens are pooled before they are projected, in float32."""
    heads, width = vision.heads, vision.width
    query, key, value = vision.tensor("head.attention.in_proj_weight").reshape(3, heads, -1, width)
    query_bias, _, value_bias = vision.tensor("head.attention.in_proj_bias").reshape(3, heads, -1)
    asked = (query @ vision.tensor("head.probe").ravel() + query_bias) / math.sqrt(width // heads)
    tokens = vision.norm(graph, graph.input("values"), "post_layernorm")
    scores = graph.node("MatMul", tokens, graph.constant(np.einsum("hd,hdw->wh", asked, key)))
    shares = graph.node("Softmax", graph.node("Transpose", scores, perm=[1, 0]))
    pooled = graph.reshape(graph.node("MatMul", shares, tokens), heads, 1, width)
    mixed = graph.reshape(graph.node("MatMul", pooled, graph.constant(value.mT)), 1, width)
    mixed = graph.node("Add", mixed, graph.constant(value_bias.ravel()))
    mixed = vision.float_linear(graph, mixed, "head.attention.out_proj")
    wide = vision.float_linear(graph, vision.norm(graph, mixed, "head.layernorm"), "head.mlp.fc1")
    narrow = vision.float_linear(graph, graph.fused("FastGelu", wide), "head.mlp.fc2")
    graph.save(graph.node("Add", mixed, narrow))


def _write_text(text: Encoder, graph: Graph) -> int:
    """Return the tokens of a text."""
    positions = text.tensor("embeddings.position_embedding.weight")[:_TEXT_TOKENS]
    values = graph.node("Add", graph.input("words"), graph.constant(positions))
    for number in range(text.depth):
        values = text.block(graph, values, number)
    last = graph.node("Gather", values, graph.constant([-1], np.int64))
    graph.save(text.float_linear(graph, text.norm(graph, last, "final_layer_norm"), "head"))
    return len(positions)
