"""SmolVLM's graphs: the patches, the tower, the connector and the language model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from vidsift.models.onnx.convert.encoder import Encoder, pixel_settings
from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.convert.llama import Llama
from vidsift.models.onnx.convert.products import product
from vidsift.models.onnx.published import Published

_TOWER, _CONNECTOR = "model.vision_model", "model.connector.modality_projection.proj.weight"


def convert_smolvlm(published: Published, folder: Path) -> dict[str, Any]:
    config = published.settings("config.json")
    _write_tokenizer(published, folder)
    tower = Encoder(published, _TOWER, {"num_attention_heads": 16} | config["vision_config"])
    _write_tower(tower, Graph(folder, "tower"))
    _write_connector(tower, published, Graph(folder, "connector"))
    language = Llama(published, config["text_config"], Graph(folder, "language")).write()
    generation = published.settings("generation_config.json") or config["text_config"]
    ends = generation.get("eos_token_id")
    return {
        **tower.write_patches(folder),
        **language,
        "end_ids": ends if isinstance(ends, list) else [] if ends is None else [ends],
        "merge": config["scale_factor"],
        "image_token": config["image_token_id"],
        "pixels": pixel_settings(published),
        "signature": published.signature(
            f"{_TOWER}.embeddings.patch_embedding.weight",
            f"{_TOWER}.encoder.layers.{tower.depth - 1}.mlp.fc2.weight",
            _CONNECTOR,
        ),
    }


def _write_tokenizer(published: Published, folder: Path) -> None:
    try:
        tokenizer = Tokenizer.from_file(str(published.folder / "tokenizer.json"))
    except Exception as error:  # the library raises no narrower class
        raise ValueError(f"its tokenizer.json cannot be read: {error}") from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    (folder / "tokenizer.json").write_bytes(tokenizer.to_str().encode())


def _write_tower(tower: Encoder, graph: Graph) -> None:
    values, keys = graph.input("values"), graph.input("keys", np.int64)
    for number in range(tower.depth):
        values = tower.block(graph, values, number, keys)
    graph.save(values)


def _write_connector(tower: Encoder, published: Published, graph: Graph) -> None:
    normed, weight = (
        tower.norm(graph, graph.input("values"), "post_layernorm"),
        published.tensor(_CONNECTOR),
    )
    # A group's patches lie side by side, which is all that the pixel shuffle would arrange.
    graph.save(product(graph, graph.reshape(normed, -1, weight.shape[1]), weight, rotation=128))
