"""Join clips into one video, and search its pictures for each clip's captions.

A hit is right if it lies in its caption's clip. --even embeds as many evenly spaced frames too, and
--dense a frame a second. With PyTorch installed, a sample of frames gives the time that SigLIP 2
takes for a frame a second in float32.

Usage: python benchmarks/search_clips.py CLIPS.jsonl [--even] [--dense] [--save FILE.npz]
"""

import argparse
import os
import tempfile
import time
from importlib.util import find_spec
from itertools import islice, pairwise

import av
import numpy as np
from PIL import Image

from vidsift.cache import Parts
from vidsift.datasets.reader import read_dataset
from vidsift.evaluation.intervals import Bootstrap
from vidsift.frames.candidate_times import centres
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import MODEL_SIDE, Moment
from vidsift.frames.query import Query
from vidsift.retrieval.picture_hits import seen_hits
from vidsift.retrieval.searching import Searcher
from vidsift.spacing import spread
from vidsift.video.pictures.picture import fit
from vidsift.video.reader import Video
from vidsift.video.sources.digest import content_id
from vidsift.video.span import Span
from vidsift.video.writing.writer import VideoWriter

SIDE, TOP, TIMED_FRAMES, EXAMPLES = 640, 5, 24, 30


def join(clips, path):
    """Return where each clip starts. Every frame keeps its own timing."""
    starts, writer = [0.0], None
    with av.open(path, "w", format="mp4") as container:
        for clip in clips:
            with Video(clip.video) as video:
                writer = writer or VideoWriter(container, fit(video.size, SIDE), video.rate)
                times = video.frame_times(0, video.duration)
                for shown_at, image in video.map(times, lambda p: (p.time, p.image(SIDE))):
                    writer.add(image, starts[-1] + shown_at)
                starts.append(starts[-1] + video.duration)
        writer.finish()
    return starts[:-1]


def evenly_spaced(path, embedder, count=None):
    """Without a count, take a frame a second."""
    with Video(path) as video:
        wanted, rows = centres(Span(0, video.duration), count or round(video.duration)), {}
        for first in range(0, len(wanted), 32):
            some = wanted[first : first + 32]
            images = dict(video.map(some, lambda p: (p.time, p.image(MODEL_SIDE))))
            rows.update(zip(images, embedder.images(list(images.values())), strict=True))
        edges = pairwise([0, *((a + b) / 2 for a, b in pairwise(rows)), video.duration])
    return [Moment(at, (span,), rows[at]) for at, span in zip(rows, edges, strict=True)]


def timed(find, *arguments):
    began = time.process_time()
    return find(*arguments), time.process_time() - began


def float32_seconds(path):
    """Decoding is left out, in the peer's favour."""
    embedder = Embedder(runtime="torch", device="cpu")
    with Video(path) as video:
        times = centres(Span(0, video.duration), TIMED_FRAMES)
        images = video.map(times, lambda picture: picture.image(MODEL_SIDE))
        embedder.images(images[:1])  # This loads the model.
        return timed(embedder.images, images)[1] * video.duration / len(images)


def cropped_frame(clip):
    with Video(clip.video) as video:
        (image,) = video.map([video.duration / 2], lambda picture: picture.image())
    return image.crop((image.width // 4, image.height // 4, *image.size))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("--clips", type=int, default=100)
    parser.add_argument("--captions", type=int, default=4, help="for each clip")
    parser.add_argument("--even", action="store_true")
    parser.add_argument("--dense", action="store_true")
    parser.add_argument("--keep", type=float)
    parser.add_argument("--save", help="the frames' and the queries' vectors, for search_index.py")
    asked = parser.parse_args()

    everything = read_dataset(asked.dataset).clips
    clips = spread(everything, asked.clips)
    searcher = Searcher(keep=asked.keep)
    embedder = searcher.embedder
    embedder.images([Image.new("RGB", (32, 32))])  # This loads the model.
    with tempfile.TemporaryDirectory() as scratch:
        starts = join(clips, path := os.path.join(scratch, "joined.mp4"))
        (parts := Parts(content_id(path))).forget()  # so that nothing is stored already
        ways = {"vidsift": timed(lambda: searcher.contents(path, ["seen"], (0, None)).moments)}
        parts.forget()
        if asked.even:
            ways["evenly spaced"] = timed(evenly_spaced, path, embedder, len(ways["vidsift"][0]))
        if asked.dense:
            ways["a frame a second"] = timed(evenly_spaced, path, Embedder())
        if find_spec("torch"):
            print(f"a frame a second in float32: about {float32_seconds(path):.0f} CPU s")

    pairs = [(n, c) for n, clip in enumerate(clips) for c in spread(clip.captions, asked.captions)]
    queries = [Query(embedder, caption) for _, caption in pairs]
    bootstrap = Bootstrap([clips[number].origin or clips[number].video for number, _ in pairs])
    right = {}
    for way, (moments, seconds) in ways.items():
        found = [[hit.time for hit in islice(seen_hits(moments, q), TOP)] for q in queries]
        is_right = [
            np.searchsorted(starts, np.array(times) + 1e-4, side="right") - 1 == number
            for times, (number, _) in zip(found, pairs, strict=True)
        ]
        right[way] = np.array([each[0] for each in is_right], float)
        print(
            f"{way}: {len(moments)} frames in {seconds:.0f} CPU s;",
            f"rank 1 {bootstrap.mean(right[way]).text('.1%')};",
            f"top {TOP} {bootstrap.mean([float(each.any()) for each in is_right]).text('.1%')};",
            f"our lead {bootstrap.mean(right['vidsift'] - right[way]).text('+.1%')}",
        )

    present = {clip.origin or clip.video for clip in clips}
    others = spread([c for c in everything if (c.origin or c.video) not in present], 2 * len(clips))
    strangers = [Query(embedder, clip.captions[0]) for clip in others]
    for name, some in {"these captions": queries, "other clips' captions": strangers}.items():
        weak = [float(next(seen_hits(ways["vidsift"][0], query)).is_weak) for query in some]
        print(f"weak for {Bootstrap(range(len(some))).mean(weak).text('.1%')} of {name}")
    for name, some in {"these clips": clips, "other clips": others}.items():
        examples = (Query(embedder, cropped_frame(clip)) for clip in spread(some, EXAMPLES))
        weak = [float(next(seen_hits(ways["vidsift"][0], query)).is_weak) for query in examples]
        print(f"weak for {Bootstrap(range(len(weak))).mean(weak).text('.0%')} of frames of {name}")
    if asked.save:
        frames = {each.time: each.embedding for moments, _ in ways.values() for each in moments}
        directions = np.stack([query.direction for query in queries])
        np.savez(asked.save, frames=np.stack([*frames.values()]), queries=directions)


if __name__ == "__main__":
    main()
