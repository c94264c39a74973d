"""The transformer encoder that SigLIP's two towers and SmolVLM's tower have in common."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vidsift.models.onnx import Floats
from vidsift.models.onnx.convert.fill import fill
from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.convert.products import float_product, rotate_heads
from vidsift.models.onnx.published import Published

# A configuration leaves out what equals transformers' defaults.
_DEFAULTS: dict[str, Any] = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu_pytorch_tanh",
}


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
        return float_product(graph, values, weight.reshape(len(weight), -1), bias)

    def block(self, graph: Graph, values: str, number: int, keys: str | None = None) -> str:
        """`keys` lists the tokens that are attended to, each as often as it is to count."""
        published = self._published.under(f"{self._prefix}.encoder.layers.{number}.")
        names = "self_attn.v_proj.weight", "self_attn.out_proj.weight", "self_attn.out_proj.bias"
        value, output, bias = map(published, names)
        # The softmax ignores the keys' bias, and passes the values' bias on unchanged.
        bias = bias + output @ published("self_attn.v_proj.bias")
        rotated = rotate_heads(value, output, self.width // self.heads)
        folded = dict(zip(names, (*rotated, bias), strict=True))

        def weights(name: str) -> Floats:
            return folded[name] if name in folded else published(name)

        part, inputs = ("smolvlm_layer", [values, keys]) if keys else ("siglip_layer", [values])
        return fill(graph, part, weights, *inputs, num_heads=self.heads, epsilon=self._epsilon)[0]

    def write_patches(self, folder: Path) -> dict[str, Any]:
        """Write the graph that embeds patches, and return the sizes of a patch and a picture."""
        graph, name = Graph(folder, "patches"), "embeddings.patch_embedding"
        graph.save(self.float_linear(graph, graph.input("patches"), name))
        patch = self.tensor(f"{name}.weight").shape[-1]
        patches = round(len(self.tensor("embeddings.position_embedding.weight")) ** 0.5)
        return {"patch": patch, "side": patch * patches}


def pixel_settings(published: Published) -> dict[str, Any]:
    # Newer folders keep the image processor's settings inside the processor's.
    nested = published.settings("processor_config.json").get("image_processor")
    settings = nested or published.settings("preprocessor_config.json")
    return {key: settings[key] for key in ("image_mean", "image_std", "rescale_factor", "resample")}
