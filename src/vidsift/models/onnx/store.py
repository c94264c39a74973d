"""Converted models in the cache: made once, checked before use, listed and removed."""

from __future__ import annotations

import json
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vidsift.errors import ModelError, output_error
from vidsift.models import hub
from vidsift.models.hub import fingerprint, read_config
from vidsift.models.onnx import BERTS
from vidsift.storage import open_folder
from vidsift.system import cache_folder, write_json

RECIPE = 2  # raise it whenever the converted files change
# Not `*.safetensors`: some repositories also hold a second copy in another precision.
_WEIGHTS = "*.json", "model.safetensors", "model-*.safetensors"
_WITH_TOKENIZER = _WEIGHTS, ("*.safetensors", "tokenizer.json")
# By `model_type`: the files to download, and those that show the download to be whole.
FAMILIES: dict[str, tuple[Sequence[str], Sequence[str]]] = {
    **dict.fromkeys(("siglip", "smolvlm"), (hub.TRANSFORMERS_FILES, hub.OF_A_WHOLE_MODEL)),
    **dict.fromkeys(("parakeet_tdt", *BERTS), _WITH_TOKENIZER),
    "whisper": ((*_WEIGHTS, "merges.txt"), ("*.safetensors",)),
}
_MANIFEST = "converted.json"
_FOLDER_NAME = re.compile(r"(?P<revision>[0-9a-f]{1,16})-r(?P<recipe>\d+)")


@dataclass(frozen=True)
class CachedModel:
    name: str  # a hub id, or the folder that it was converted from
    revision: str
    recipe: int  # only one that equals `RECIPE` is used
    bytes: int
    folder: Path


def require_family(name: str, family: str | None = None) -> None:
    """Refuse a model that cannot be converted, before its weights are downloaded."""
    wanted = (family,) if family else tuple(FAMILIES)
    if (found := read_config(name)["model_type"]) not in wanted:
        cause = f"{name} holds a {found} model, and ONNX Runtime needs {' or '.join(wanted)}"
        raise ModelError(f"{cause}: use --runtime torch", "unsupported_model")


class Converted:
    """The converted copy of the model in `source`. Making this object converts it if need be."""

    def __init__(self, source: Path, family: str | None = None) -> None:
        require_family(str(source), family)
        self.source, self.identity = source, _identity_of(source)
        self.folder = _root() / self.identity
        self._manifest = _read_manifest(self.folder) or self._convert()

    @property
    def settings(self) -> dict[str, Any]:
        """What the conversion noted about the model."""
        return dict(self._manifest["settings"])

    @property
    def bytes(self) -> int:
        return _described(self.folder).bytes

    def file(self, name: str) -> Path:
        """Return a file's path, after converting again if it or its weights are damaged."""
        if not _is_whole(self.folder, self._manifest, Path(name).stem):
            self._manifest = self._convert()
        return self.folder / name

    def _convert(self) -> dict[str, Any]:
        with _locked(self.folder):
            manifest = _read_manifest(self.folder)
            if manifest and _is_whole(self.folder, manifest):  # another process was first
                return manifest
            from vidsift.models.onnx.convert import convert

            partial, name = self.folder.with_suffix(".partial"), _name_of(self.source)
            shutil.rmtree(partial, ignore_errors=True)  # a killed conversion leaves it behind
            partial.mkdir()
            try:
                settings = convert(self.source, partial, name)
                files = {path.name: _checksum(path) for path in sorted(partial.iterdir())}
                manifest = {"name": name, "settings": settings, "files": files}
                write_json(partial / _MANIFEST, manifest | {"checksum": _digest(manifest)})
                open_folder(partial).sync_tree()
                shutil.rmtree(self.folder, ignore_errors=True)
                partial.rename(self.folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
            return manifest


def converted_model(name: str, *families: str) -> Converted:
    """Download and convert a model of one of these families, as far as that has not been done."""
    if (found := read_config(name)["model_type"]) not in families:
        cause = f"{name} is a {found} model, and this needs {' or '.join(families)}"
        raise ModelError(cause, "unsupported_model")
    patterns, required = FAMILIES[found]
    return Converted(hub.fetch(name, patterns, required=required))


def fetch_model(name: str) -> CachedModel:
    """Download and convert a model ahead of its use, and mend a damaged copy."""
    if (found := read_config(name)["model_type"]) not in FAMILIES:
        cause = f"{name} is a {found} model, which runs on PyTorch and is not converted"
        raise ModelError(f"{cause}: fetch it with `hf download`", "unsupported_model")
    converted = converted_model(name, found)
    converted.file("")
    return _described(converted.folder)


def cached_models() -> list[CachedModel]:
    folders = (path for path in _root().glob("*") if _FOLDER_NAME.fullmatch(path.name))
    return sorted(map(_described, folders), key=lambda model: (model.name, model.folder))


def is_converted(name: str) -> bool:
    """Tell whether the model would start without a download or a conversion."""
    if not hub.cached(name, ["config.json"], required=["config.json"]):
        return False
    patterns, required = FAMILIES.get(read_config(name)["model_type"], ((), ()))
    source = hub.cached(name, patterns, required=required)
    return bool(source and _read_manifest(_root() / _identity_of(source)))


def remove_model(name: str) -> list[CachedModel]:
    """Remove and return every conversion of a model. The hub's own cache is left alone."""
    names = name, _name_of(Path(name))
    removed = [model for model in cached_models() if model.name in names]
    for model in removed:
        with _locked(model.folder):
            shutil.rmtree(model.folder)
    return removed


def _identity_of(source: Path) -> str:
    return f"{fingerprint(source)}-r{RECIPE}"


def _root() -> Path:
    return cache_folder() / "onnx-v1"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            yield
    except OSError as error:
        raise output_error(f"cannot write {folder} (VIDSIFT_CACHE moves it)", error) from None


def _name_of(source: Path) -> str:
    if source.parent.name == "snapshots":
        return source.parent.parent.name.removeprefix("models--").replace("--", "/")
    return str(source.resolve())


def _described(folder: Path) -> CachedModel:
    """A copy whose manifest is damaged goes by its folder's name, so that it can be removed."""
    revision, _, recipe = folder.name.partition("-r")
    name = (_read_manifest(folder) or {"name": folder.name})["name"]
    size = sum(path.stat().st_size for path in folder.glob("*"))
    return CachedModel(name, revision, int(recipe), size, folder)


def _read_manifest(folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = dict(json.loads((folder / _MANIFEST).read_bytes()))
        if manifest.pop("checksum") == _digest(manifest):
            return manifest
    return None


def _digest(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest).encode())


def _is_whole(folder: Path, manifest: dict[str, Any], prefix: str = "") -> bool:
    files = {name: value for name, value in manifest["files"].items() if name.startswith(prefix)}
    try:
        return all(_checksum(folder / name) == value for name, value in files.items())
    except OSError:
        return False


def _checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 18):
            value = zlib.crc32(chunk, value)
    return value
