"""Find a Whisper model by its name, in the layout of transformers or of CTranslate2."""

from __future__ import annotations

import json
import mmap
from itertools import count, product
from pathlib import Path

from vidsift.models.hub import fetch
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.store import converted_model

_CTRANSLATE2_WEIGHTS = "model.bin"
_CTRANSLATE2_FILES = "*.json", "vocabulary.*", _CTRANSLATE2_WEIGHTS


def runnable_folder(name: str) -> Path:
    """Download and convert the model, as far as that has not been done."""
    folder = fetch(name, ["config.json"], required=["config.json"])
    if "suppress_ids" in Published(folder).settings("config.json"):
        return fetch(name, _CTRANSLATE2_FILES, required=_CTRANSLATE2_FILES[1:])
    return converted_model(name, "whisper").file("")


def mended_files(folder: Path) -> dict[str, bytes] | None:
    """Return the model's files with a mended configuration, if it needs one.

    The configuration lists the attention heads that time the words. A distilled model often lists
    its teacher's, in layers that it lacks, and CTranslate2 crashes on those.
    """
    config = Published(folder).settings("config.json")
    if not (heads := config.get("alignment_heads")):
        return None
    last_layer, last_head = map(max, zip(*heads, strict=True))
    with (
        (folder / _CTRANSLATE2_WEIGHTS).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as weights,
    ):
        if weights.find(b"decoder/layer_%d/" % last_layer) >= 0:
            return None
        layers = next(n for n in count() if weights.find(b"decoder/layer_%d/" % n) < 0)
    config["alignment_heads"] = list(product(range(layers // 2, layers), range(last_head + 1)))
    paths = (path for pattern in _CTRANSLATE2_FILES for path in folder.glob(pattern))
    files = {path.name: path.read_bytes() for path in paths}
    return files | {"config.json": json.dumps(config).encode()}
