"""How quick and how exact a large index is, and what meaning costs. Needs the search extra.

search_index.py speed DIR         time whole searches of 1,000 made-up videos; DIR is filled once
search_index.py exactness NPZ...  approximate against exact search, on the embeddings that
                                  `search_clips.py --save` saves
search_index.py cost TALK...      the CPU time of looking, listening and embedding the words
"""

import argparse
import io
import os
import string
import tempfile
import time
from dataclasses import replace

import numpy as np
from PIL import Image

import vidsift
from vidsift.cache import Parts
from vidsift.corpus.places import Place
from vidsift.evaluation.intervals import Bootstrap
from vidsift.frames.moments import Moment
from vidsift.retrieval import meaning, vector_table
from vidsift.retrieval.catalogue import Catalogue, CatalogueEntry, SpeechSource
from vidsift.retrieval.hits import KINDS
from vidsift.retrieval.index import rows_for
from vidsift.retrieval.moment_table import MomentTable, Stretch, ThumbnailTable
from vidsift.retrieval.passage_table import PassageTable
from vidsift.retrieval.passages import spoken_passages, written_passage
from vidsift.retrieval.searching import Searcher
from vidsift.retrieval.tables import Database
from vidsift.storage import Folder
from vidsift.video.sources.digest import content_id
from vidsift.words.cue import Cue
from vidsift.words.transcriber import Transcriber

WIDTH, TOPICS, VOCABULARY, SECONDS = 768, 2000, 20_000, 360
_COMMON = "the of and to a in is that it for on with as this we you are be at white bird"
COMMON = _COMMON.split()


def made_up_index(folder: str, hours: float = 100) -> vidsift.Index:
    """Each video lasts six minutes, with a frame and ten words every 4 s and a slide a minute."""
    videos = round(hours * 3600 / SECONDS)
    index, database = vidsift.Index(folder), Database(Folder(str(folder)))
    if (present := len(index.list_videos())) >= videos:
        return index
    generator = np.random.default_rng(0)
    topics = generator.standard_normal((TOPICS, WIDTH), np.float32)
    letters, lengths = list(string.ascii_lowercase), generator.integers(3, 10, VOCABULARY)
    vocabulary = np.array(COMMON + ["".join(generator.choice(letters, n)) for n in lengths])
    shares = 1 / np.arange(1, len(vocabulary) + 1)  # Zipf's law
    blurred = Image.fromarray(generator.integers(0, 255, (9, 16, 3), np.uint8)).resize((320, 180))
    blurred.save(jpeg := io.BytesIO(), "JPEG", quality=60)

    def lines(count: int, words: int) -> list[str]:
        return list(
            map(" ".join, generator.choice(vocabulary, (count, words), p=shares / shares.sum()))
        )

    def embedded(passage):
        rows = generator.standard_normal((2 + len(passage.sentences), meaning.WIDTH))
        rows += topics[generator.integers(TOPICS), : meaning.WIDTH]
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return replace(passage, embeddings=rows.astype(np.float16))

    entries, tables = (
        [],
        [kind(database) for kind in (MomentTable, PassageTable, ThumbnailTable, Catalogue)],
    )
    moments, passages, thumbnails, catalogue = tables
    stretches = [Stretch(start + 2.0, start, start + 4.0) for start in np.arange(0.0, SECONDS, 4)]
    for number in range(present, videos):
        key, count = f"{number:032x}", len(stretches)
        rows = generator.standard_normal((count, WIDTH), np.float32)
        rows += topics[generator.integers(TOPICS, size=count)]
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        moments.add(
            key, [Moment(s.time, (s[1:],), r) for s, r in zip(stretches, rows, strict=True)]
        )
        thumbnails.add(key, stretches, {each.time: jpeg.getvalue() for each in stretches})
        cues = [Cue(*s[1:], text) for s, text in zip(stretches, lines(count, 10), strict=True)]
        slides = [
            written_passage(start + 58, ((start, start + 60),), "\n".join(lines(8, 6)))
            for start in np.arange(0.0, SECONDS, 60)
        ]
        passages.add(key, list(map(embedded, [*spoken_passages(cues), *slides])))
        place = Place(name := f"{lines(1, 3)[0]} {number}.mp4", f"/made-up/{name}")
        entry = CatalogueEntry(
            key, (place,), SECONDS, key, (None, None), SpeechSource(), True, True
        )
        entries.append(replace(entry, passages=meaning.METHOD))
    catalogue.put(entries)
    for table in tables:
        table.tidy()
    return index


def speed(folder: str) -> None:
    """Half of the queries are said somewhere, and half describe a picture in common words."""
    index = made_up_index(folder)
    index.load()
    said = [" ".join(cue[2].split()[2:6]) for cue in index.cues(index.list_videos()[7].id)[:200:10]]
    queries = said + [f"a white bird {word} the water" for word in COMMON[:20]]
    for top in (5, 48):
        seconds = []
        for query in queries:
            began, cpu = time.perf_counter(), time.process_time()
            index.search(query, top)
            seconds.append([time.perf_counter() - began, time.process_time() - cpu])
        wall, cpu = 1000 * np.array(seconds).T
        spread = f"{np.median(wall):.0f} ms (95% within {np.quantile(wall, 0.95):.0f})"
        print(f"the top {top}: {spread}, CPU {np.median(cpu):.0f} ms")


def exactness(files: list[str]) -> None:
    stored = [np.load(file) for file in files]
    frames, queries = (np.concatenate([s[name] for s in stored]) for name in ("frames", "queries"))
    vector_table.EXACT_ROWS = 256  # or so few frames would be searched exactly
    with tempfile.TemporaryDirectory() as folder:
        table = MomentTable(Database(Folder(folder)))
        table.add("0", [Moment(n, ((n, n + 1),), row) for n, row in enumerate(frames)])
        table.tidy()
        shares = []
        for query in queries:
            rows = table.nearest(query, rows_for(10))["0"]
            rows.sort(key=lambda row: -row.embedding @ query)
            exact = set(np.argsort(-frames @ query)[:10].tolist())
            shares.append(len(exact & {int(row.time) for row in rows[:10]}) / 10)
    found = Bootstrap([str(number) for number in range(len(shares))]).mean(shares)
    print(f"{len(frames)} frames, {len(queries)} texts: {found.text('.1%')} of the exact top ten")


def cost(talks: list[str]) -> None:
    """Each step finds what the earlier ones stored, and loads its own model."""
    searcher = Searcher(transcriber=Transcriber(subtitles="none"))
    steps = ("off", ["seen", "written"]), ("off", KINDS), ("on", KINDS)
    seconds = np.zeros(len(steps))
    for talk in talks:
        Parts(content_id(talk)).forget()
        for number, (setting, kinds) in enumerate(steps):
            os.environ["VIDSIFT_MEANING"] = setting
            began = time.process_time()
            searcher.contents(talk, kinds, (0, None))
            seconds[number] += time.process_time() - began
    looking, listening, embedding = seconds
    print(f"CPU s: looking {looking:.1f}, listening {listening:.1f}, meaning {embedding:.1f}")
    print(f"{seconds.sum() / (looking + listening):.3f} times as long as without meaning,", end=" ")
    print(f"and {1 + embedding / looking:.3f} times where there are subtitles")


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("what", choices=["speed", "exactness", "cost"])
    parser.add_argument("paths", nargs="+")
    options = parser.parse_args()
    if options.what == "speed":
        speed(options.paths[0])
    else:
        {"exactness": exactness, "cost": cost}[options.what](options.paths)


if __name__ == "__main__":
    main()
