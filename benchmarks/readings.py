"""The slow teacher: the text on show in every second of a recording. Needs the words extra.

Usage: python readings.py VIDEO...      (only fills the cache, in build/readings or $READINGS)

Only what has changed since the last reading is read again, which is many times faster.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

CACHE = Path(os.environ.get("READINGS", "build/readings"))
DETECTOR_SIDE = 1280
CHANGED_LEVELS, CHANGED_PIXELS = 40, 60  # in a copy of 480x270; less is a pointer or noise
MARGIN = 24  # pixels around a change in which text is sought again


class Line(NamedTuple):
    text: str
    confidence: float
    left: int
    top: int
    right: int
    bottom: int

    @property
    def area(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


def every_second(video: Path) -> Iterator[av.VideoFrame]:
    """Yield the first frame of each second. Where there is none, the last one is still on show."""
    count, start, shown = 0, None, None
    with av.open(video) as container:
        for frame in container.decode(video=0):
            start = frame.time if start is None else start
            while count <= frame.time - start:
                count += 1
                shown = frame if count > frame.time - start or shown is None else shown
                yield shown


def readings(video: Path) -> list[list[Line]]:
    stored = CACHE / f"{hashlib.sha256(video.read_bytes()).hexdigest()}.json"
    if not stored.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        stored.write_text(json.dumps(list(_read(video))))
    return [[Line(*line) for line in second] for second in json.loads(stored.read_text())]


def _read(video: Path) -> Iterator[list[Line]]:
    lines, last_small, last_grey = [], None, None
    for frame in every_second(video):
        small = frame.to_ndarray(width=480, height=270, format="gray").astype(np.int16)
        if last_small is None or (abs(small - last_small) > CHANGED_LEVELS).sum() > CHANGED_PIXELS:
            grey = frame.to_ndarray(format="gray").astype(np.int16)
            changed = grey >= 0 if last_grey is None else abs(grey - last_grey) > CHANGED_LEVELS
            lines = _read_again(frame.to_ndarray(format="bgr24"), changed, lines)
            last_small, last_grey = small, grey
        yield lines


def _read_again(pixels: np.ndarray, changed: np.ndarray, before: list[Line]) -> list[Line]:
    import cv2

    kept, known = [], np.zeros_like(changed)
    for line in before:
        if changed[line.area].sum() < 8:
            kept.append(line)
            known[line.area] = True
        else:
            changed[line.area] = True
    near = cv2.dilate(changed.astype(np.uint8), np.ones((2 * MARGIN, 4 * MARGIN), np.uint8))
    scale = min(1, DETECTOR_SIDE / max(changed.shape))
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(near)[2][1:]:
        size = [max(32, round(side * scale / 32) * 32) for side in (width, height)]
        part = cv2.resize(pixels[top : top + height, left : left + width], size)
        boxes = _engine()._load_det_model()(part).boxes
        for box in () if boxes is None else boxes * [width, height] / size + [left, top]:
            line = Line("", 0, *map(int, box.min(axis=0)), *map(int, box.max(axis=0) + 1))
            if changed[line.area].any() and known[line.area].mean() < 0.5:
                read = _engine().recognize_txt([np.ascontiguousarray(pixels[line.area])])
                kept.append(line._replace(text=read.txts[0], confidence=float(read.scores[0])))
                known[line.area] = True
    return kept


@cache
def _engine():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "error",
            "Det.limit_type": "max",
            "Det.limit_side_len": DETECTOR_SIDE,
            "Rec.rec_img_shape": [
                3,
                48,
                64,
            ],  # or a short word is padded, at several times the cost
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(f"{name}: {len(readings(Path(name)))} seconds", flush=True)
