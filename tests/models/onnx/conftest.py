"""Small random-weight models of the real classes, with transformers as the reference."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from small.weights import unsettled
from tokenizers import Tokenizer, models, normalizers, processors, trainers

from vidsift.models import SMOLVLM_SMALL
from vidsift.models.hub import fetch_transformers_model
from vidsift.models.onnx.siglip import OnnxSiglip
from vidsift.models.onnx.smolvlm import OnnxSmolVlm

TOWER = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 2}
CORPUS = ["a red wall", "a green wall and a redder ball", "all balls are real", "an area"] * 3


def pieces_like_gemma():
    core = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
    core.normalizer = normalizers.Replace(" ", "▁")
    marks = ["<pad>", "<eos>", "<unk>"]
    core.train_from_iterator(CORPUS, trainers.BpeTrainer(special_tokens=marks, vocab_size=60))
    core.post_processor = processors.TemplateProcessing("$A <eos>", special_tokens=[("<eos>", 1)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>")


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    folder, tower = tmp_path_factory.mktemp("siglip"), TOWER | {"num_hidden_layers": 3}
    text = {"vocab_size": 64, "max_position_embeddings": 16}
    config = transformers.SiglipConfig(
        text_config=tower | text | {"bos_token_id": None, "eos_token_id": None},
        vision_config=tower | {"image_size": 40, "patch_size": 8},
    )
    torch.manual_seed(0)
    model = unsettled(transformers.SiglipModel(config))
    model.save_pretrained(folder)
    images = transformers.SiglipImageProcessor(size={"height": 40, "width": 40})
    processor = transformers.SiglipProcessor(images, pieces_like_gemma())
    processor.save_pretrained(folder)
    return SimpleNamespace(
        folder=folder, theirs=model, processor=processor, ours=OnnxSiglip(folder)
    )


@pytest.fixture(scope="session")
def smolvlm(tmp_path_factory):
    folder, real = tmp_path_factory.mktemp("smolvlm"), fetch_transformers_model(SMOLVLM_SMALL)
    config = transformers.AutoConfig.from_pretrained(real)
    config.text_config.update(TOWER | {"num_attention_heads": 4, "num_key_value_heads": 2})
    config.text_config.update({"num_hidden_layers": 2, "head_dim": 16, "initializer_range": 0.12})
    config.text_config.max_position_embeddings = 700
    config.vision_config.update(TOWER | {"num_hidden_layers": 2, "image_size": 128})
    torch.manual_seed(0)
    model = unsettled(transformers.SmolVLMForConditionalGeneration(config).float())
    model.save_pretrained(folder)
    processor = transformers.AutoProcessor.from_pretrained(real, image_seq_len=4)
    processor.image_processor.max_image_size = {"longest_edge": 128}
    processor.save_pretrained(folder)
    ours = OnnxSmolVlm(folder)
    return SimpleNamespace(folder=folder, theirs=model, processor=processor, ours=ours)


@pytest.fixture(scope="session")
def pictures():
    colours = np.random.default_rng(0).integers(256, size=(3, 9, 12, 3), dtype=np.uint8)
    sizes = (320, 240), (90, 160), (640, 360)
    return [Image.fromarray(each).resize(size) for each, size in zip(colours, sizes, strict=True)]
