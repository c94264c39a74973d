"""A video reader for qwen-vl-utils. After `install()`, `process_vision_info` uses vidsift."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from vidsift.errors import needs_extra
from vidsift.frames.request import AUTO, make_request
from vidsift.frames.selector import Selector
from vidsift.logs import log
from vidsift.video.reader import Video
from vidsift.video.span import span_of

with needs_extra("qwen", "the qwen-vl-utils reader"):
    import torch
    from qwen_vl_utils import vision_process

NAME, _FALLBACK = "vidsift", "torchvision"
_LONGEST_SIDE = 1280  # qwen-vl-utils shrinks a frame further, to 768 tokens at most

Reader = Callable[[dict[str, Any]], tuple[torch.Tensor, dict[str, Any], float]]

_own_fallback: Reader = vision_process.VIDEO_READER_BACKENDS[_FALLBACK]


def install(selector: Selector | None = None, *, repeat: int = 1) -> None:
    """Make vidsift the reader. `repeat` is that of `Selection.to_transformers`."""
    readers = vision_process.VIDEO_READER_BACKENDS
    readers[NAME] = partial(_read, selector or Selector(), repeat)
    readers[_FALLBACK] = _fall_back_for_others
    vision_process.FORCE_QWENVL_VIDEO_READER = NAME
    vision_process.get_video_reader_backend.cache_clear()


def _read(
    selector: Selector, repeat: int, part: dict[str, Any]
) -> tuple[torch.Tensor, dict[str, Any], float]:
    """`part` is a video in a message, with the host's own settings, or with `"nframes": "auto"`."""
    ask = partial(
        make_request,
        start=part.get("video_start"),
        end=part.get("video_end"),
        max_side=_LONGEST_SIDE,
    )
    with Video(part["video"].removeprefix("file://")) as video:
        request = ask(AUTO) if part.get("nframes") == AUTO else ask()
        if request.k != AUTO:
            frames = round(span_of(video, request.start, request.end).length * video.rate)
            total = vision_process.smart_nframes(part, max(2, frames), video.rate)
            request = ask(max(1, total // repeat))
        selection = selector.select_from(video, request)
    for warning in selection.warnings:
        log.warning("%s: %s", selection.source, warning)
    given = selection.to_transformers(repeat=repeat)
    pixels, metadata = torch.from_numpy(given["videos"][0]), given["video_metadata"][0]
    if len(pixels) % vision_process.FRAME_FACTOR:
        pixels = torch.cat([pixels, pixels[-1:]])
        metadata["frames_indices"].append(metadata["frames_indices"][-1])
    told = {name: metadata[name] for name in ("fps", "frames_indices", "total_num_frames")}
    mean_rate = len(pixels) / (selection.end - selection.start)
    return pixels.permute(0, 3, 1, 2), told | {"video_backend": NAME}, mean_rate


def _fall_back_for_others(part: dict[str, Any]) -> tuple[torch.Tensor, dict[str, Any], float]:
    """The host answers any reader's error by taking evenly spaced frames. Ours must be seen."""
    if (error := sys.exception()) and vision_process.get_video_reader_backend() == NAME:
        raise error
    return _own_fallback(part)
