"""CIDEr, BLEU-4, METEOR and ROUGE-L from pycocoevalcap, in a form that can be resampled.

BLEU and METEOR are no means over clips: each is a function of counts summed over the clips. So a
metric here gives a row of counts for each clip, and a figure for any sum of such rows.
"""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import needs_extra

with needs_extra("eval", "scoring captions"):
    from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer import ptbtokenizer

Counts: TypeAlias = NDArray[np.float64]
References: TypeAlias = Sequence[Sequence[str]]

NAMES = {"cider": "CIDEr", "bleu4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L"}
WITHOUT_JAVA = (
    "Java is missing or does not run, so METEOR is left out, and words were split by a simple rule "
    "instead of the PTB tokenizer: the other figures can differ slightly from published ones"
)


class Metric(Protocol):
    def counts(self, captions: Sequence[str], references: References) -> Counts: ...

    def figures(self, sums: Counts) -> Counts: ...


def tokenised(texts: Sequence[str]) -> tuple[list[str], bool]:
    """Return the texts as lower-case words without punctuation, and whether Java did it."""
    # Not its wrapper, which writes into its own folder and loses count at a stray line break.
    lines = [" ".join(re.sub(r"[\x00-\x1f\x7f-\x9f|\ud800-\udfff]", " ", t).split()) for t in texts]
    if java := shutil.which("java"):
        jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
        command = [java, "-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer"]
        with suppress(OSError, subprocess.CalledProcessError):
            done = subprocess.run(
                [*command, "-preserveLines", "-lowerCase"],
                input="\n".join([*lines, "end"]).encode(),
                capture_output=True,
                check=True,
            )
            split = done.stdout.decode().rstrip().split("\n")[:-1]
            if len(split) == len(lines):
                marks = ptbtokenizer.PUNCTUATIONS
                return [" ".join(w for w in line.split() if w not in marks) for line in split], True
    return [" ".join(re.findall(r"\w+(?:-\w+)*|'\w+", line.lower())) for line in lines], False


def regroup(flat: Sequence[str], like: References) -> list[list[str]]:
    rest = iter(flat)
    return [list(islice(rest, len(group))) for group in like]


@contextmanager
def open_metrics(with_java: bool) -> Iterator[dict[str, Metric]]:
    metrics: dict[str, Metric] = {"cider": _Mean(Cider()), "bleu4": _Bleu()}
    meteor = _Meteor() if with_java else None
    try:
        yield metrics | ({"meteor": meteor} if meteor else {}) | {"rouge_l": _Mean(Rouge())}
    finally:
        if meteor:
            meteor.close()


class _Mean:
    def __init__(self, scorer: Cider | Rouge) -> None:
        self._scorer = scorer

    def counts(self, captions: Sequence[str], references: References) -> Counts:
        given = {number: [caption] for number, caption in enumerate(captions)}
        _, scores = self._scorer.compute_score(dict(enumerate(map(list, references))), given)
        return np.stack([scores, np.ones(len(scores))], axis=1)

    def figures(self, sums: Counts) -> Counts:
        return sums[:, 0] / sums[:, 1]


class _Bleu:
    def counts(self, captions: Sequence[str], references: References) -> Counts:
        rows = []
        for caption, texts in zip(captions, references, strict=True):
            found = cook_test(caption, cook_refs(texts), eff="closest")
            rows.append([*found["correct"], *found["guess"], found["testlen"], found["reflen"]])
        return np.array(rows, float)

    def figures(self, sums: Counts) -> Counts:
        precisions = (sums[:, :4] + 1e-15) / (sums[:, 4:8] + 1e-9)
        brevity = np.exp(np.minimum(0, 1 - sums[:, 9] / (sums[:, 8] + 1e-9)))
        return np.asarray(precisions.prod(axis=1) ** 0.25 * brevity)


class _Meteor:
    _CHUNKS = 20  # in its row of counts; the two lengths come first, and the two match counts last

    def __init__(self) -> None:
        self._wrapper = Meteor()
        self._java = self._wrapper.meteor_p

    def close(self) -> None:
        self._java.kill()

    def counts(self, captions: Sequence[str], references: References) -> Counts:
        lines = (
            self._ask(" ||| ".join(["SCORE", *texts, caption]), 1)
            for caption, texts in zip(captions, references, strict=True)
        )
        rows = np.array([line.split() for line in lines], float)
        # In its own sum, a caption that matches whole and in one piece adds no chunk.
        is_perfect = (rows[:, :2] == rows[:, -2:]).all(axis=1) & (rows[:, self._CHUNKS] == 1)
        rows[is_perfect, self._CHUNKS] = 0
        return rows

    def figures(self, sums: Counts) -> Counts:
        lines = (self._ask("EVAL ||| " + " ".join(map(str, row)), 2) for row in sums.tolist())
        return np.array([float(line) for line in lines])

    def _ask(self, line: str, answers: int) -> str:
        self._java.stdin.write(f"{line}\n".encode())
        self._java.stdin.flush()
        first, *_ = [self._java.stdout.readline().decode() for _ in range(answers)]
        if not first:
            raise OSError("METEOR's Java process ended early: it needs 2 GB of memory")
        return str(first)
