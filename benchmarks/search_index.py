"""How quick and how exact a large index is. Needs the search extra.

search_index.py million DIR       time queries on made-up vectors; DIR is filled once, and kept
search_index.py exactness NPZ...  approximate against exact search, on the embeddings that
                                  `vidsift evaluate search -o` saves
"""

import argparse
import tempfile
import time
from types import SimpleNamespace

import numpy as np

from vidsift.evaluation.intervals import Bootstrap
from vidsift.frames.moments import Moment
from vidsift.retrieval import table as tables
from vidsift.retrieval.index import best_hits, rows_for
from vidsift.retrieval.places import Place
from vidsift.storage import Folder

WIDTH, TOPICS = 768, 2000


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def add(table: tables.MomentTable, number: int, vectors: np.ndarray) -> None:
    moments = [Moment(n, ((n, n + 1),), row) for n, row in enumerate(vectors)]
    table.add(f"{number:x}", Place(f"{number}.mp4"), moments)


def million(folder: Folder, rows: int) -> None:
    table, generator = tables.MomentTable(folder), np.random.default_rng(0)
    topics = generator.standard_normal((TOPICS, WIDTH), np.float32)
    if len(table) < rows or table.has_many_unindexed():
        began = time.process_time()
        while (missing := min(rows - len(table), 50_000)) > 0:
            noise = generator.standard_normal((missing, WIDTH), np.float32)
            add(table, len(table), unit(noise + topics[generator.integers(TOPICS, size=missing)]))
        written = time.process_time()
        table.tidy()
        indexed = time.process_time()
        print(f"CPU: {written - began:.0f} s to write, {indexed - written:.0f} s to index")

    def timed(work, count: int) -> str:
        seconds = []
        for direction in unit(generator.standard_normal((count + 3, WIDTH), np.float32)):
            clock, cpu = time.perf_counter(), time.process_time()
            work(direction)
            seconds.append([time.perf_counter() - clock, time.process_time() - cpu])
        wall, cpu = 1000 * np.array(seconds[3:]).T  # The first queries load the vector index.
        spread = f"{np.median(wall):.0f} ms (95% within {np.quantile(wall, 0.95):.0f})"
        return f"{spread}, CPU {np.median(cpu):.0f} ms; the first took {seconds[0][0]:.2f} s"

    def search(direction: np.ndarray) -> None:
        query = SimpleNamespace(direction=direction, probability=lambda _: None)
        assert len(best_hits(table, folder, query, 5)) == 5

    print(f"{len(table):,} rows, the top 5: {timed(search, 100)}")
    videos = list(table.places())
    print(f"comparing every row: {timed(lambda q: table.nearest(q, rows_for(5), videos), 2)}")


def exactness(files: list[str]) -> None:
    stored = [np.load(file) for file in files]
    frames, queries = (np.concatenate([s[name] for s in stored]) for name in ("frames", "queries"))
    tables.EXACT_ROWS = 256  # or so few frames would be searched exactly
    with tempfile.TemporaryDirectory() as folder:
        add(table := tables.MomentTable(Folder(folder)), 0, frames)
        table.tidy()
        shares = []
        for query in queries:
            rows = table.nearest(query, rows_for(10))
            rows.sort(key=lambda row: -row.moment.embedding @ query)
            exact = set(np.argsort(-frames @ query)[:10].tolist())
            shares.append(len(exact & {int(row.moment.time) for row in rows[:10]}) / 10)
    found = Bootstrap([str(number) for number in range(len(shares))]).mean(shares)
    print(f"{len(frames)} frames, {len(queries)} texts: {found.text('.1%')} of the exact top ten")


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("what", choices=["million", "exactness"])
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.what == "million":
        million(Folder(options.paths[0]), options.rows)
    else:
        exactness(options.paths)


if __name__ == "__main__":
    main()
