"""A model's files, from a folder or from the Hugging Face hub."""

from __future__ import annotations

import hashlib
import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from vidsift.errors import ModelError, first_line

TRANSFORMERS_FILES = "*.json", "*.safetensors", "*.model", "*.jinja", "merges.txt"
_PICKLED_WEIGHTS = "pytorch_model*.bin"
_LARGE_BYTES = 10_000_000
_PROCESSOR = "*processor_config.json"
OF_A_WHOLE_MODEL = "config.json", "*.safetensors", _PROCESSOR, "tokenizer_config.json"
_SHARD_LISTS = {
    "*.safetensors": "model.safetensors.index.json",
    _PICKLED_WEIGHTS: "pytorch_model.bin.index.json",
}


def is_hub_id(name: str) -> bool:
    """`owner/name`, or `owner/name@revision`. A revision may hold slashes, as in `refs/pr/3`."""
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*(/\w[\w.-]*)*)?", name) is not None


def fetch(name: str, patterns: Sequence[str], *, required: Sequence[str]) -> Path:
    """Return a folder with the files that match `patterns`.

    A copy that has the `required` ones is used without asking the network.
    """
    if Path(name).is_dir():
        folder = Path(name)
    elif is_hub_id(name):
        folder = cached(name, patterns, required=required) or _download(name, patterns)
    else:
        raise ModelError(f"{name!r} is neither a folder nor a hub id (owner/name)", "unknown_model")
    return _complete(name, folder, required)


def _complete(name: str, folder: Path, required: Sequence[str]) -> Path:
    if missing := _missing(folder, required):
        raise ModelError(f"{name} has no {missing[0]}", "unknown_model")
    return folder


def _missing(folder: Path, required: Sequence[str]) -> list[str]:
    missing = [pattern for pattern in required if not any(folder.glob(pattern))]
    if _PROCESSOR in required and not missing and not _has_picture_settings(folder):
        missing.append("preprocessor_config.json")
    for weights in _SHARD_LISTS.keys() & required:  # a download may have stopped between two shards
        with suppress(OSError, ValueError, KeyError):
            index = json.loads((folder / _SHARD_LISTS[weights]).read_bytes())
            missing += sorted(
                s for s in set(index["weight_map"].values()) if not (folder / s).exists()
            )
    return missing


def _has_picture_settings(folder: Path) -> bool:
    """`processor_config.json` may hold them, or only stand beside the file that does."""
    with suppress(OSError, ValueError, TypeError):
        joint = json.loads((folder / "processor_config.json").read_bytes())
        if "image_processor" in joint or "video_processor" in joint:
            return True
    return any(folder.glob("*preprocessor_config.json"))


def _snapshot(name: str, patterns: Sequence[str], *, local: bool) -> Path:
    from huggingface_hub import snapshot_download

    repo, _, revision = name.partition("@")
    wanted: dict[str, Any] = {"revision": revision or None, "allow_patterns": list(patterns)}
    if not local:
        from tqdm import tqdm

        silent: Any = partial(tqdm, disable=True)
        files = snapshot_download(repo, dry_run=True, tqdm_class=silent, **wanted)
        if (size := sum(file.file_size for file in files if file.will_download)) >= _LARGE_BYTES:
            tqdm.write(f"Downloading {name} once: {size / 1e6:,.0f} MB", file=sys.stderr)
    return Path(snapshot_download(repo, local_files_only=local, **wanted))


def cached(name: str, patterns: Sequence[str], *, required: Sequence[str]) -> Path | None:
    """Return the folder that `fetch` would return without asking the network, if there is one."""
    with suppress(OSError, ValueError):
        folder = Path(name) if Path(name).is_dir() else _snapshot(name, patterns, local=True)
        if not _missing(folder, required):
            return folder
    return None


def _download(name: str, patterns: Sequence[str]) -> Path:
    from huggingface_hub.errors import (
        GatedRepoError,
        RepositoryNotFoundError,
        RevisionNotFoundError,
    )

    repo, _, revision = name.partition("@")
    try:
        return _snapshot(name, patterns, local=False)
    except GatedRepoError:
        advice = f"accept its terms at https://huggingface.co/{repo}, then run `hf auth login`"
        raise ModelError(f"{repo} is gated: {advice} or set HF_TOKEN", "gated_model") from None
    except RepositoryNotFoundError:
        cause = f"{name} is no folder here, and the hub has no such model open to you"
        raise ModelError(cause, "unknown_model") from None
    except RevisionNotFoundError:
        raise ModelError(f"{repo} has no revision {revision}", "unknown_model") from None
    except Exception as error:  # the hub client passes on its HTTP library's errors
        cause = first_line(error.__cause__ or error)
        raise ModelError(
            f"{name} is no folder here, and downloading it failed: {cause}", "download_failed"
        ) from None


def fetch_transformers_model(name: str) -> Path:
    return fetch(name, TRANSFORMERS_FILES, required=OF_A_WHOLE_MODEL)


def downloaded_bytes(name: str) -> int:
    """Return the size of a model's files in the hub's cache, or 0 if there are none."""
    is_from_hub = is_hub_id(name) and not Path(name).is_dir()
    folder = cached(name, (), required=()) if is_from_hub else None
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) if folder else 0


def fetch_classifier(name: str) -> Path:
    """Take `pytorch_model.bin` only from a publisher who offers no safetensors, as for ViViT."""
    with_pickles, settings = (*TRANSFORMERS_FILES, _PICKLED_WEIGHTS), ("config.json", _PROCESSOR)
    if not Path(name).is_dir() and is_hub_id(name):
        folder = (
            cached(name, TRANSFORMERS_FILES, required=[*settings, "*.safetensors"])
            or cached(name, with_pickles, required=[*settings, _PICKLED_WEIGHTS])
            or _download(name, TRANSFORMERS_FILES)
        )
        if not any(folder.glob("*.safetensors")):
            folder = fetch(name, with_pickles, required=[_PICKLED_WEIGHTS])
    else:
        folder = fetch(name, (), required=())
    weights = _PICKLED_WEIGHTS if has_only_pickles(folder) else "*.safetensors"
    return _complete(name, folder, ["config.json", weights])


def has_only_pickles(folder: Path) -> bool:
    return any(folder.glob(_PICKLED_WEIGHTS)) and not any(folder.glob("*.safetensors"))


def read_config(name: str) -> dict[str, Any]:
    """Fetch only the configuration, so that no weights are downloaded only to be refused."""
    path = fetch(name, ["config.json"], required=["config.json"]) / "config.json"
    try:
        config = json.loads(path.read_bytes())
        return dict(config, model_type=str(config["model_type"]))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} names no model_type: {first_line(error)}") from None


def fingerprint(model: Path) -> str:
    """Tell one state of a model's folder or file from another, without reading the weights."""
    if model.parent.name == "snapshots":  # in the hub's cache, under its commit
        return model.name[:16]
    patterns = *TRANSFORMERS_FILES, *[_PICKLED_WEIGHTS] * has_only_pickles(model)
    files = [model] if model.is_file() else sorted(f for p in patterns for f in model.glob(p))
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(ascii(states).encode()).hexdigest()[:16]


def local_state(name: object) -> str | None:
    """Tell when a model in a folder has changed, so that a loaded copy is not used again."""
    return fingerprint(Path(name)) if isinstance(name, str | Path) and Path(name).exists() else None
