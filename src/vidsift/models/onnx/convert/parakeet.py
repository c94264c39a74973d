"""Parakeet TDT, in the files and under the names that the onnx-asr library loads."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from vidsift.models.onnx.convert.fill import fill
from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.convert.products import write_for_gpu
from vidsift.models.onnx.published import Published

# What the exported graphs take for granted.
ENCODER_SIZES = {
    "hidden_size": 1024,
    "num_attention_heads": 8,
    "num_mel_bins": 128,
    "subsampling_factor": 8,
    "attention_bias": False,
    "convolution_bias": False,
    "scale_input": False,
}
_DECODER_SIZES: dict[str, Any] = {
    "num_decoder_layers": 2,
    "decoder_hidden_size": 640,
    "durations": [0, 1, 2, 3, 4],
}


def convert_parakeet(published: Published, folder: Path) -> dict[str, Any]:
    config = published.settings("config.json")
    encoder = config["encoder_config"]
    for found, sizes in ((encoder, ENCODER_SIZES), (config, _DECODER_SIZES)):
        for name, size in sizes.items():
            if found[name] != size:
                raise ValueError(f"its {name} is {found[name]}, not {size}")
    _write_vocabulary(published, folder / "vocab.txt", config["blank_token_id"])
    settings = {
        "model_type": "nemo-conformer-tdt",
        "features_size": encoder["num_mel_bins"],
        "subsampling_factor": encoder["subsampling_factor"],
        "max_tokens_per_step": config["max_symbols_per_step"],
    }
    (folder / "config.json").write_text(json.dumps(settings))
    for path in (
        _write_encoder(
            published, Graph(folder, "encoder-model.int8"), encoder["num_hidden_layers"]
        ),
        _write_decoder(published, Graph(folder, "decoder_joint-model.int8")),
    ):
        write_for_gpu(path, path.with_name(path.name.replace(".int8", "")))
    return {}


def _write_encoder(published: Published, graph: Graph, depth: int) -> Path:
    inputs = graph.input("audio_signal", shape=[None] * 3), graph.input("length", np.int64, [None])
    values, mask, positions, lengths = fill(
        graph, "parakeet_subsampling", published.under("encoder."), *inputs
    )
    for number in range(depth):
        weights = published.under(f"encoder.layers.{number}.")
        (values,) = fill(graph, "parakeet_layer", weights, values, mask, positions)
    (values,) = fill(graph, "parakeet_projector", published.under("encoder_projector."), values)
    graph.output("encoded_lengths", lengths, np.int64)
    return graph.save(values, "outputs")


def _write_decoder(published: Published, graph: Graph) -> Path:
    state = _DECODER_SIZES["num_decoder_layers"], 1, _DECODER_SIZES["decoder_hidden_size"]
    inputs = [graph.input("encoder_outputs"), graph.input("targets", np.int32)]
    inputs += [graph.input(f"input_states_{number}", shape=state) for number in (1, 2)]
    graph.input("target_length", np.int32)  # It is always 1.
    logits, *states = fill(graph, "parakeet_decoder", published.tensor, *inputs)
    for number, values in enumerate(states, 1):
        graph.output(f"output_states_{number}", values)
    return graph.save(logits, "outputs")


def _write_vocabulary(published: Published, path: Path, blank: int) -> None:
    ids = published.settings("tokenizer.json")["model"]["vocab"]
    pieces = {number: piece for piece, number in ids.items()} | {blank: "<blk>"}
    path.write_bytes("".join(f"{pieces[n]} {n}\n" for n in range(blank + 1)).encode())
