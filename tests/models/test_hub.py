import json

import pytest

from vidsift.errors import ModelError
from vidsift.models.hub import fetch_transformers_model

FILES = "config.json", "model.safetensors", "processor_config.json", "tokenizer_config.json"


def test_only_a_finished_download_is_found_without_the_hubs_client(tmp_path, monkeypatch):
    def client(*_, **__):
        raise OSError("the client was asked")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("vidsift.models.hub._snapshot", client)
    root, commit = tmp_path / "models--owner--name", "0" * 40
    listing = {"files": dict.fromkeys([*FILES, "tokenizer.json", "README.md"])}
    contents = {"refs/main": commit, f"trees/{commit}.json": json.dumps(listing)}
    for name, text in (contents | {f"snapshots/{commit}/{name}": "" for name in FILES}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    with pytest.raises(ModelError, match="the client was asked"):
        fetch_transformers_model("owner/name")
    (root / "snapshots" / commit / "tokenizer.json").touch()
    assert fetch_transformers_model("owner/name") == root / "snapshots" / commit
