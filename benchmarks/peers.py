"""The other ways to get k frames, each written as its documentation suggests.

Usage: python peers.py NAME VIDEO K FOLDER
Each imports its library itself, so that it is timed with its own imports alone.
"""

import sys


def centres(count: int, k: int) -> list[int]:
    return [int((i + 0.5) * count / k) for i in range(k)]


def opencv(video: str, k: int, folder: str) -> None:
    import cv2

    capture = cv2.VideoCapture(video)
    for index in centres(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), k):
        capture.set(cv2.CAP_PROP_POS_FRAMES, index)
        cv2.imwrite(f"{folder}/{index}.jpg", capture.read()[1])


def decord(video: str, k: int, folder: str) -> None:
    from decord import VideoReader
    from PIL import Image

    reader = VideoReader(video)
    for number, frame in enumerate(reader.get_batch(centres(len(reader), k)).asnumpy()):
        Image.fromarray(frame).save(f"{folder}/{number}.jpg", quality=92)


def torchcodec(video: str, k: int, folder: str) -> None:
    from PIL import Image
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(
        video, seek_mode="approximate", dimension_order="NHWC", num_ffmpeg_threads=0
    )
    for number, frame in enumerate(decoder.get_frames_at(centres(len(decoder), k)).data):
        Image.fromarray(frame.numpy()).save(f"{folder}/{number}.jpg", quality=92)


def pyscenedetect(video: str, k: int, folder: str) -> None:
    """Finds the shots, and saves a frame of each of k of them."""
    from scenedetect import open_video, save_images

    save_images(some_of(shots(video), k), open_video(video), num_images=1, output_dir=folder)


def shots(video: str) -> list:
    from scenedetect import ContentDetector, detect

    return detect(video, ContentDetector(), start_in_scene=True)


def some_of(all_shots: list, k: int | str) -> list:
    wanted = len(all_shots) if k == "auto" else k
    return [all_shots[index] for index in sorted(set(centres(len(all_shots), wanted)))]


def middles(some_shots: list) -> list[float]:
    return [(start.seconds + end.seconds) / 2 for start, end in some_shots]


def decode(video: str, k: int, folder: str) -> None:
    """Decodes every frame on all cores, and does nothing with them."""
    import av

    with av.open(video) as container:
        container.streams.video[0].thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


if __name__ == "__main__":
    name, video, k, folder = sys.argv[1:]
    globals()[name](video, k if k == "auto" else int(k), folder)
