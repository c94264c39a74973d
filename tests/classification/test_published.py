"""Checkpoints in the layouts that their publishers use, which transformers no longer writes."""

import fnmatch
import json
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import vidsift
from vidsift.classification.model_files import find_model_files
from vidsift.classification.model_settings import ModelSettings
from vidsift.models.hub import fetch_classifier, fingerprint, is_hub_id

pytestmark = pytest.mark.slow
VIVIT_PROCESSOR = {
    "image_processor_type": "VivitImageProcessor",
    "size": {"shortest_edge": 32},
    "crop_size": {"height": 32, "width": 32},
    "rescale_factor": 1 / 127.5,
    "offset": True,
    "do_normalize": True,
    "image_mean": [0.5] * 3,
    "image_std": [0.5] * 3,
}
VIDEOMAE_PROCESSOR = {"feature_extractor_type": "VideoMAEFeatureExtractor", "size": 32}


def publish(saved, folder, **processor):
    folder.mkdir(exist_ok=True)
    weights = load_file(saved / "model.safetensors")
    config = json.loads((saved / "config.json").read_text())
    if config["model_type"] == "vivit":
        assert "vivit.encoder.layer.0.attention.attention.query.weight" in weights
        side = config.pop("image_size")
        config["video_size"] = [config.pop("num_frames"), side, side]
        config["architectures"] = ["ViViTForVideoClassification"]
        config["id2label"] = {number: f"LABEL_{number}" for number in config["id2label"]}
        processor = VIVIT_PROCESSOR | processor
    else:
        assert "videomae.encoder.layer.0.attention.attention.q_bias" in weights
        processor = VIDEOMAE_PROCESSOR
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return folder


def loaded(name):
    return ModelSettings(str(name), device="cpu").load().pretrained


def black_and_white(folder):
    prepare = loaded(folder).prepare
    return [prepare(Image.new("RGB", (32, 32), each)).mean().item() for each in ("black", "white")]


@pytest.mark.parametrize("family", ["vivit", "videomae"])
def test_a_pickled_checkpoint_is_the_same_model(folders, hub, plain, family):
    publish(folders / family, hub("maker/model"))
    ours, theirs = (loaded(name).backbone.model for name in ("maker/model", folders / family))
    clip = torch.randn(1, 8, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    assert torch.equal(ours(pixel_values=clip).logits, theirs(pixel_values=clip).logits)
    assert len(vidsift.classify(plain, model="maker/model").labels) == 6


def test_placeholder_classes_take_the_names_that_are_given(folders, tmp_path, plain):
    folder, names = publish(folders / "vivit", tmp_path), list("abcdef")
    unnamed, named = (vidsift.classify(plain, model=folder, labels=n) for n in (None, names))
    assert [names[int(label[-1])] for label, _ in unnamed.labels] == [n for n, _ in named.labels]


@pytest.mark.parametrize(
    ("processor", "expected"),
    [
        ({}, [-1, 1]),
        ({"do_normalize": False, "do_zero_centering": True}, [-1, 1]),
        ({"do_normalize": False, "rescale_factor": 1 / 255}, [-1, 1]),
        ({"offset": False, "rescale_factor": 1 / 255}, [-1, 1]),
        ({"offset": False, "image_mean": [1.5] * 3}, [-3, 1]),
        ({"image_mean": [0.0] * 3}, [-2, 2]),
    ],
)
def test_vivits_pixels_are_centred_once(folders, tmp_path, processor, expected):
    folder = publish(folders / "vivit", tmp_path, **processor)
    assert black_and_white(folder) == pytest.approx(expected, abs=1e-5)


def test_so_are_those_of_its_video_processor(folders):
    assert black_and_white(folders / "vivit") == pytest.approx([-1, 1], abs=1e-5)


def test_a_pickle_counts_in_the_fingerprint_only_when_it_is_what_loads(folders, tmp_path):
    folder = publish(folders / "vivit", tmp_path)
    for counts in (True, False):
        before = fingerprint(folder)
        with (folder / "pytorch_model.bin").open("ab") as file:
            file.write(b"more")
        assert (fingerprint(folder) != before) == counts
        shutil.copy(folders / "vivit/model.safetensors", folder)


def test_a_pickle_cannot_run_code(folders, tmp_path):
    class Code:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"weight": Code()}, publish(folders / "vivit", tmp_path) / "pytorch_model.bin")
    with pytest.raises(vidsift.ModelError, match="holds more than weights"):
        loaded(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("offered", "taken"),
    [
        (["pytorch_model.bin", "training_args.bin"], "pytorch_model.bin"),
        (["pytorch_model.bin", "model.safetensors"], "model.safetensors"),
    ],
)
def test_one_kind_of_weights_is_downloaded_and_only_once(tmp_path, monkeypatch, offered, taken):
    def snapshot_download(repo, allow_patterns, local_files_only=False, dry_run=False, **_):
        if dry_run:
            return []
        for name in [] if local_files_only else [*settings, *offered]:
            if any(fnmatch.fnmatch(name, pattern) for pattern in allow_patterns):
                (tmp_path / name).touch()
        downloads.append(not local_files_only)
        return tmp_path

    downloads, settings = [], ["config.json", "preprocessor_config.json"]
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    assert {file.name for file in fetch_classifier("a/b").iterdir()} == {*settings, taken}
    downloads.clear()
    assert (fetch_classifier("a/b"), any(downloads)) == (tmp_path, False)


def test_a_missing_shard_is_named(folders, tmp_path):
    index = {"weight_map": {"a": "pytorch_model-00002-of-00002.bin"}}
    folder = publish(folders / "vivit", tmp_path)
    (folder / "pytorch_model.bin").rename(folder / "pytorch_model-00001-of-00002.bin")
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    with pytest.raises(vidsift.ModelError, match="has no pytorch_model-00002"):
        loaded(folder)


def test_a_revision_may_be_a_pull_request(folders, hub):
    snapshot = publish(folders / "vivit", hub("maker/model"))
    (refs := snapshot.parents[1] / "refs").joinpath("refs/pr").mkdir(parents=True)
    (refs / "main").rename(refs / "refs/pr/3")
    assert find_model_files("maker/model@refs/pr/3").folder == snapshot
    assert not any(map(is_hub_id, ["a/b@refs/../../x", "a/b@/x", "a/b@x/", "a/b@", "a/b/c"]))
