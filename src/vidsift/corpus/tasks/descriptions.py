"""The task of `vidsift caption --every`. A rerun asks only for the windows that are missing."""

from __future__ import annotations

import io
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from PIL import Image

from vidsift.captions import descriptions
from vidsift.captions.by_window import WindowCaptioner
from vidsift.captions.captioner import Captioner
from vidsift.captions.results import Caption, Captions
from vidsift.captions.windows import Every, windows_of
from vidsift.corpus.done import Done, Record
from vidsift.corpus.items import Item
from vidsift.corpus.output import map_paths, save_video
from vidsift.corpus.tasks.select import SHEET, SHEET_SIDE, SelectTask
from vidsift.errors import AnswerError, VideoError
from vidsift.frames.frame import Frame
from vidsift.frames.selection import encode, shrunk
from vidsift.progress import Progress
from vidsift.storage import Folder
from vidsift.video.reader import Video
from vidsift.video.span import span_of

_MISSING = "missing_windows"
_COUNTS = "candidates", "tokens_kept", "tokens"


def caption_windows(
    frames: SelectTask,
    captioner: Captioner,
    every: Every,
    item: Item,
    video: Video,
    progress: Progress | None,
) -> Done:
    request, earlier, encoded = frames.request_for(item), item.earlier, {}

    def put_away(caption: Caption) -> Caption:
        """An hour of whole frames would fill the memory."""
        encoded.update(frames.encoded(caption.selection))
        side = SHEET_SIDE if frames.sheet else 1
        small = tuple(replace(frame, image=shrunk(frame.image, side)) for frame in caption.frames)
        return replace(caption, selection=replace(caption.selection, frames=small))

    span = span_of(video, request.start, request.end)
    if earlier:
        windows = [(window["start"], window["end"]) for window in earlier.record[_MISSING]]
    else:
        windows = windows_of(video, span, every)
    by_window = WindowCaptioner(
        captioner.caption_of, captioner.model.concurrency, frames.selector, request
    )
    try:
        captions = by_window.caption(video, windows, put_away, progress)
    except (AnswerError, VideoError):
        if earlier:  # what was stored still stands
            return Done(item.key, earlier.record, earlier.curve)
        raise
    record: Record = captions.to_dict() | item.segment
    if (folder := frames.folder) is None:
        return Done(item.key, record)

    files: dict[str, bytes] = {}
    frames.add_frames(item, record["frames"], encoded, files)  # the windows hold the same entries
    curve = [point for window in captions.windows for point in window.selection.curve]
    if earlier:
        record = _joined(map_paths(earlier.record, lambda path: PurePosixPath(path).name), record)
        curve = sorted([*curve, *((time, score) for time, score in earlier.curve)])
    record["subtitles"] = [{"format": f, "path": f"captions.{f}"} for f in descriptions.FORMATS]
    for each in record["subtitles"]:
        files[each["path"]] = descriptions.from_record(record, each["format"]).encode()
    if frames.sheet:
        shown = _all_frames(captions, earlier.record["frames"] if earlier else [], folder)
        whole = replace(captions.windows[0].selection, frames=shown, curve=tuple(curve))
        sheet = replace(whole, start=span.start, end=span.end).sheet()
        record["sheet"], files[SHEET] = SHEET, encode(sheet, "png")
    kept = {frame["path"] for frame in record["frames"]} - files.keys()
    return save_video(folder, item, record, files, curve, kept=kept)


def _joined(earlier: Record, new: Record) -> Record:
    windows = sorted([*earlier["windows"], *new["windows"]], key=lambda window: window["start"])
    counts = {name: earlier[name] + new[name] for name in _COUNTS if name in new}
    return (new | counts) | {
        "caption": " ".join(window["caption"] for window in windows),
        "frames": [frame for window in windows for frame in window["frames"]],
        "warnings": list(dict.fromkeys([*earlier["warnings"], *new["warnings"]])),
        "windows": windows,
    }


def _all_frames(
    captions: Captions, stored: list[dict[str, Any]], folder: Folder
) -> tuple[Frame, ...]:
    frames = list(captions.frames)
    for entry in stored:
        if data := folder.read(entry["path"]):
            image = shrunk(Image.open(io.BytesIO(data)).convert("RGB"), SHEET_SIDE)
            spans = tuple((start, end) for start, end in entry["spans"])
            frames.append(Frame(image, entry["time"], entry["score"], spans, entry.get("index")))
    return tuple(sorted(frames, key=lambda frame: frame.time))
