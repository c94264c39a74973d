"""The graph of SmolVLM's language model, which reads a prompt and writes a token alike."""

from __future__ import annotations

from typing import Any

import numpy as np

from vidsift.models.onnx import Floats
from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.convert.products import product, rotate_heads
from vidsift.models.onnx.published import Published

_ROTATION = 64


class Llama:
    """Values are (tokens, width), a row's tokens together; `positions` is (rows, tokens)."""

    def __init__(self, published: Published, config: dict[str, Any], graph: Graph) -> None:
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        unusual = rope.get("rope_type", "default") != "default"
        unusual |= config.get("hidden_act", "silu") != "silu"
        unusual |= bool(config.get("attention_bias") or config.get("mlp_bias"))
        if config["model_type"] != "llama" or unusual:
            raise ValueError("its language model is not a plain Llama")
        self._published, self._config, self._graph = published, config, graph
        self._heads = config.get("num_attention_heads", 32)
        self._shared_heads = config.get("num_key_value_heads") or self._heads
        self._head_width = config.get("head_dim") or config["hidden_size"] // self._heads
        self._context = config["max_position_embeddings"]
        theta = rope.get("rope_theta") or config.get("rope_theta", 10_000)
        rates = float(theta) ** -(np.arange(0, self._head_width, 2) / self._head_width)
        angles = np.outer(np.arange(self._context), rates)
        self._positions = graph.input("positions", np.int64)
        self._turns = graph.constant(np.cos(angles)), graph.constant(np.sin(angles))
        self._lengths = graph.input("last", np.int32), graph.input("longest", np.int32)
        rows = graph.node("Shape", self._positions)
        self._by_row = graph.node("Concat", rows, graph.constant([-1], np.int64), axis=0)

    def write(self) -> dict[str, Any]:
        graph, layers = self._graph, self._config["num_hidden_layers"]
        values = graph.input("values")
        for number in range(layers):
            values = graph.node("Add", values, self._attention(values, number))
            if number == layers - 1:  # no token looks at another from here on
                values = graph.node("Gather", values, graph.input("wanted", np.int64))
            values = graph.node("Add", values, self._feed_forward(values, number))
        head = self._published.tensor("lm_head.weight")
        # What all words have in common changes no probability, and would use up the 8 bits.
        head = head - head.mean(axis=0)
        graph.save(product(graph, self._norm(values, "norm"), head, rotation=_ROTATION))
        cache = [layers, self._shared_heads, self._head_width]
        return {"cache": cache, "context": self._context, "vocabulary": len(head)}

    def _weight(self, name: str) -> Floats:
        return self._published.tensor(f"model.text_model.{name}.weight")

    def _norm(self, values: str, name: str) -> str:
        gain, epsilon = self._graph.constant(self._weight(name)), self._config["rms_norm_eps"]
        return self._graph.node("SimplifiedLayerNormalization", values, gain, epsilon=epsilon)

    def _attention(self, values: str, number: int) -> str:
        graph, layer = self._graph, f"layers.{number}"
        query, key, value, output = (self._weight(f"{layer}.self_attn.{n}_proj") for n in "qkvo")
        value, output = rotate_heads(value, output, self._head_width)
        normed = self._norm(values, f"{layer}.input_layernorm")
        joined = product(graph, normed, np.concatenate([query, key, value]), rotation=_ROTATION)
        joined = graph.node("Reshape", joined, self._by_row)
        *turning, unturned = graph.split(joined, len(query), len(key), len(value))
        turned = [graph.fused("RotaryEmbedding", n, self._positions, *self._turns) for n in turning]
        slots = 2 * number, 2 * number + 1
        mixed = graph.fused(
            "GroupQueryAttention",
            *turned,
            unturned,
            *(graph.input(f"past{slot}") for slot in slots),
            *self._lengths,
            also=tuple(graph.output(f"present{slot}") for slot in slots),
            num_heads=self._heads,
            kv_num_heads=self._shared_heads,
        )
        return product(graph, graph.reshape(mixed, -1, len(query)), output)

    def _feed_forward(self, values: str, number: int) -> str:
        graph, layer = self._graph, f"layers.{number}"
        gate, up, down = (self._weight(f"{layer}.mlp.{n}_proj") for n in ("gate", "up", "down"))
        normed = self._norm(values, f"{layer}.post_attention_layernorm")
        joined = product(graph, normed, np.concatenate([gate, up]), rotation=_ROTATION)
        gates, wide = graph.split(joined, len(gate), len(up))
        gates = graph.fused("QuickGelu", gates, alpha=1.0)  # with this alpha it is SiLU
        return product(graph, graph.node("Mul", gates, wide), down, rotation=_ROTATION)
