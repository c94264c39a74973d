"""Compare all of SigLIP's tokens with `lite` and `resize` at finding frames.

    python benchmarks/search_tokens.py msrvtt/train.jsonl FOLDER...

First two frames of each clip are searched for five of its captions. Then frames of full-size videos
are searched for small things in them. search_small_subjects.json lists those frames and, for each
query, the frames that show it; they are model-labelled. The FOLDERs hold its videos.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from vidsift.datasets.reader import read_dataset
from vidsift.evaluation.intervals import Bootstrap
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import MODEL_SIDE
from vidsift.frames.query import Query
from vidsift.retrieval.pruned import PrunedEmbedder
from vidsift.video.reader import Video

WAYS = [("resize", 1.0), ("lite", 0.62), ("resize", 0.62), ("lite", 0.5), ("resize", 0.5)]


def frames_of(path, times_in):
    with Video(path) as video:
        return video.map(times_in(video.duration), lambda picture: picture.image(MODEL_SIDE))


def compare(images, queries):
    """Each query is a text, the numbers of the frames that are right, and its group."""
    texts, answers, groups = zip(*queries, strict=True)
    embedder, bootstrap = Embedder(runtime="onnx"), Bootstrap(groups)
    directions = np.stack([Query(embedder, text).direction for text in texts])
    print(f"{len(images)} frames, {len(texts)} queries")
    with_all = None
    for scorer, keep in WAYS:
        pruned = PrunedEmbedder(runtime="onnx", keep=keep, scorer=scorer)
        pruned.images(images[:1])
        began = time.process_time()
        embeddings = np.concatenate([pruned.images([image]) for image in images])
        seconds = (time.process_time() - began) / len(images)
        firsts = (directions @ embeddings.T).argmax(axis=1)
        right = np.array([first in own for first, own in zip(firsts, answers, strict=True)], float)
        with_all = right if with_all is None else with_all
        figures = bootstrap.mean(right).text(".1%"), bootstrap.mean(right - with_all).text("+.1%")
        print("all" if keep == 1 else f"{scorer} {keep}", f"{seconds:.3f} s", *figures, sep="\t")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--limit", type=int, default=160)
    asked = parser.parse_args()

    by_source = {}
    for clip in read_dataset(asked.dataset).clips:
        by_source.setdefault(clip.origin or clip.video, clip)
    images, queries = [], []
    for number, clip in enumerate(list(by_source.values())[::2][: asked.limit]):
        own = frames_of(clip.video, lambda seconds: [0.27 * seconds, 0.73 * seconds])
        right = range(len(images), len(images) + len(own))
        queries += [(caption, right, str(number)) for caption in clip.captions[::4][:5]]
        images += own
    compare(images, queries)

    if asked.folders:
        small = json.loads(Path(__file__).with_name("search_small_subjects.json").read_text())
        images = []
        for name, times in small["frames"].items():
            path = next(folder / name for folder in asked.folders if (folder / name).exists())
            images += frames_of(path, lambda _, times=times: times)
        compare(images, [(text, right, text) for text, right in small["queries"].items()])


if __name__ == "__main__":
    main()
