"""Search an index of real talks for printed and for spoken phrases.

    vidsift index talks/ -o library --subtitles none
    python benchmarks/search_talks.py library VIDEO SUBTITLES

search_phrases.json names the talks, and lists model-labelled printed phrases with a time at which
each is on show. The spoken phrases are drawn at random from the SUBTITLES of one VIDEO, which
people typed and the index has not seen. The baseline searches the pictures alone.
"""

import argparse
import json
import random
from pathlib import Path

import vidsift
from vidsift.evaluation.intervals import Bootstrap
from vidsift.retrieval.terms import words_in

SPOKEN_PHRASES, WORDS_A_PHRASE = 100, 4
SLACK_SECONDS = 3


def printed_phrases():
    listed = json.loads(Path(__file__).with_name("search_phrases.json").read_text("utf-8"))
    return [(text, name, [(time, time)]) for name, own in listed.items() for text, time in own]


def spoken_phrases(video, subtitles, seed):
    """A phrase that is said twice is right in both places."""
    cues = vidsift.transcribe(video, subtitles=subtitles).cues
    said = [[word.plain for word in words_in(cue.text)] for cue in cues]
    long_enough = [words for words in said if len(words) >= WORDS_A_PHRASE]
    generator, phrases = random.Random(seed), []
    for words in generator.sample(long_enough, min(SPOKEN_PHRASES, len(long_enough))):
        first = generator.randint(0, len(words) - WORDS_A_PHRASE)
        text = " ".join(words[first : first + WORDS_A_PHRASE])
        spans = [
            (c.start, c.end) for c, own in zip(cues, said, strict=True) if text in " ".join(own)
        ]
        phrases.append((text, Path(video).name, spans))
    return phrases


def is_right(hit, name, spans):
    pairs = ((found, true) for found in hit.spans for true in spans)
    overlaps = (a - SLACK_SECONDS <= d and c <= b + SLACK_SECONDS for (a, b), (c, d) in pairs)
    return Path(hit.source).name == name and any(overlaps)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("index", "video", "subtitles"):
        parser.add_argument(name)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--misses", action="store_true", help="print each wrong first hit")
    asked = parser.parse_args()
    index = vidsift.Index(asked.index, create=False)
    spoken = spoken_phrases(asked.video, asked.subtitles, asked.seed)
    for label, phrases in (("printed", printed_phrases()), ("spoken", spoken)):
        right = {"rank 1": [], "top 5": [], "pictures alone": []}
        for text, *truth in phrases:
            hits = index.search(text)
            right["rank 1"].append(is_right(hits[0], *truth))
            right["top 5"].append(any(is_right(hit, *truth) for hit in hits))
            right["pictures alone"].append(is_right(index.search(text, kinds="seen")[0], *truth))
            if asked.misses and not right["rank 1"][-1]:
                hit = hits[0]
                found = hit.score, hit.match, Path(hit.source).name, hit.spans, hit.words
                print("  missed", repr(text), *truth, "\n     for", *found)
        bootstrap = Bootstrap([text for text, *_ in phrases])
        for way, own in right.items():
            figure = bootstrap.mean(list(map(float, own))).text(".0%")
            print(f"{len(phrases)} {label} phrases, {way}: {figure}")


if __name__ == "__main__":
    main()
