"""Ask an index of real talks questions in other words than the speaker's, and for absent things.

    vidsift index talks/ -o library
    python benchmarks/search_questions.py library

search_questions.json names the talks. Its questions are model-written and model-labelled, and the
weights were fitted on the talks under "fit" only. The peers rank the index's own passages, by BM25
with English stems or by the encoder's cosine. Their hit is a whole passage, and ours one sentence.
"""

import argparse
import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import lancedb
import numpy as np
from lancedb.index import FTS

import vidsift
from vidsift.evaluation.intervals import Bootstrap
from vidsift.retrieval import meaning
from vidsift.retrieval.passage_table import PassageTable
from vidsift.retrieval.tables import Database, among
from vidsift.storage import Folder

SLACK_SECONDS, TOP = 3, 5


def is_right(hit, talk, spans):
    pairs = ((found, true) for found in hit.spans for true in spans)
    overlaps = (a - SLACK_SECONDS <= d and c <= b + SLACK_SECONDS for (a, b), (c, d) in pairs)
    return Path(hit.source).stem == talk and any(overlaps)


def peers(index, folder, scratch):
    table, found, texts, embeddings = PassageTable(Database(Folder(folder))), [], [], []
    for video in index.list_videos():
        for row in table.rows(among([video.id]), "kind", "spans", "lines", "embeddings"):
            spans = row["spans"]
            spans = [(spans[0][0], spans[-1][1])] if row["kind"] == "said" else spans
            found.append(SimpleNamespace(source=video.name, spans=spans))
            texts.append({"number": len(texts), "text": " ".join(row["lines"])})
            embeddings.append(np.frombuffer(row["embeddings"], np.float16)[: meaning.WIDTH])
    embeddings = np.stack(embeddings, dtype=np.float32)
    keywords = lancedb.connect(scratch).create_table("texts", texts)
    keywords.create_index("text", config=FTS())

    def by_keywords(text):
        rows = keywords.search(text, query_type="fts").limit(TOP).to_list()
        return [found[row["number"]] for row in rows]

    def by_cosine(text):
        return [found[n] for n in np.argsort(-embeddings @ meaning.query_embedding(text))[:TOP]]

    return {"keywords (BM25)": by_keywords, "the encoder alone": by_cosine}


def share(values):
    values = list(map(float, values))
    return f"{Bootstrap(range(len(values))).mean(values).text('.0%')} of {len(values)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("index")
    parser.add_argument("--split", choices=["fit", "test"], default="test")
    parser.add_argument("--misses", action="store_true", help="print each wrong first hit")
    asked = parser.parse_args()
    listed = json.loads(Path(__file__).with_suffix(".json").read_text("utf-8"))[asked.split]
    questions = [(talk, each) for talk, own in listed["questions"].items() for each in own]
    is_across = np.array([each.get("across_languages", False) for _, each in questions])
    index = vidsift.Index(asked.index, create=False)

    def measure(way, search):
        found = [search(each["text"]) for _, each in questions]
        right = [
            [is_right(hit, talk, each["at"]) for hit in hits]
            for hits, (talk, each) in zip(found, questions, strict=True)
        ]
        first = np.array([any(each[:1]) for each in right])
        print(f"{way}: rank 1 {share(first)}; top {TOP} {share(map(any, right))};", end=" ")
        print(f"across languages, rank 1 {share(first[is_across])}")
        return found, first

    with tempfile.TemporaryDirectory() as scratch:
        for way, search in peers(index, asked.index, scratch).items():
            measure(way, search)
    found, first = measure("vidsift", index.search)
    marked = [hits[0].is_weak for hits, is_good in zip(found, first, strict=True) if is_good]
    absent = [index.search(text)[0].is_weak for text in listed["absent"]]
    print(f"  weak: {share(absent)} absent things; {share(marked)} right first hits")
    for (talk, each), hits, is_good in zip(questions, found, first, strict=True):
        if asked.misses and not is_good:
            hit = hits[0]
            print(talk, each, "\n   ", hit.score, hit.source, hit.time, hit.why, hit.words[:150])


if __name__ == "__main__":
    main()
