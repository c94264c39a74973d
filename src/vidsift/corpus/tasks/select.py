"""The task of `vidsift select`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from PIL import Image

from vidsift.corpus.done import Done
from vidsift.corpus.items import Item
from vidsift.corpus.output import save_video, stem_of
from vidsift.corpus.task import VideoTask
from vidsift.frames.request import AUTO, Request
from vidsift.frames.scorers import BUILT_IN
from vidsift.frames.selection import Selection
from vidsift.frames.selector import Selector
from vidsift.progress import Progress
from vidsift.scenes.outline import Row
from vidsift.storage import Folder
from vidsift.times import time_in_name
from vidsift.video.pictures.images import encode
from vidsift.video.reader import Video

_SUFFIXES = {"jpeg": "jpg", "png": "png"}
_EXTRAS = "strict", "count_frames", "explain"  # the parts of a request that change no pick
SHEET, EXPLANATION = "sheet.png", "boundaries.csv"
SHEET_SIDE = 400  # enough for a sheet of several frames


@dataclass(frozen=True)
class SelectTask(VideoTask):
    selector: Selector
    request: Request
    folder: Folder | None
    image_format: str = "jpeg"
    sheet: bool = False
    grid: bool = False

    @property
    def holds_large_model(self) -> bool:
        entry = BUILT_IN.get(self.selector.name)
        return entry is not None and entry.download_mb > 0

    @property
    def grows_with_length(self) -> bool:
        request = self.request
        reads_all = request.strict or request.count_frames or request.candidates == "all"
        return reads_all or request.k == AUTO or self.selector.scorer.is_query

    @property
    def settings(self) -> dict[str, Any]:
        selector = self.selector
        settings = {
            "command": "select",
            "selector": selector.name,
            "scorer": selector.scorer.identity,
        }
        if selector.scorer.runtime:
            settings["query_runtime"] = selector.scorer.runtime
        asked = {name: value for name, value in asdict(self.request).items() if name not in _EXTRAS}
        return settings | asked | {"format": self.image_format}

    @property
    def extras(self) -> list[str]:
        drawn = ["sheet"] * self.sheet + ["grid"] * self.grid
        return drawn + [name for name in _EXTRAS if getattr(self.request, name)]

    def run(self, item: Item, progress: Progress | None) -> Done:
        request, encoded = self.request_for(item), {}
        # A hundred whole frames would fill the memory, and their files do not.
        drawn_side = SHEET_SIDE if request.most_frames > 16 else None
        kept_side = drawn_side if self.sheet or self.grid else 1

        def keep_file(time: float, image: Image.Image) -> None:
            if self.folder:
                encoded[time] = encode(image, self.image_format)

        with Video(item.video) as video:
            selection = self.selector.select_from(video, request, progress, keep_file, kept_side)
        return self.save(item, selection.to_dict(), selection, encoded)

    def request_for(self, item: Item) -> Request:
        """A data set's own segment goes before `--start` and `--end`."""
        if item.segment:
            return replace(self.request, start=item.start or 0, end=item.end)
        return self.request

    def encoded(self, selection: Selection) -> dict[float, bytes]:
        """Return each frame's file by its time, if files are wanted."""
        frames = selection.frames if self.folder else ()
        return {frame.time: encode(frame.image, self.image_format) for frame in frames}

    def save(
        self,
        item: Item,
        record: dict[str, Any],
        selection: Selection,
        encoded: dict[float, bytes],
        more: dict[str, bytes] | None = None,
    ) -> Done:
        record |= item.segment
        if self.folder is None:
            return Done(item.key, record)
        files = dict(more or {})
        self.add_frames(item, record["frames"], encoded, files)
        if self.sheet:
            record["sheet"], files[SHEET] = SHEET, encode(selection.sheet(), "png")
        if self.grid:
            record["grid"] = f"grid.{_SUFFIXES[self.image_format]}"
            files[record["grid"]] = encode(selection.to_grid(), self.image_format)
        if self.request.explain:
            record["explanation"], files[EXPLANATION] = EXPLANATION, _table(selection._explanation)
        return save_video(self.folder, item, record, files, selection.curve)

    def add_frames(
        self,
        item: Item,
        entries: list[dict[str, Any]],
        encoded: dict[float, bytes],
        files: dict[str, bytes],
    ) -> None:
        """Put the frames' files among `files`, and their names into their entries."""
        suffix = _SUFFIXES[self.image_format]
        for entry in entries:
            name = f"{stem_of(item.source)}_{time_in_name(entry['time'])}"
            while f"{name}.{suffix}" in files:  # over 1,000 frames a second
                name += "+"
            entry["path"] = f"{name}.{suffix}"
            files[entry["path"]] = encoded[entry["time"]]


def _table(rows: Sequence[Row]) -> bytes:
    import csv
    import io

    columns = dict.fromkeys(column for row in rows for column in row)
    writer = csv.DictWriter(text := io.StringIO(), columns or ["first", "second", "decision"])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
