"""Fit the weights that merge pictures, words and meaning, and write them into the package.

    python scripts/fit_search.py TALKS CLIPS.jsonl INDEX

TALKS is a folder with the talks that benchmarks/search_questions.json names under "fit". CLIPS are
captioned training clips. INDEX is made from both, or used again. Each query's hits compete with
"nothing matches" in a softmax, so one fit gives both the order and the level that is weak.
"""

import argparse
import json
import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

import vidsift
from vidsift.datasets.files import is_video_name
from vidsift.datasets.reader import read_dataset
from vidsift.retrieval import merge
from vidsift.retrieval.passage_table import PassageTable
from vidsift.retrieval.tables import Database
from vidsift.retrieval.terms import stem, words_in
from vidsift.spacing import spread
from vidsift.storage import Folder
from vidsift.video.reader import Video

QUESTIONS = Path(__file__).parents[1] / "benchmarks/search_questions.json"
CLIPS, PHRASES, HITS, SLACK_SECONDS = 40, 120, 30, 3
RIGHT_HITS_MARKED = 0.04  # The aim is a tenth at most, on other talks.
PENALTY = 0.1  # on the squared weights of standardised features

WORDS = ["bias", "written", "log_length", "fit", "fit_by_length", "share_of_lines"]
MEANING = [*WORDS, "has_match", "passage", "page", "sentence"]
FEATURES = {
    "picture": ["bias", "fit", "log_words", "abstractness"],
    "words": WORDS,
    "meaning": MEANING,
}


class Asked(NamedTuple):
    group: str
    text: str
    places: Sequence = ()  # the stem of each right video's name, with a span


def questions(listed):
    for video, own in listed["questions"].items():
        for each in own:
            yield Asked("questions", each["text"], [(video, span) for span in each["at"]])
    yield from (Asked("absent things", text) for text in listed["absent"])


def misremembered_phrases(index, passages, talks, generator):
    """Take a few words that were said or shown, and drop, swap, misspell or inflect one."""
    lines, drawn = [], []
    for video in (each for each in index.list_videos() if Path(each.name).stem in talks):
        name = Path(video.name).stem
        said = [(name, text, ((start, end),)) for start, end, text, _ in index.cues(video.id)]
        slides = (each for each in passages.of_video(video.id) if each.origin == "written")
        shown = [(name, line, slide.spans) for slide in slides for line in slide.lines]
        lines += said + shown
        for own in said, shown:
            long = [line for line in own if len(line[1]) > 14 and words_in(line[1])]
            drawn += generator.sample(long, min(len(long), 20))
    for _, line, _ in generator.sample(drawn, min(PHRASES, len(drawn))):
        found = words_in(line)
        longest = max(range(len(found)), key=lambda n: len(found[n].plain))
        count = generator.randint(1, 5)
        found = found[max(0, longest - generator.randrange(count)) :][:count]
        whole = line[found[0].start : found[-1].end].lower()
        words = [word.plain for word in found]
        place, change = generator.randrange(len(words)), generator.randrange(5)
        word = max(words, key=len)
        if change == 0 and len(words) > 3:
            del words[place]
        elif change == 1:
            words[place], words[place - 1] = words[place - 1], words[place]
        elif change == 2:
            letter = generator.randrange(len(word))
            words[words.index(word)] = word[:letter] + word[letter + 1 :]
        elif change == 3:
            words[words.index(word)] = word[:-1] if stem(word) == stem(word[:-1]) else f"{word}s"
        places = [
            (name, span) for name, text, own in lines if whole in text.lower() for span in own
        ]
        yield Asked("phrases", " ".join(words), places)


def captions(present, absent):
    """Each clip gives two captions, and the word that most sets it apart as a short query."""

    def counts(clip):
        return Counter(w for text in clip.captions for w in set(re.findall("[a-z]{3,}", text)))

    anywhere = sum(map(counts, present), Counter())
    for clip in present:
        places, own = [(Path(clip.video).stem, (0, math.inf))], counts(clip)
        yield from (Asked("pictures", text, places) for text in spread(clip.captions, 2))
        if apart := [w for w, n in own.most_common() if n >= 5 and anywhere[w] <= n + 2]:
            yield Asked("pictures", apart[0], places)
    for clip in absent:
        if apart := [w for w, n in counts(clip).most_common() if n >= 5 and not anywhere[w]]:
            yield Asked("absent pictures", next(text for text in clip.captions if apart[0] in text))


def is_right(hit, asked):
    return any(
        name == Path(hit.source).stem and a - SLACK_SECONDS <= d and c <= b + SLACK_SECONDS
        for name, (c, d) in asked.places
        for a, b in hit.spans
    )


def searched(index, queries):
    """Return each query with its hits' evidence, and whether they are right."""
    return [
        (asked, [(hit.evidence, is_right(hit, asked)) for hit in index.search(asked.text, HITS)])
        for asked in queries
    ]


def fit(results, model, picture=None):
    """Return the weights of one model of passages, and of the pictures unless they are given."""
    names = [("picture", n) for n in FEATURES["picture"]] + [(model, n) for n in FEATURES[model]]
    rows = np.zeros((len(results), HITS + 1, len(names)))  # The last hit is "nothing matches".
    is_there, right = np.zeros(rows.shape[:2], bool), np.zeros(rows.shape[:2], bool)
    for query, (_, hits) in enumerate(results):
        for rank, (evidence, is_good) in enumerate(hits):
            own, features = "picture" if evidence.model == "picture" else model, evidence.features
            if own != "words" or "fit" in features:
                rows[query, rank] = [features.get(n, 0) * (m == own) for m, n in names]
                is_there[query, rank], right[query, rank] = True, is_good
    is_there[:, -1], right[:, -1] = True, ~right.any(axis=1)
    scale = np.array([c[c != 0].std() if c.any() else 0 for c in rows.reshape(-1, len(names)).T])
    penalty = PENALTY * np.maximum(scale, 0.2 * np.array([n != "bias" for _, n in names])) ** 2

    def loss(weights):
        logits = np.where(is_there, rows @ weights, -np.inf)
        of_right = np.where(right, logits, -np.inf)
        total, good = (logsumexp(each, axis=1, keepdims=True) for each in (logits, of_right))
        shares = np.exp(logits - total) - np.exp(of_right - good)
        slope = np.einsum("qh,qhf->f", shares, rows) + 2 * penalty * weights
        return (total - good).sum() + penalty @ weights**2, slope

    bounds = [(picture[n],) * 2 if picture and m == "picture" else (None, None) for m, n in names]
    found = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds, tol=1e-12).x
    logits = np.where(is_there, rows @ found, -np.inf)[:, :-1]
    best = logits.max(axis=1), right[np.arange(len(results)), logits.argmax(axis=1)]
    weights = {m: {} for m, _ in names}
    for (own, name), weight in zip(names, found, strict=True):
        weights[own][name] = float(weight)
    return weights, *best


def report(results, model, logits, is_first_right):
    groups = np.array([asked.group for asked, _ in results])
    for group in dict.fromkeys(groups):
        own = groups == group
        marked = logits[own if group.startswith("absent") else own & is_first_right] < 0
        first = is_first_right[own].mean()
        print(f"{model}, {own.sum()} {group}: {first:.0%} right, {marked.mean():.0%} marked weak")


def middle_frame(clip):
    with Video(clip.video) as video:
        return video.map([video.duration / 2], lambda picture: picture.image())[0]


def least_cosine(index, present, absent):
    """Search for a cropped frame of each clip. Return the cosine that best tells them apart."""

    def best_cosine(clip):
        image = middle_frame(clip)
        width, height = image.size
        cropped = image.crop((width // 4, height // 4, width, height))
        return index.search(image=cropped, top=1)[0].score

    there, gone = (np.array([*map(best_cosine, clips)]) for clips in (present, absent))
    # The lowest level that marks as many as we aim at, for an example is seldom from the video.
    level = min(np.quantile(gone, 0.7), np.quantile(there, RIGHT_HITS_MARKED))
    print(
        f"examples: {(there < level).mean():.0%} present, {(gone < level).mean():.0%} absent weak"
    )
    return float(level)


def prepare(talks, dataset, folder):
    listed = json.loads(QUESTIONS.read_text("utf-8"))["fit"]
    clips = list({c.origin or c.video: c for c in read_dataset(dataset).clips}.values())
    clips = spread(clips, 2 * CLIPS)
    present, absent = clips[::2], clips[1::2]
    index = vidsift.Index(folder)
    files = (path for path in Path(talks).iterdir() if is_video_name(path.name, sound=True))
    index.add([path for path in files if path.stem in listed["questions"]], workers=1)
    index.add([clip.video for clip in present], kinds="seen", workers=1)
    passages = PassageTable(Database(Folder(folder)))
    phrases = misremembered_phrases(index, passages, listed["questions"], random.Random(0))
    return index, [*questions(listed), *phrases, *captions(present, absent)], present, absent


def fitted(results):
    weights, logits, is_first_right = fit(results, "meaning")
    is_exact = np.array([hits[0][0].is_exact for _, hits in results])  # They are never weak.
    level = np.quantile(logits[is_first_right & ~is_exact], RIGHT_HITS_MARKED)
    report(results, "meaning", logits - level, is_first_right)
    own, logits, is_first_right = fit(results, "words", weights["picture"])
    report(results, "words", logits - level, is_first_right)
    weights["words"] = own["words"]
    for own in weights.values():
        own["bias"] -= level
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("talks", "clips", "index"):
        parser.add_argument(name)
    asked = parser.parse_args()
    index, queries, present, absent = prepare(asked.talks, asked.clips, asked.index)
    # The weights in use choose the hits that are looked at, so run it again after a large change.
    weights = fitted(searched(index, queries))
    weights["example"] = {"least_cosine": least_cosine(index, present[::2], absent)}
    rounded = {m: {name: round(w, 3) for name, w in own.items()} for m, own in weights.items()}
    merge.WEIGHTS_FILE.write_text(json.dumps(rounded, indent=1) + "\n")


if __name__ == "__main__":
    main()
