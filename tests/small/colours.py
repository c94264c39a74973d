"""A tiny SigLIP whose weights are set by hand, so that it knows colours and needs no PyTorch."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

COLOURS = {"red": (1, -1, -1), "green": (-1, 1, -1), "blue": (-1, -1, 1), "yellow": (1, 1, -1)}
_PATCH, _PATCHES, _TEXT_TOKENS, _HIDDEN = 8, 2, 8, 32


def write_colour_model(folder, width=32, seed=0):
    """A picture's embedding is its mean colour, and a text's is the colour that it names."""
    generator, same = np.random.default_rng(seed), np.eye(width)
    axes = same[0:8:2] - same[1:8:2]  # red, green, blue and "other"; a layer norm keeps them
    weights = {"logit_scale": np.log([100.0]), "logit_bias": np.array([-96.0])}

    def faint(*shape):
        return generator.normal(0, 1e-6, shape)

    def layer(name, weight):
        weights[f"{name}.weight"], weights[f"{name}.bias"] = weight, np.zeros(len(weight))

    for tower, passed_on in (("vision_model", faint(width, width)), ("text_model", same)):
        block = f"{tower}.encoder.layers.0"
        for name, weight in {
            "layer_norm1": np.ones(width),
            "layer_norm2": np.ones(width),
            "self_attn.q_proj": faint(width, width),
            "self_attn.k_proj": faint(width, width),
            "self_attn.v_proj": same,
            "self_attn.out_proj": passed_on,
            "mlp.fc1": faint(_HIDDEN, width),
            "mlp.fc2": faint(width, _HIDDEN),
        }.items():
            layer(f"{block}.{name}", weight)
    means = axes[:3].T[:, :, None, None] * np.ones((_PATCH, _PATCH)) / _PATCH**2
    for name, weight in {
        "vision_model.embeddings.patch_embedding": means,
        "vision_model.post_layernorm": np.ones(width),
        "vision_model.head.attention.out_proj": same,
        "vision_model.head.layernorm": np.ones(width),
        "vision_model.head.mlp.fc1": faint(_HIDDEN, width),
        "vision_model.head.mlp.fc2": faint(width, _HIDDEN),
        "text_model.final_layer_norm": np.ones(width),
        "text_model.head": same,
    }.items():
        layer(name, weight)
    words = [np.zeros(width), axes[3], *np.array(list(COLOURS.values())) @ axes[:3]]
    weights |= {
        "vision_model.embeddings.position_embedding.weight": faint(_PATCHES**2, width),
        "vision_model.head.probe": faint(1, 1, width),
        "vision_model.head.attention.in_proj_weight": np.vstack([faint(2 * width, width), same]),
        "vision_model.head.attention.in_proj_bias": np.zeros(3 * width),
        "text_model.embeddings.token_embedding.weight": np.array(words),
        "text_model.embeddings.position_embedding.weight": np.zeros((_TEXT_TOKENS, width)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    arrays = {name: np.ascontiguousarray(each, np.float32) for name, each in weights.items()}
    save_file(arrays, folder / "model.safetensors")

    vocabulary = {word: n for n, word in enumerate(["<pad>", "<unk>", *COLOURS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    tower = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": width}
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "rescale_factor": 1 / 255}
    for name, content in {
        "config": {"model_type": "siglip", "vision_config": tower, "text_config": tower},
        "preprocessor_config": pixels | {"resample": 2},
        "tokenizer_config": {"pad_token": "<pad>"},
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder
