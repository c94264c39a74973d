"""The task of `vidsift select`."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from itertools import repeat
from typing import Any

from vidsift.corpus.items import Item
from vidsift.corpus.output import Done, save_video, stem_of
from vidsift.corpus.task import Progress, VideoTask
from vidsift.frames.request import Request
from vidsift.frames.scorers import BUILT_IN
from vidsift.frames.selection import Selection, encode
from vidsift.frames.selector import Selector
from vidsift.storage import Folder
from vidsift.system import core_count

_SUFFIXES = {"jpeg": "jpg", "png": "png"}
_SHEET = "sheet.png"


@dataclass(frozen=True)
class SelectTask(VideoTask):
    selector: Selector
    request: Request
    folder: Folder | None
    image_format: str = "jpeg"
    sheet: bool = False

    @property
    def uses_torch(self) -> bool:
        entry = BUILT_IN.get(self.selector.name)
        return entry is not None and entry.extra == "torch"

    @property
    def grows_with_length(self) -> bool:
        return self.request.strict or self.request.candidates == "all"

    @property
    def settings(self) -> dict[str, Any]:
        selector = self.selector
        settings = {
            "command": "select",
            "selector": selector.name,
            "scorer": selector.scorer.identity,
        }
        asked = {name: value for name, value in asdict(self.request).items() if name != "strict"}
        return settings | asked | {"format": self.image_format}

    @property
    def extras(self) -> list[str]:
        return [name for name, on in (("sheet", self.sheet), ("strict", self.request.strict)) if on]

    def run(self, item: Item, progress: Progress | None) -> Done:
        selection = self.selector.select(item.video, **self.options_for(item), progress=progress)
        return self.save(item, selection.to_dict(), selection)

    def options_for(self, item: Item) -> dict[str, Any]:
        """A data set's own segment goes before `--start` and `--end`."""
        request = (
            replace(self.request, start=item.start or 0, end=item.end)
            if item.segment
            else self.request
        )
        return asdict(request)

    def save(
        self,
        item: Item,
        record: dict[str, Any],
        selection: Selection,
        more: dict[str, bytes] | None = None,
    ) -> Done:
        record |= item.segment
        if self.folder is None:
            return Done(item.key, record)
        files = dict(more or {})
        for entry, name in zip(
            record["frames"], self.add_frames(item, selection, files), strict=True
        ):
            entry["path"] = name
        if self.sheet:
            record["sheet"], files[_SHEET] = _SHEET, encode(selection.sheet(), "png")
        return save_video(self.folder, item, record, files, selection.curve)

    def add_frames(self, item: Item, selection: Selection, files: dict[str, bytes]) -> list[str]:
        """Put the frames' files among `files`, and return their names."""
        names, suffix = [], _SUFFIXES[self.image_format]
        with ThreadPoolExecutor(core_count()) as threads:
            encoded = threads.map(encode, selection.images, repeat(self.image_format))
            for time, data in zip(selection.times, encoded, strict=True):
                name = f"{stem_of(item.source)}_{_time_in_name(time)}"
                while f"{name}.{suffix}" in files:  # over 1,000 frames a second
                    name += "+"
                names.append(f"{name}.{suffix}")
                files[names[-1]] = data
        return names


def _time_in_name(time: float) -> str:
    minutes, milliseconds = divmod(round(time * 1000), 60_000)
    return f"{minutes // 60:02}h{minutes % 60:02}m{milliseconds / 1000:06.3f}s"
