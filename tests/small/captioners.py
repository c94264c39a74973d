"""Small random-weight models of the classes of the paper's checkpoints."""

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from vidsift.models import SMOLVLM_SMALL
from vidsift.models.hub import fetch_transformers_model

MARKS = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>"]
MARKS += ["<|image_pad|>", "<|video_pad|>", "<pad>"]
TEMPLATE = (
    "<|im_start|>user {% for part in messages[0].content %}{% if part.type == 'image' %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}{% endfor %}"
    "<|im_end|><|im_start|>assistant {% if enable_thinking is not false %}think{% endif %}"
)
TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": 64}
TEXT |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.5}
TOWER = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}


def qwen(folder, family, first_layer="linear_attention"):
    # Qwen3.5's tokenizer spells, and drops a letter that it lacks.
    words = [*MARKS, "unknown", "think", *"redwal", *(f"w{n}" for n in range(49))]
    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "unknown"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", extra_special_tokens=MARKS[:-1]
    )
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
    text = TEXT | {"rope_parameters": rope, "bos_token_id": None, "eos_token_id": None}
    ids = {
        "vision_start_token_id": 2,
        "vision_end_token_id": 3,
        "image_token_id": 4,
        "video_token_id": 5,
    }
    tower, patch = TOWER | {"out_hidden_size": 32, "initializer_range": 0.2}, 14
    if family == "Qwen3_5":
        text |= {"head_dim": 64, "layer_types": [first_layer, "full_attention"]}
        text |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
        patch = 16
    else:
        tower |= {"fullatt_block_indexes": [1]}
    config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=tower, **ids)
    torch.manual_seed(0)
    model = getattr(transformers, f"{family}ForConditionalGeneration")(config)
    model.generation_config.update(
        do_sample=True, temperature=5.0, repetition_penalty=1.05, pad_token_id=6
    )
    model.save_pretrained(folder)
    images = transformers.Qwen2VLImageProcessor(patch_size=patch)
    if family == "Qwen3_5":
        kind, video = transformers.Qwen3VLProcessor, transformers.Qwen3VLVideoProcessor()
    else:
        kind, video = transformers.Qwen2_5_VLProcessor, transformers.Qwen2VLVideoProcessor()
    kind(images, tokenizer, video, chat_template=TEMPLATE).save_pretrained(folder)


def smolvlm(folder, family="SmolVLM", groups=2):
    real = fetch_transformers_model(SMOLVLM_SMALL)
    config = transformers.AutoConfig.from_pretrained(real)
    config.text_config.update(TEXT | {"vocab_size": config.text_config.vocab_size, "head_dim": 16})
    config.vision_config.update(
        {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    )
    config.vision_config.update({"num_attention_heads": 2, "image_size": 64 * groups})
    config.vision_config.initializer_range = config.initializer_range = 0.2
    if family == "Idefics3":  # the class of the first SmolVLM
        parts = {key: getattr(config, key) for key in ("scale_factor", "image_token_id")}
        tower = {k: v for k, v in config.vision_config.to_dict().items() if k != "model_type"}
        config = transformers.Idefics3Config(
            text_config=config.text_config, vision_config=tower, **parts
        )
    torch.manual_seed(0)
    getattr(transformers, f"{family}ForConditionalGeneration")(config).save_pretrained(folder)
    processor = transformers.AutoProcessor.from_pretrained(real, image_seq_len=groups**2)
    processor.image_processor.max_image_size = {"longest_edge": 64 * groups}
    processor.image_processor.size = transformers.image_utils.SizeDict(longest_edge=256)
    processor.save_pretrained(folder)


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkpoints")
    qwen(root / "Qwen2.5-VL-3B-Instruct", "Qwen2_5_VL")
    qwen(root / "Qwen2.5-VL-7B-Instruct", "Qwen2_5_VL")
    qwen(root / "Qwen3.5-4B", "Qwen3_5")
    qwen(root / "Qwen3.5-without-recurrence", "Qwen3_5", "full_attention")
    smolvlm(root / "SmolVLM2-2.2B-Instruct")
    smolvlm(root / "SmolVLM-256M-Instruct", "Idefics3", groups=4)
    smolvlm(root / "SmolVLM2-small", groups=4)  # ONNX Runtime can run this one too
    return root
