"""The selectors and the hand-over that need PyTorch."""

import numpy as np
import pytest
import safetensors.torch
import stamped
import timm
import torch
import transformers
from PIL import Image, ImageDraw
from torchvision import transforms

import vidsift
from vidsift.frames.scorers import peek
from vidsift.models import MOBILECLIP
from vidsift.models.peek_transformer import PeekTransformer


def test_peek_runs_the_releases_pipeline_on_random_weights(hub, plain, caplog):
    torch.manual_seed(0)
    encoder, scorer = timm.create_model(MOBILECLIP), PeekTransformer().eval()
    for _ in range(25):  # settles the batch norms, or the embeddings would all be alike
        encoder(torch.rand(2, 3, 64, 64))
    timm.models._hub.save_for_hf(encoder.eval(), hub(f"timm/{MOBILECLIP}"), safe_serialization=True)
    weights = hub(peek.REPOSITORY) / peek.WEIGHTS
    safetensors.torch.save_file(scorer.state_dict() | {"extra": torch.zeros(1)}, weights)

    peek._state_terms.cache_clear()
    vidsift.Selector("peek")
    selection = vidsift.Selector("peek").select(plain, 4, candidates="all", end=2)
    assert caplog.text.count("non-commercial") == 1
    assert stamped.assert_true_frames(selection) == [2, 7, 12, 17]
    prepare = transforms.Compose(
        [transforms.Resize(256), transforms.CenterCrop(256), transforms.ToTensor()]
    )
    with torch.inference_mode():
        expected = scorer(
            encoder(torch.stack([prepare(image) for image in selection.images]))[None]
        )
    np.testing.assert_allclose([frame.score for frame in selection.frames], expected[0], atol=1e-3)

    safetensors.torch.save_file({"layer_norm.weight": torch.ones(512)}, weights)
    with pytest.raises(vidsift.ModelError, match="lacks the weight"):
        vidsift.Selector("peek")


def test_a_query_finds_its_frame_with_the_real_model(tmp_path):
    def shape(number):
        image = Image.new("RGB", (224, 224), "white")
        draw = ImageDraw.Draw(image)
        if number < 30:
            draw.ellipse((40, 40, 184, 184), "red")
        else:
            draw.rectangle((40, 40, 184, 184), "blue")
        return image

    path = stamped.write(tmp_path / "v.mp4", picture=shape)
    assert vidsift.select(path, 1, query="A red circle", candidates=2).times == [1.5]
    assert vidsift.select(path, 1, query="a blue square", candidates=2).times == [4.5]


def test_a_model_that_is_no_siglip_is_refused(teacher, tmp_path):
    for file in teacher.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(vidsift.ModelError, match="not SigLIP"):
        vidsift.Selector(query="a dog", query_model=str(tmp_path))


def test_a_video_processor_gets_the_true_times(plain):
    selection = vidsift.select(plain, 4, selector="random")
    output = transformers.Qwen3VLVideoProcessor()(
        **selection.to_transformers(), return_metadata=True
    )
    assert output["video_metadata"][0].timestamps == pytest.approx(selection.times)
    assert output["video_grid_thw"][0][0] == 2  # four frames, in pairs
