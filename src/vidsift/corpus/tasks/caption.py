"""The task of `vidsift caption`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from vidsift.captions import subtitles
from vidsift.captions.captioner import Captioner
from vidsift.captions.checkpoint import Checkpoint
from vidsift.captions.results import Caption
from vidsift.corpus.capacity import may_use_gpu
from vidsift.corpus.items import Item
from vidsift.corpus.output import Done, save_video
from vidsift.corpus.task import Progress, VideoTask
from vidsift.corpus.tasks.select import SelectTask
from vidsift.frames.selection import encode, shrunk

_PICTURE = "tokens.png"
_BESIDES_WEIGHTS = 2**30  # PyTorch, the decoder and a prompt
_KEPT_SIDE = 288  # enough for the sheet, while an hour of full frames would fill the memory


@dataclass(frozen=True)
class CaptionTask(VideoTask):
    frames: SelectTask
    captioner: Captioner
    every: float | None = None
    show: bool = False

    @property
    def uses_torch(self) -> bool:
        return self.frames.uses_torch or not self.captioner.endpoint

    @property
    def worker_memory(self) -> int | None:
        model = self.captioner.model
        if not isinstance(model, Checkpoint) or self.frames.uses_torch or may_use_gpu(model.device):
            return None
        return 2 * model.weight_bytes() + _BESIDES_WEIGHTS  # 16-bit weights may be run in 32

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
        return self.frames.extras + ["show"] * self.show

    def shared_by(self, workers: int) -> CaptionTask:
        return replace(self, captioner=self.captioner.shared_by(workers))

    def prepare(self) -> None:
        self.captioner.load()

    def run(self, item: Item, progress: Progress | None) -> Done:
        options: dict[str, Any] = self.frames.options_for(item) | {
            "selector": self.frames.selector,
            "progress": progress,
        }
        if self.every is not None:
            return self._run_windows(item, self.every, options)
        caption = self.captioner.caption(item.video, **options)
        record, files = caption.to_dict(), {}
        if self.show:
            record["picture"], files[_PICTURE] = _PICTURE, encode(caption.token_picture(), "png")
        return self.frames.save(item, record, caption.selection, files)

    def _run_windows(self, item: Item, every: float, options: dict[str, Any]) -> Done:
        folder, names = self.frames.folder, []
        files: dict[str, bytes] = {}

        def put_away(caption: Caption) -> Caption:
            if folder:
                names.extend(self.frames.add_frames(item, caption.selection, files))
            side = _KEPT_SIDE if self.frames.sheet else 1
            small = tuple(
                replace(frame, image=shrunk(frame.image, side)) for frame in caption.frames
            )
            return replace(caption, selection=replace(caption.selection, frames=small))

        captions = self.captioner.caption_windows(item.video, every, each=put_away, **options)
        record: dict[str, Any] = captions.to_dict() | item.segment
        if folder is None:
            return Done(item.key, record)
        for entry, name in zip(record["frames"], names, strict=True):
            entry["path"] = name  # the windows hold the same entries
        record["subtitles"] = [{"format": f, "path": f"captions.{f}"} for f in subtitles.FORMATS]
        for each in record["subtitles"]:
            files[each["path"]] = subtitles.from_record(record, each["format"]).encode()
        first, last = captions.windows[0].selection, captions.windows[-1].selection
        curve = tuple(point for window in captions.windows for point in window.selection.curve)
        if self.frames.sheet:
            whole = replace(first, frames=captions.frames, end=last.end, curve=curve)
            record["sheet"], files["sheet.png"] = "sheet.png", encode(whole.sheet(), "png")
        return save_video(folder, item, record, files, curve)
