"""Whisper, from a publisher's weights to CTranslate2's format in 8 bits.

CTranslate2's own converter needs PyTorch, but the specification that it fills takes NumPy arrays.
"""

from __future__ import annotations

import shutil
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from vidsift.errors import ModelError, needs_extra
from vidsift.models.hub import fetch
from vidsift.models.onnx import Floats
from vidsift.models.onnx.published import Published

_TOKENIZER = "tokenizer.json"
# Fine-tuned models are often saved without that file. The vocabulary's size tells whose they use.
_TOKENIZER_OWNERS = {
    51864: "openai/whisper-base.en",
    51865: "openai/whisper-base",
    51866: "openai/whisper-large-v3",
}
_SECONDS_A_TIME_TOKEN = 0.02


def convert_whisper(published: Published, target: Path) -> dict[str, Any]:
    with needs_extra("words", "recognising speech"):
        from ctranslate2.specs import WhisperSpec

    config = published.settings("config.json")
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    _set_weights(spec, published)

    shutil.copyfile(_tokenizer_file(published.folder, config["vocab_size"]), target / _TOKENIZER)
    tokens = _vocabulary(target / _TOKENIZER, config["vocab_size"])
    spec.register_vocabulary(tokens)
    generation = config | published.settings("generation_config.json")
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    languages = range(tokens.index("<|startoftranscript|>") + 1, tokens.index("<|translate|>"))
    spec.config.lang_ids = list(languages)
    # These heads' attention times the words. A distilled model may list its teacher's.
    listed = generation.get("alignment_heads") or []
    fits = listed and all(layer < layers and head < heads for layer, head in listed)
    upper_half = list(product(range(layers // 2, layers), range(heads)))
    spec.config.alignment_heads = listed if fits else upper_half

    spec.validate()
    spec.optimize()
    spec.save(str(target))
    (target / "preprocessor_config.json").write_text(
        f'{{"feature_size": {config["num_mel_bins"]:d}}}'
    )
    return {}


def _set_matrix(layer: Any, matrix: Floats) -> None:
    """CTranslate2 would round at the end, when all matrices are in memory in 32 bits."""
    peaks = np.abs(matrix).max(axis=1)
    layer.weight_scale = 127 / np.where(peaks > 0, peaks, np.float32(127))
    layer.weight = np.rint(matrix * layer.weight_scale[:, None]).astype(np.int8)


def _set_weights(spec: Any, published: Published) -> None:
    def weights(layer: Any, name: str) -> None:
        _set_matrix(layer, published.tensor(f"{name}.weight"))
        layer.bias = published.tensor(f"{name}.bias")

    def norm(layer: Any, name: str) -> None:
        layer.gamma = published.tensor(f"{name}.weight")
        layer.beta = published.tensor(f"{name}.bias")

    def attention(block: Any, name: str, fused: tuple[str, ...]) -> None:
        """`fused` groups the query, key and value as CTranslate2 multiplies them."""
        matrices = {part: published.tensor(f"{name}.{part}_proj.weight") for part in "qkv"}
        biases = {part: published.tensor(f"{name}.{part}_proj.bias") for part in "qv"}
        biases["k"] = np.zeros_like(biases["v"])
        for linear, parts in zip(block.linear[:-1], fused, strict=True):
            _set_matrix(linear, np.concatenate([matrices[part] for part in parts]))
            linear.bias = np.concatenate([biases[part] for part in parts])
        weights(block.linear[-1], f"{name}.out_proj")
        norm(block.layer_norm, f"{name}_layer_norm")

    for half, prefix in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        half.position_encodings.encodings = published.tensor(f"{prefix}.embed_positions.weight")
        norm(half.layer_norm, f"{prefix}.layer_norm")
        for number, layer in enumerate(half.layer):
            name = f"{prefix}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", ("qkv",))
            if half is spec.decoder:
                attention(layer.attention, f"{name}.encoder_attn", ("q", "kv"))
            weights(layer.ffn.linear_0, f"{name}.fc1")
            weights(layer.ffn.linear_1, f"{name}.fc2")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
    for name in "conv1", "conv2":
        convolution = getattr(spec.encoder, name)
        convolution.weight = published.tensor(f"model.encoder.{name}.weight")
        convolution.bias = published.tensor(f"model.encoder.{name}.bias")
    table = published.tensor("model.decoder.embed_tokens.weight")
    _set_matrix(spec.decoder.embeddings, table)
    _set_matrix(spec.decoder.projection, table)


def _tokenizer_file(folder: Path, size: int) -> Path:
    if (folder / _TOKENIZER).exists():
        return folder / _TOKENIZER
    if size not in _TOKENIZER_OWNERS:
        raise ModelError(f"{folder} has no {_TOKENIZER}", "unknown_model")
    return fetch(_TOKENIZER_OWNERS[size], [_TOKENIZER], required=[_TOKENIZER]) / _TOKENIZER


def _vocabulary(tokenizer_file: Path, size: int) -> list[str]:
    """Older tokenizers leave out the tokens for times, which come last."""
    from tokenizers import Tokenizer

    try:
        ids = Tokenizer.from_file(str(tokenizer_file)).get_vocab()
    except Exception as error:  # the library raises nothing narrower
        raise ValueError(f"its {_TOKENIZER} is damaged: {error}") from None
    tokens = sorted(ids, key=ids.__getitem__)[:size]
    return tokens + [f"<|{n * _SECONDS_A_TIME_TOKEN:.2f}|>" for n in range(size - len(tokens))]
