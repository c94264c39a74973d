"""A video loader for vLLM: `--media-io-kwargs '{"video": {"video_backend": "vidsift"}}'`."""

from __future__ import annotations

import math
import os
from functools import cache
from typing import TYPE_CHECKING, Any

from vidsift.errors import VidsiftError
from vidsift.system import whole_number

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from vidsift.frames.selector import Selector

NAME = "vidsift"


def register() -> None:
    """vLLM calls this in each of its processes, through an entry point."""
    from vllm.multimodal.video import VIDEO_LOADER_REGISTRY, VideoLoader

    VIDEO_LOADER_REGISTRY.register(NAME)(type("VidsiftLoader", (Loader, VideoLoader), {}))


class Loader:
    @classmethod
    def load_bytes(
        cls,
        data: bytes,
        num_frames: int = -1,
        fps: float = -1,
        max_side: int | None = None,
        pick: str | None = None,
        repeat: int = 1,
        scenes: bool = False,
        **_options_of_other_loaders: object,
    ) -> tuple[NDArray[np.uint8], dict[str, Any]]:
        """Return (frames, height, width, 3) pixels, and what a processor needs for their times.

        As in vLLM's own loader, `num_frames` and `fps` are limits, and -1 sets none. With neither,
        each scene gets a frame. vLLM replaces a request's -1 with the server's limit, so `scenes`
        asks for the same within the limits. `repeat` is that of `Selection.to_transformers`.
        """
        from vidsift.frames.request import AUTO, MAX_K, make_request
        from vidsift.video.reader import Video

        try:
            whole_number("repeat", repeat, 8)
            with Video(data) as video:
                limits = [num_frames] * (num_frames > 0) + [video.duration * fps] * (fps > 0)
                most = max(1, math.floor(min([*limits, MAX_K]) / repeat)) if limits else None
                if scenes or most is None:
                    request = make_request(AUTO, max_frames=most, max_side=max_side, pick=pick)
                else:
                    request = make_request(most, max_side=max_side, pick=pick)
                selection = _selector().select_from(video, request)
        except VidsiftError as error:  # vLLM answers a ValueError with status 400 and its words
            raise ValueError(f"vidsift: {error.message}") from error
        given = selection.to_transformers(repeat=repeat)
        metadata = {"video_backend": NAME, "do_sample_frames": False}
        return given["videos"][0], given["video_metadata"][0] | metadata


@cache
def _selector() -> Selector:
    """A request can set the loader's options, so only the server's owner may name a model."""
    from vidsift.frames.selector import Selector

    return Selector(os.environ.get("VIDSIFT_SELECTOR", "default"), device="cpu")
