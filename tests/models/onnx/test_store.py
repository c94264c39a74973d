import json
import multiprocessing
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from vidsift.errors import ModelError, OutputError
from vidsift.models.onnx.siglip import OnnxSiglip
from vidsift.models.onnx.smolvlm import OnnxSmolVlm
from vidsift.models.onnx.store import cached_models, fetch_model, remove_model

pytestmark = pytest.mark.slow

PIXELS = np.ones((1, 3, 40, 40), np.float32)
WORKER = """
import sys, pathlib
from vidsift.models.onnx.siglip import OnnxSiglip
OnnxSiglip(pathlib.Path(sys.argv[1])).embed_texts(["a wall"])
print(*sorted({"onnx", "torch", "transformers"} & sys.modules.keys()))
"""


@pytest.fixture
def source(siglip, tmp_path, monkeypatch):
    monkeypatch.setenv("VIDSIFT_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(siglip.folder, tmp_path / "model")


def outputs(folder):
    model = OnnxSiglip(folder)
    return np.concatenate([model.embed_pixels(PIXELS), model.embed_texts(["a red wall"])])


def test_workers_that_start_at_once_convert_once_and_without_pytorch(source):
    command = [sys.executable, "-c", WORKER, source]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert sorted(worker.communicate()[0] for worker in workers) == ["\n", "\n", "onnx\n"]


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_loaded_model_works_in_a_forked_process(smolvlm, pictures, monkeypatch):
    monkeypatch.setenv("VIDSIFT_THREADS", "2")
    model = OnnxSmolVlm(smolvlm.folder)
    (groups,) = model.embed_groups(model.prepare(pictures[0])[None])
    before, session = model.see(groups), model._tower.load()

    def in_child():
        assert (model.see(groups) == before).all()
        assert model._tower.load() is not session

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_the_command_fetches_lists_and_removes(cli, source, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    assert "No model is on this machine" in cli("models").out
    (record,) = cli("models", "--fetch", source, "--json").records
    assert (record["name"], record["ready"]) == (str(source), True)
    assert cli("models").out.splitlines()[-1].split()[::4] == [str(source), "yes"]
    os.utime(source / "model.safetensors", (0, 0))
    assert cli("models", "--cached", "--json").records == [record | {"ready": False}]
    assert all("summary" in each for each in cli("models", "--json").records)
    assert "removed" in cli("models", "--remove", source).err
    assert (cached_models(), (source / "model.safetensors").exists()) == ([], True)
    wrong = cli("models", "--fetch", "nonsense")
    assert (wrong.status, len(wrong.err.splitlines())) == (1, 1)


def test_a_hub_model_is_fetched_offline_listed_and_removed(source, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    root, commit = tmp_path / "hub/models--owner--tiny", "ab" * 20
    shutil.copytree(source, root / "snapshots" / commit)
    (root / "refs").mkdir()
    (root / "refs/main").write_text(commit)
    assert cached_models() == []
    local, fetched = fetch_model(str(source)), fetch_model("owner/tiny")
    assert (fetched.name, fetched.revision) == ("owner/tiny", commit[:16])
    assert set(cached_models()) == {local, fetched}
    assert remove_model("owner/tiny") == [fetched]
    assert (remove_model("owner/tiny"), cached_models()) == ([], [local])


def test_other_weights_or_another_recipe_are_converted_anew(source, monkeypatch):
    identities = {OnnxSiglip(source).identity}
    os.utime(source / "model.safetensors", (0, 0))
    identities.add(OnnxSiglip(source).identity)
    monkeypatch.setattr("vidsift.models.onnx.store.RECIPE", 99)
    identities.add(OnnxSiglip(source).identity)
    assert len(identities) == len(cached_models()) == 3


@pytest.mark.parametrize("harm", ["flip", "cut", "remove"])
@pytest.mark.parametrize(
    "name", ["blocks.weights", "text.onnx", "vocabulary.sqlite", "converted.json"]
)
def test_a_damaged_file_is_made_again(source, name, harm):
    before = outputs(source)
    path = cached_models()[0].folder / name
    whole = path.read_bytes()
    path.unlink()
    if harm != "remove":
        middle = len(whole) // 2
        rest = bytes([whole[middle] ^ 1]) + whole[middle + 1 :] if harm == "flip" else b""
        path.write_bytes(whole[:middle] + rest)
    assert (outputs(source) == before).all()
    assert path.read_bytes() == whole


@pytest.mark.parametrize("pattern", ["*", "*.weights", "*.onnx", "*.sqlite", "*.json"])
def test_what_a_power_cut_left_as_zeros_is_made_again(source, pattern):
    before, folder = outputs(source), cached_models()[0].folder
    whole = {path: path.read_bytes() for path in folder.glob(pattern)}
    assert whole
    for path, content in whole.items():
        path.write_bytes(bytes(len(content)))
    assert (outputs(source) == before).all()
    assert {path: path.read_bytes() for path in whole} == whole


def test_pictures_need_nothing_of_the_text_tower(source):
    folder = fetch_model(str(source)).folder
    (folder / "text.weights").unlink()
    OnnxSiglip(source).embed_pixels(PIXELS)
    assert not (folder / "text.weights").exists()


def test_sharded_weights_in_half_precision_convert_too(source):
    before, signature = outputs(source), OnnxSiglip(source).signature
    weights = list(load_file(source / "model.safetensors").items())
    for number, dtype in enumerate((torch.bfloat16, torch.float16)):
        shard = {name: values.to(dtype) for name, values in weights[number::2]}
        save_file(shard, source / f"{number}.safetensors")
    (source / "model.safetensors").unlink()
    assert (outputs(source) * before).sum(axis=1).min() > 0.999
    assert OnnxSiglip(source).signature == pytest.approx(signature, rel=0.01)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.safetensors", "short", "cannot read .*model.safetensors"),
        ("tokenizer.json", "{}", "no tokenizer.json of the kind"),
        ("processor_config.json", "{}", "lacks 'image_mean'"),
        ("config.json", json.dumps({"model_type": "clip"}), "holds a clip model"),
        ("config.json", json.dumps({"model_type": "siglip"}), "lacks the weights"),
    ],
)
def test_a_failed_conversion_names_its_cause_and_leaves_nothing(source, name, content, cause):
    (source / name).write_text(content)
    with pytest.raises(ModelError, match=cause):
        OnnxSiglip(source)
    assert [path for path in source.parent.glob("cache/*/*") if path.suffix != ".lock"] == []


def test_the_other_family_and_an_unwritable_cache_are_named(source, tmp_path):
    with pytest.raises(ModelError, match="needs smolvlm"):
        OnnxSmolVlm(source)
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(OutputError, match="VIDSIFT_CACHE"):
        OnnxSiglip(source)
