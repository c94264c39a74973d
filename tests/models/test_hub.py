"""The hub's real client, with a cache of its own. Only the slow test uses a network."""

import json
from functools import partial

import httpx2
import pytest
from huggingface_hub import errors

from vidsift.errors import ModelError
from vidsift.models import SMOLVLM_SMALL, hub

NAME = "owner/name"
ALWAYS = "config.json", "model.safetensors", "tokenizer_config.json"


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """A download that stopped before the processor's settings."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    root, commit = tmp_path / "models--owner--name", "0" * 40
    (folder := root / "snapshots" / commit).mkdir(parents=True)
    (root / "refs").mkdir()
    (root / "refs/main").write_text(commit)
    for name in (*ALWAYS, "processor_config.json"):
        (folder / name).write_text("{}")
    return folder


def downloading(monkeypatch, download):
    real = hub._snapshot
    monkeypatch.setattr(
        hub, "_snapshot", lambda *a, local: real(*a, local=True) if local else download()
    )


@pytest.mark.parametrize("fetch", [hub.fetch_transformers_model, hub.fetch_classifier])
@pytest.mark.parametrize(
    ("file", "settings"),
    [("preprocessor_config.json", {}), ("processor_config.json", {"image_processor": {}})],
)
def test_a_download_is_whole_only_with_its_processor(snapshot, monkeypatch, fetch, file, settings):
    downloads = []

    def download():
        downloads.append((snapshot / file).write_text(json.dumps(settings)))
        return snapshot

    downloading(monkeypatch, download)
    whole = partial(hub.cached, NAME, hub.TRANSFORMERS_FILES, required=hub.OF_A_WHOLE_MODEL)
    assert (whole(), hub.downloaded_bytes(NAME)) == (None, 8)
    assert fetch(NAME) == fetch(NAME) == whole() == snapshot
    assert len(downloads) == 1


@pytest.mark.parametrize(
    ("error", "kind", "advice"),
    [
        (errors.GatedRepoError, "gated_model", "accept its terms"),
        (errors.RepositoryNotFoundError, "unknown_model", "no such model"),
        (errors.RevisionNotFoundError, "unknown_model", "no revision v2"),
    ],
)
def test_a_refusal_names_its_cause(snapshot, monkeypatch, error, kind, advice):
    def download():
        request = httpx2.Request("GET", "https://hub.invalid")
        raise error("No.", response=httpx2.Response(403, request=request))

    downloading(monkeypatch, download)
    with pytest.raises(ModelError, match=advice) as caught:
        hub.fetch_transformers_model(f"{NAME}@v2")
    assert caught.value.kind == kind


@pytest.mark.slow
def test_a_large_download_first_says_its_size(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "_LARGE_BYTES", 1_000_000)
    for file in ("config.json", "tokenizer.json", "tokenizer.json"):
        hub.fetch(SMOLVLM_SMALL, [file], required=[file])
    lines = [line for line in capsys.readouterr().err.splitlines() if " once: " in line]
    assert lines == [f"Downloading {SMOLVLM_SMALL} once: 4 MB"]
