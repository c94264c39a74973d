"""The task of `vidsift caption`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from vidsift.captions.captioner import Captioner
from vidsift.captions.local.files import process_memory
from vidsift.captions.local.model import LocalModel
from vidsift.captions.windows import Every
from vidsift.corpus.done import Done
from vidsift.corpus.items import Item
from vidsift.corpus.task import VideoTask
from vidsift.corpus.tasks.descriptions import caption_windows
from vidsift.corpus.tasks.select import SelectTask
from vidsift.frames.selection import encode
from vidsift.models.runtimes import ONNX, may_use_gpu
from vidsift.progress import Progress
from vidsift.video.reader import Video

_PICTURE = "tokens.png"


@dataclass(frozen=True)
class CaptionTask(VideoTask):
    frames: SelectTask
    captioner: Captioner
    every: Every | None = None
    show: bool = False

    @property
    def holds_large_model(self) -> bool:
        return self.frames.holds_large_model or not self.captioner.endpoint

    @property
    def worker_memory(self) -> int | None:
        model = self.captioner.model
        if not isinstance(model, LocalModel) or self.frames.holds_large_model:
            return None
        is_on_cpu = model.runtime == ONNX or not may_use_gpu(model.device)
        return process_memory(model.folder, model.runtime) if is_on_cpu else None

    @property
    def grows_with_length(self) -> bool:
        return self.frames.grows_with_length or self.every is not None

    @property
    def concurrency(self) -> int:
        return self.captioner.endpoint.concurrency if self.captioner.endpoint else 0

    @property
    def settings(self) -> dict[str, Any]:
        own = {"command": "caption", "every": self.every}
        return self.frames.settings | own | self.captioner.settings

    @property
    def extras(self) -> list[str]:
        return [*self.frames.extras, *["show"] * self.show]

    def shared_by(self, workers: int) -> CaptionTask:
        return replace(self, captioner=self.captioner.shared_by(workers))

    def prepare(self) -> None:
        self.captioner.load()

    def run(self, item: Item, progress: Progress | None) -> Done:
        frames, request = self.frames, self.frames.request_for(item)
        with Video(item.video) as video:
            if self.every is not None:
                return caption_windows(frames, self.captioner, self.every, item, video, progress)
            caption = self.captioner.caption_from(video, request, frames.selector, progress)
        record, files = caption.to_dict(), {}
        if self.show:
            record["picture"], files[_PICTURE] = _PICTURE, encode(caption.token_picture(), "png")
        selection = caption.selection
        return frames.save(item, record, selection, frames.encoded(selection), files)
