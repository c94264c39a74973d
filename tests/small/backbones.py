"""Small random-weight backbones of the real classes."""

import json

import pytest
import torch
import transformers
from safetensors.torch import save_file
from torchvision.models.video import SwinTransformer3d

FAMILIES = "videomae", "videomae-first", "vivit", "swin", "siglip"
CLASSES = ["archery", "high jump", "bowling", "Flying [a] kite", "marching", "singing"]
SHAPE = {"image_size": 32, "num_frames": 8, "hidden_size": 32, "intermediate_size": 48}
SHAPE |= {"num_hidden_layers": 3, "num_attention_heads": 2, "initializer_range": 0.2}
SWIN = {"patch_size": [2, 2, 2], "embed_dim": 8, "depths": [2, 2], "num_heads": [1, 2]}
SWIN["window_size"] = [3, 5, 5]  # so that windows are padded on every axis


@pytest.fixture(scope="session")
def folders(tmp_path_factory, teacher):
    root = tmp_path_factory.mktemp("backbones")
    shape, sizes = SHAPE | {"id2label": dict(enumerate(CLASSES))}, {"size": 32, "crop_size": 32}
    torch.manual_seed(0)
    for name, mean in (("videomae", True), ("videomae-first", False)):
        config = transformers.VideoMAEConfig(**shape, patch_size=8, use_mean_pooling=mean)
        transformers.VideoMAEForVideoClassification(config).save_pretrained(root / name)
        transformers.VideoMAEImageProcessor(**sizes).save_pretrained(root / name)
    vivit = transformers.VivitForVideoClassification(
        transformers.VivitConfig(**shape, tubelet_size=[2, 8, 8])
    )
    torch.nn.init.normal_(vivit.vivit.embeddings.position_embeddings)
    vivit.save_pretrained(root / "vivit")
    transformers.VivitVideoProcessor(size={"shortest_edge": 36}, crop_size=32).save_pretrained(
        root / "vivit"
    )

    swin = SwinTransformer3d(**SWIN, num_classes=len(CLASSES))
    for weight in swin.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    (root / "swin").mkdir()
    save_file(swin.state_dict(), root / "swin/model.safetensors")
    config = {"model_type": "swin3d", "architecture": SWIN, "labels": CLASSES}
    (root / "swin/config.json").write_text(
        json.dumps(config | {"frames": 8, "resize": 36, "crop": 32})
    )

    config = transformers.AutoConfig.from_pretrained(teacher)
    config.vision_config.num_hidden_layers = 3
    siglip = transformers.SiglipModel(config)
    siglip.logit_scale.data.fill_(3)
    siglip.save_pretrained(root / "siglip")
    transformers.AutoProcessor.from_pretrained(teacher).save_pretrained(root / "siglip")
    return root


@pytest.fixture(params=FAMILIES)
def folder(request, folders):
    return folders / request.param


@pytest.fixture(params=[*(f"{name} torch" for name in FAMILIES), "siglip onnx"])
def any_model(request, folders):
    """Each family on each runtime that it has, as the options of a `Classifier`."""
    name, runtime = request.param.split()
    return {"model": str(folders / name), "runtime": runtime}


@pytest.fixture(scope="session")
def labelled(dataset):
    rows = "".join(f"{n}.mp4,{['archery', 'HighJump'][n % 2]}\n" for n in range(8))
    (path := dataset.with_name("labelled.csv")).write_text(f"video,label\n{rows}")
    return path
