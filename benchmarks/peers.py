"""The other ways to get k frames, each written as its documentation suggests.

Usage: python peers.py NAME VIDEO K FOLDER
Each imports its library itself, so that it is timed with its own imports alone.
"""

import sys


def centres(count: int, k: int) -> list[int]:
    return [int((i + 0.5) * count / k) for i in range(k)]


def opencv_frames(video: str, k: int):
    """Yields each frame in BGR."""
    import cv2

    capture = cv2.VideoCapture(video)
    for index in centres(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), k):
        capture.set(cv2.CAP_PROP_POS_FRAMES, index)
        is_read, frame = capture.read()
        if is_read:  # Where the rate varies, its count of frames can point past the end.
            yield frame


def opencv(video: str, k: int, folder: str) -> None:
    import cv2

    for number, frame in enumerate(opencv_frames(video, k)):
        cv2.imwrite(f"{folder}/{number}.jpg", frame)


def decord(video: str, k: int, folder: str) -> None:
    from decord import VideoReader
    from PIL import Image

    reader = VideoReader(video)
    for number, frame in enumerate(reader.get_batch(centres(len(reader), k)).asnumpy()):
        Image.fromarray(frame).save(f"{folder}/{number}.jpg", quality=92)


def shots(video: str) -> list:
    from scenedetect import ContentDetector, detect

    return detect(video, ContentDetector(), start_in_scene=True)


def some_of(all_shots: list, k: int | str) -> list:
    wanted = len(all_shots) if k == "auto" else k
    return [all_shots[index] for index in sorted(set(centres(len(all_shots), wanted)))]


def middles(some_shots: list) -> list[float]:
    return [(start.seconds + end.seconds) / 2 for start, end in some_shots]


if __name__ == "__main__":
    name, video, k, folder = sys.argv[1:]
    globals()[name](video, int(k), folder)
