"""Export the parts of each architecture from transformers to ONNX, without their weights.

Usage: python scripts/export_graphs.py [NAME...]

A part is one layer, or what comes before or after the layers. Its weights become inputs, under the
names that checkpoints give them. `vidsift.models.onnx.convert.fill` copies it into a model's graph,
once for each layer, so the files are small and serve checkpoints of any depth.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import onnx
import onnxscript.optimizer
import torch
import transformers
from torch import Tensor, nn
from torch.onnx.ops import symbolic
from transformers.models.bert import modeling_bert
from transformers.models.parakeet import modeling_parakeet
from transformers.models.siglip import modeling_siglip

from vidsift.models.onnx.convert.fill import EXPORTED
from vidsift.models.onnx.convert.graph import OPSET
from vidsift.models.onnx.convert.parakeet import ENCODER_SIZES
from vidsift.training.export import without_notes

# A module, how to call it, and an example of each input with the axes whose length is free.
Part = tuple[nn.Module, Callable[..., object], list[tuple[Tensor, tuple[int, ...]]]]
# Only Parakeet's parts name a size, so any will do for the others.
_ANY_SIZES = {"hidden_size": 8, "intermediate_size": 16, "num_attention_heads": 2, "vocab_size": 8}
_BERT = transformers.BertConfig(**_ANY_SIZES)


def linear(values: Tensor, weight: Tensor, bias: Tensor | None = None, **options: int) -> Tensor:
    """Leave a product as one node, which is put in 8 bits when its weight is known."""
    inputs = [values, weight] if bias is None else [values, weight, bias]
    shape = *values.shape[:-1], len(weight)
    return symbolic("vidsift::Linear", inputs, {"rank": values.ndim} | options, **_typed(shape))


def fused(kind: str, *inputs: Tensor, **attributes: int) -> Tensor:
    """One of ONNX Runtime's own operators. They are faster, and name no width."""
    return symbolic(f"com.microsoft::{kind}", inputs, attributes, **_typed(inputs[0].shape))


def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return fused("MultiHeadAttention", query[None], key[None], value[None], num_heads=1).squeeze(0)


def _typed(shape: tuple[int, ...]) -> dict[str, object]:
    return {"dtype": torch.float32, "shape": shape, "version": 1}


def bert_embeddings() -> Part:
    def call(module, words, types, positions):
        return module(inputs_embeds=words[None], token_type_ids=types, position_ids=positions)[0]

    numbers = [(torch.zeros(5, dtype=torch.int64), (0,)) for _ in range(2)]
    return (
        modeling_bert.BertEmbeddings(_BERT),
        call,
        [(torch.zeros(5, 8), (0,)), *numbers],
    )


def bert_layer() -> Part:
    def call(layer, values):
        own = layer.attention.self
        mixed = attention(own.query(values), own.key(values), own.value(values))
        values = layer.attention.output(mixed, values)
        return layer.output(fused("Gelu", layer.intermediate.dense(values)), values)

    return (
        modeling_bert.BertLayer(_BERT),
        call,
        [(torch.zeros(5, 8), (0,))],
    )


def siglip_layer() -> Part:
    """`convert.encoder` folds the values' bias and the output's rotation into the weights."""

    def call(layer, values, keys=None):
        own, normed = layer.self_attn, layer.layer_norm1(values)
        query = own.q_proj(normed)
        key, value = (linear(normed, each.weight) for each in (own.k_proj, own.v_proj))
        if keys is not None:  # A bias would do the same, but the fast attention takes none.
            key, value = key.index_select(0, keys), value.index_select(0, keys)
        mixed = attention(query, key, value)
        values = values + linear(mixed, own.out_proj.weight, own.out_proj.bias, rotation=1)
        return values + layer.mlp.fc2(fused("FastGelu", layer.mlp.fc1(layer.layer_norm2(values))))

    layer = modeling_siglip.SiglipEncoderLayer(transformers.SiglipVisionConfig(**_ANY_SIZES))
    return layer, call, [(torch.zeros(5, 8), (0,))]


def smolvlm_layer() -> Part:
    """SigLIP's layer, with a list of the tokens that are attended to."""
    layer, call, inputs = siglip_layer()
    return layer, call, [*inputs, (torch.zeros(3, dtype=torch.int64), (0,))]


def _parakeet() -> transformers.ParakeetForTDT:
    encoder = ENCODER_SIZES | {"num_hidden_layers": 1}
    config = transformers.ParakeetTDTConfig(encoder_config=encoder, attn_implementation="eager")
    return transformers.ParakeetForTDT(config)


