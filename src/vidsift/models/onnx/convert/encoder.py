"""The transformer encoder that SigLIP's two towers and SmolVLM's tower have in common."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.convert.products import Factor, product, rotate_heads
from vidsift.models.onnx.published import Published

# A configuration leaves out what equals transformers' defaults.
_DEFAULTS: dict[str, Any] = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu_pytorch_tanh",
}
_ROTATION = 32


class Encoder:
    """Adds the layers whose weights lie under `prefix` to a graph, on (tokens, width) values."""

    def __init__(self, published: Published, prefix: str, config: dict[str, Any]) -> None:
        config = _DEFAULTS | config
        if config["hidden_act"] != _DEFAULTS["hidden_act"]:
            raise ValueError(f"its activation is {config['hidden_act']}")
        self._published, self._prefix = published, prefix
        self.depth: int = config["num_hidden_layers"]
        self.heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        self.width = len(self.tensor("encoder.layers.0.layer_norm1.bias"))

    def tensor(self, name: str) -> Any:
        return self._published.tensor(f"{self._prefix}.{name}")

    def norm(self, graph: Graph, values: str, name: str) -> str:
        gain, bias = (graph.constant(self.tensor(f"{name}.{part}")) for part in ("weight", "bias"))
        return graph.node("LayerNormalization", values, gain, bias, epsilon=self._epsilon)

    def float_linear(self, graph: Graph, values: str, name: str) -> str:
        weight, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        result = graph.node("MatMul", values, graph.constant(weight.reshape(len(weight), -1).T))
        return graph.node("Add", result, graph.constant(bias))

    def block(self, graph: Graph, values: str, number: int, keys: str | None = None) -> str:
        """`keys` lists the tokens that are attended to, each as often as it is to count."""
        name = f"encoder.layers.{number}"
        normed = self.norm(graph, values, f"{name}.layer_norm1")
        values = graph.node("Add", values, self._attention(graph, normed, name, keys))
        normed = self.norm(graph, values, f"{name}.layer_norm2")
        weight, bias = (self.tensor(f"{name}.mlp.fc1.{part}") for part in ("weight", "bias"))
        wide = Factor(graph, normed, self.width, _ROTATION, "LayerNormalization").times(
            weight, bias
        )
        wide = graph.fused("FastGelu", wide)
        narrow = Factor(graph, wide, 1, 1, "Gelu").times(self.tensor(f"{name}.mlp.fc2.weight"))
        narrow = graph.node("Add", narrow, graph.constant(self.tensor(f"{name}.mlp.fc2.bias")))
        return graph.node("Add", values, narrow)

    def write_patches(self, folder: Path) -> dict[str, Any]:
        """Write the graph that embeds patches, and return the sizes of a patch and a picture."""
        graph, name = Graph(folder, "patches"), "embeddings.patch_embedding"
        graph.save(self.float_linear(graph, graph.input("patches"), name))
        patch = self.tensor(f"{name}.weight").shape[-1]
        patches = round(len(self.tensor("embeddings.position_embedding.weight")) ** 0.5)
        return {"patch": patch, "side": patch * patches}

    def _attention(self, graph: Graph, normed: str, block: str, keys: str | None) -> str:
        def tensors(kind: str) -> list[Any]:
            parts = "q", "k", "v", "out"
            return [self.tensor(f"{block}.self_attn.{part}_proj.{kind}") for part in parts]

        query, key, value, output = tensors("weight")
        query_bias, _, value_bias, output_bias = tensors("bias")
        # The softmax ignores the keys' bias, and passes the values' bias on unchanged.
        output_bias = output_bias + output @ value_bias
        value, output = rotate_heads(value, output, self.width // self.heads)
        factor = Factor(graph, normed, self.width, _ROTATION, "LayerNormalization")
        parts = [factor.times(query, query_bias), factor.times(key), factor.times(value)]
        if keys:  # A bias would do the same, but ONNX Runtime's fast attention takes none.
            parts[1:] = [graph.node("Gather", part, keys) for part in parts[1:]]
        parts = [graph.reshape(part, 1, -1, self.width) for part in parts]
        mixed = graph.fused("MultiHeadAttention", *parts, num_heads=self.heads)
        result = product(graph, graph.reshape(mixed, -1, self.width), output)
        return graph.node("Add", result, graph.constant(output_bias))


def pixel_settings(published: Published) -> dict[str, Any]:
    # Newer folders keep the image processor's settings inside the processor's.
    nested = published.settings("processor_config.json").get("image_processor")
    settings = nested or published.settings("preprocessor_config.json")
    return {key: settings[key] for key in ("image_mean", "image_std", "rescale_factor", "resample")}
