"""The task of `vidsift classify`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vidsift.classification.classifier import Classifier
from vidsift.corpus.done import Done
from vidsift.corpus.items import Item
from vidsift.corpus.output import save_video
from vidsift.corpus.task import VideoTask
from vidsift.frames.selection import encode
from vidsift.models import SIGLIP_BASE
from vidsift.models.runtimes import ONNX
from vidsift.progress import Progress
from vidsift.storage import Folder

_DEFAULT_ON_ONNX = 600 << 20  # the bytes of one worker, with room for decoding


@dataclass(frozen=True)
class ClassifyTask(VideoTask):
    classifier: Classifier
    folder: Folder | None
    start: float
    end: float | None
    top: int
    show: bool
    strict: bool

    @property
    def holds_large_model(self) -> bool:
        return True

    @property
    def worker_memory(self) -> int | None:
        setup = self.classifier.setup
        return _DEFAULT_ON_ONNX if (setup.model, setup.runtime) == (SIGLIP_BASE, ONNX) else None

    @property
    def grows_with_length(self) -> bool:
        return self.strict

    @property
    def settings(self) -> dict[str, Any]:
        asked = {"start": self.start, "end": self.end, "top": self.top}
        return (
            {"command": "classify"}
            | self.classifier.setup.settings
            | self.classifier.budget.settings
            | asked
        )

    @property
    def extras(self) -> list[str]:
        return [name for name, on in (("show", self.show), ("strict", self.strict)) if on]

    def shared_by(self, workers: int) -> ClassifyTask:
        if workers > 1 and self.classifier.setup.runtime == ONNX:
            # New labels are embedded and cached here, on all cores, and not by every worker.
            self.classifier.load()
        return self

    def prepare(self) -> None:
        self.classifier.load()

    def run(self, item: Item, progress: Progress | None) -> Done:
        start, end = (item.start, item.end) if item.segment else (self.start, self.end)
        result = self.classifier.classify(
            item.video, start=start, end=end, top=self.top, show=self.show, strict=self.strict
        )
        record = result.to_dict() | item.segment
        if self.folder is None:
            return Done(item.key, record)
        files = {"frames.jpg": encode(result.thumbnail, "jpeg")}
        if result.picture:
            files["tokens.png"] = encode(result.picture, "png")
        return save_video(self.folder, item, record | {"picture": list(files)[-1]}, files)