def parakeet_subsampling() -> Part:
    def call(encoder, features, lengths):
        is_sound = torch.arange(features.shape[2]) < lengths[:, None]
        values = encoder.subsampling(features.mT, is_sound)
        is_sound = encoder._get_output_attention_mask(is_sound, values.shape[1])
        pairs = is_sound[:, None, None] & is_sound[:, None, :, None]
        return values, pairs, encoder.encode_positions(values), is_sound.sum(-1)

    inputs = [(torch.zeros(2, 128, 100), (0, 2)), (torch.tensor([100, 50]), (0,))]
    return _parakeet().encoder, call, inputs


class _Pointwise(nn.Module):
    """A convolution over one step is a product, which can be put in 8 bits."""

    def __init__(self, convolution: nn.Conv1d) -> None:
        super().__init__()
        self.weight = convolution.weight

    def forward(self, values: Tensor) -> Tensor:
        return linear(values.mT, self.weight).mT


def parakeet_layer() -> Part:
    layer: modeling_parakeet.ParakeetEncoderBlock = _parakeet().encoder.layers[0]
    layer.conv.pointwise_conv1 = _Pointwise(layer.conv.pointwise_conv1)
    layer.conv.pointwise_conv2 = _Pointwise(layer.conv.pointwise_conv2)
    inputs = [
        (torch.zeros(2, 7, 1024), (0, 1)),
        (torch.ones(2, 1, 7, 7, dtype=torch.bool), (0, 2, 3)),
        (torch.zeros(2, 13, 1024), (0, 1)),
    ]
    return layer, lambda layer, *inputs: layer(*inputs), inputs


def parakeet_projector() -> Part:
    def call(projector, values):
        return projector(values).mT

    return _parakeet().encoder_projector, call, [(torch.zeros(2, 7, 1024), (0, 1))]


def parakeet_decoder() -> Part:
    """One step of the transducer. The LSTM is spelled out, as ONNX's own takes no 8-bit weights."""

    def call(model, encoded, token, hidden, cell):
        values, states = model.decoder.embedding(token[:, 0]), []
        for number, weights in enumerate(model.decoder.lstm.all_weights):
            gates = linear(values, *weights[::2]) + linear(hidden[number], *weights[1::2])
            admit, keep, new, show = gates.chunk(4, dim=1)
            kept = keep.sigmoid() * cell[number] + admit.sigmoid() * new.tanh()
            values = show.sigmoid() * kept.tanh()
            states.append((values, kept))
        logits = model.joint(model.decoder.decoder_projector(values), encoded[..., 0])
        return logits, *map(torch.stack, zip(*states, strict=True))

    inputs = [torch.zeros(1, 640, 1), torch.zeros(1, 1, dtype=torch.int64)]
    inputs += [torch.zeros(2, 1, 640) for _ in range(2)]
    return _parakeet(), call, [(example, ()) for example in inputs]


PARTS = (
    *(bert_embeddings, bert_layer),
    *(siglip_layer, smolvlm_layer),
    *(parakeet_subsampling, parakeet_layer, parakeet_projector, parakeet_decoder),
)


def export(part: Part) -> bytes:
    module, call, inputs = part

    class Called(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.part = module

        def forward(self, *inputs: Tensor) -> object:
            return call(self.part, *inputs)

    free = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in inputs)
    with patch.object(nn.Linear, "forward", lambda self, x: linear(x, self.weight, self.bias)):
        model = torch.onnx.export(
            Called().eval(),
            tuple(example for example, _ in inputs),
            dynamic_shapes=(free,),
            opset_version=OPSET,
            optimize=False,  # It would fold the weights into new constants.
            verbose=False,
        ).model
    weights = [f"part.{name}" for name in module.state_dict()]
    for name in filter(model.graph.initializers.__contains__, weights):
        weight = model.graph.initializers.pop(name)
        weight.const_value, weight.name = None, name.removeprefix("part.")
        if weight.uses():
            model.graph.inputs.append(weight)
    proto: onnx.ModelProto = onnxscript.ir.to_proto(onnxscript.optimizer.optimize(model))
    proto.graph.ClearField("value_info")
    return without_notes(proto)


if __name__ == "__main__":
    for make in PARTS:
        if make.__name__ in sys.argv[1:] or not sys.argv[1:]:
            size = Path(EXPORTED, f"{make.__name__}.onnx").write_bytes(export(make()))
            print(f"{make.__name__}: {size:,} bytes")
