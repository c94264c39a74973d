"""Time many videos in one process, as a data loader calls: k frames of each, as one array.

Imports and the first call are left out. Needs the packages of requirements.txt.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from peers import centres

import vidsift


def opencv(video: str, k: int) -> np.ndarray:
    import cv2

    capture, frames = cv2.VideoCapture(video), []
    for index in centres(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), k):
        capture.set(cv2.CAP_PROP_POS_FRAMES, index)
        frames.append(cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB))
    return np.stack(frames)


def decord(video: str, k: int) -> np.ndarray:
    from decord import VideoReader

    reader = VideoReader(video)
    return reader.get_batch(centres(len(reader), k)).asnumpy()


def torchcodec(video: str, k: int) -> np.ndarray:
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(
        video, seek_mode="approximate", dimension_order="NHWC", num_ffmpeg_threads=0
    )
    return decoder.get_frames_at(centres(len(decoder), k)).data.numpy()


TOOLS = {
    "OpenCV": opencv,
    "vidsift": lambda video, k: vidsift.select(video, k).to_array(),
    "vidsift uniform": lambda video, k: vidsift.select(video, k, selector="uniform").to_array(),
    "torchcodec": torchcodec,  # before decord, after which PyTorch can fail to load
    "decord": decord,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("-k", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    videos, seconds = list(map(str, options.videos)), {name: [] for name in TOOLS}
    for tool in TOOLS.values():
        tool(videos[0], options.k)
    for _ in range(options.repeats):  # in turn, so that a slow spell falls on all of them
        for name, tool in TOOLS.items():
            began = time.perf_counter()
            for video in videos:
                assert len(tool(video, options.k)) == options.k
            seconds[name].append((time.perf_counter() - began) / len(videos))
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    print(f"| {len(videos)} videos, k = {options.k} | A video | To OpenCV |\n|---|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {1000 * median:.0f} ms | {median / medians['OpenCV']:.2f}x |")


if __name__ == "__main__":
    main()
